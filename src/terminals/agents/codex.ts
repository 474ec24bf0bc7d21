import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { codexFolder } from '../../sandbox/confinement/agents/known-agents.ts';
import { type AgentUi, fieldsOf, textOf } from './agent-ui.ts';
import { HOOK_LIMIT_SECONDS, hookOutput, modelFailure, originOf, toolEvent } from './command-hooks.ts';

/** Each with its time limit. Codex allows an interrupt no more. */
const EVENTS = {
  UserPromptSubmit: HOOK_LIMIT_SECONDS,
  PreToolUse: HOOK_LIMIT_SECONDS,
  PostToolUse: HOOK_LIMIT_SECONDS,
  Stop: HOOK_LIMIT_SECONDS,
  Interrupt: 1,
};
/** Codex refuses a slash command that it does not know. "undo the rename" is a prompt. */
const OWN_COMMAND = /^(undo|redo)( --.*)?$/i;

/** Codex runs a hook unasked only if its settings hold this hash of it. */
function trust(event: string, command: string, timeout: number) {
  const name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
  const hook = { event_name: name, hooks: [{ async: false, command, timeout, type: 'command' }] };
  const hash = createHash('sha256').update(JSON.stringify(hook)).digest('hex');
  return `"/<session-flags>/config.toml:${name}:0:0"={trusted_hash="sha256:${hash}"}`;
}

export const codex: AgentUi = {
  label: 'Codex',
  npmPackage: '@openai/codex',
  spell: (command) => command,
  // Of more than 10,000 bytes, it drops the middle.
  contextCharacters: 9000,
  resume: (session) => ['resume', session],
  hooks({ command }) {
    const events = Object.entries(EVENTS);
    const settings = [
      ...events.map(
        ([event, timeout]) =>
          `hooks.${event}=[{hooks=[{type="command",command=${JSON.stringify(command)},timeout=${timeout}}]}]`,
      ),
      `hooks.state={${events.map(([event, timeout]) => trust(event, command, timeout)).join(',')}}`,
    ];
    return { args: settings.flatMap((setting) => ['-c', setting]) };
  },
  read(message) {
    const origin = originOf(message);
    const text = textOf(message.prompt) ?? '';
    switch (message.hook_event_name) {
      case 'UserPromptSubmit':
        if (message.agent_id) return null;
        return OWN_COMMAND.test(text.trim())
          ? {
              ...origin,
              type: 'command',
              text: `/${text.trim().replace(/^\w+/, (name) => name.toLowerCase())}`,
            }
          : { ...origin, type: 'prompt', text };
      case 'PreToolUse':
        return toolEvent(message, 'in_progress');
      case 'PostToolUse':
        return toolEvent(message, 'completed');
      case 'Stop':
        return {
          ...origin,
          type: 'end',
          stopped: 'end_turn',
          answer: textOf(message.last_assistant_message),
        };
      case 'Interrupt':
        return { ...origin, type: 'end', isUnread: true, stopped: 'cancelled' };
      default:
        return null;
    }
  },
  write: hookOutput,
  transcripts: {
    folder: () => join(codexFolder(), 'sessions'),
    ending({ payload }) {
      const { type, error } = fieldsOf(payload);
      if (type !== 'task_complete' || !error) return null;
      return modelFailure(codex.label, textOf(error) ?? textOf(fieldsOf(error).message) ?? '');
    },
  },
};
