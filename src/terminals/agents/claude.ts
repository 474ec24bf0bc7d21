import { join } from 'node:path';
import { type AgentUi, COMMANDS, textOf, UNPROMPTED } from './agent-ui.ts';
import {
  HOOK_LIMIT_SECONDS,
  hookOutput,
  hooksFile,
  modelFailure,
  originOf,
  toolEvent,
} from './command-hooks.ts';

const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'UserPromptExpansion',
  'PreToolUse',
  'PostToolUse',
  'PostToolUseFailure',
  'Stop',
  'StopFailure',
  'Interrupt',
  'FileChanged',
  'Notification',
];
const OWN_COMMAND = /^\s*\/chimera:(undo|redo)(?=\s|$)/;
const NEWS_FILE = 'news';

/** Its text reaches the model only if no hook has answered the command. */
const commandFile = (description: string) =>
  `---\ndescription: ${description}\ndisable-model-invocation: true\n---\nSay only this: Chimera's hooks are off, so run this command in another terminal.\n`;

export const claude: AgentUi = {
  label: 'Claude Code',
  npmPackage: '@anthropic-ai/claude-code',
  spell: (command) => `/chimera:${command}`,
  // Of more than 10,000 characters, the model sees only the first 2,000.
  contextCharacters: 9000,
  newsFile: NEWS_FILE,
  asksForNews: true,
  queuesSilently: true,
  resume: (session) => ['--resume', session],
  hooks: ({ folder, command }) => ({
    files: {
      'plugin/.claude-plugin/plugin.json': JSON.stringify({ name: 'chimera' }),
      'plugin/hooks/hooks.json': hooksFile(EVENTS, command, HOOK_LIMIT_SECONDS),
      'plugin/commands/undo.md': commandFile(COMMANDS.undo),
      'plugin/commands/redo.md': commandFile(COMMANDS.redo),
    },
    args: [`--plugin-dir=${join(folder, 'plugin')}`],
  }),
  read(message) {
    const origin = originOf(message);
    const prompt = textOf(message.prompt) ?? '';
    const answer = textOf(message.last_assistant_message);
    switch (message.hook_event_name) {
      case 'SessionStart':
        return { type: 'ready' };
      case 'UserPromptSubmit':
        if (prompt.startsWith('<task-notification>')) return { ...origin, type: 'prompt', text: UNPROMPTED };
        // A command that is refused here would stay in the input box.
        return OWN_COMMAND.test(prompt) ? null : { ...origin, type: 'prompt', text: prompt };
      case 'UserPromptExpansion': {
        const name = OWN_COMMAND.exec(`/${textOf(message.command_name)}`)?.[1];
        return name
          ? { ...origin, type: 'command', text: `/${name} ${textOf(message.command_args) ?? ''}` }
          : null;
      }
      case 'PreToolUse':
        return toolEvent(message, 'in_progress');
      case 'PostToolUse':
        return toolEvent(message, 'completed');
      case 'PostToolUseFailure':
        return toolEvent(message, 'failed');
      case 'Stop':
        return { ...origin, type: 'end', stopped: 'end_turn', answer };
      case 'StopFailure': {
        const said = answer ?? textOf(message.error_details) ?? textOf(message.error) ?? '';
        return { ...origin, type: 'end', isUnread: true, ...modelFailure(this.label, said) };
      }
      case 'Interrupt':
        return { ...origin, type: 'end', isUnread: true, stopped: 'cancelled' };
      // A prompt that another hook has refused has no end of its own.
      case 'Notification':
        return message.notification_type === 'idle_prompt'
          ? { type: 'end', isUnread: true, stopped: 'cancelled' }
          : null;
      case 'FileChanged':
        return { type: 'news' };
      default:
        return null;
    }
  },
  write(reply, message, folder) {
    const hookEventName = message.hook_event_name;
    const output = hookOutput(reply, message);
    if (hookEventName === 'SessionStart')
      return { ...output, hookSpecificOutput: { hookEventName, watchPaths: [join(folder, NEWS_FILE)] } };
    if (hookEventName === 'UserPromptExpansion' && reply.refuse)
      return { ...output, hookSpecificOutput: { hookEventName, suppressOriginalPrompt: true } };
    return output;
  },
};
