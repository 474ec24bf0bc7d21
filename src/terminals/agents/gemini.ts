import { join } from 'node:path';
import { version } from '../../platform/version.ts';
import { geminiFolder } from '../../sandbox/confinement/agents/known-agents.ts';
import { type AgentUi, COMMANDS, fieldsOf, textOf } from './agent-ui.ts';
import {
  HOOK_LIMIT_SECONDS,
  hookOutput,
  hooksFile,
  modelFailure,
  originOf,
  toolEvent,
} from './command-hooks.ts';

const EVENTS = ['SessionStart', 'BeforeAgent', 'BeforeTool', 'AfterTool', 'AfterAgent'];
const OWN_COMMAND = /^\/(undo|redo)(\s|$)/;
/** What it gives as the answer when its model's request has failed. */
const NO_ANSWER = '[no response text]';

const commandFile = (name: keyof typeof COMMANDS) =>
  `description = "${COMMANDS[name]}"\nprompt = "/${name} {{args}}"\n`;

export const gemini: AgentUi = {
  label: 'Gemini CLI',
  npmPackage: '@google/gemini-cli',
  spell: (command) => `/${command}`,
  resume: (session) => ['--resume', session],
  // It takes settings for one launch only from a file of root's, and extensions only from its own folder.
  hooks: ({ folder, command }) => ({
    files: {
      'extension/gemini-extension.json': JSON.stringify({ name: 'chimera', version: version() }),
      // Enter on a command that it does not know picks the nearest, which for /redo is /clear.
      'extension/commands/undo.toml': commandFile('undo'),
      'extension/commands/redo.toml': commandFile('redo'),
      'extension/hooks/hooks.json': hooksFile(EVENTS, command, HOOK_LIMIT_SECONDS * 1000),
    },
    addedFolders: [
      { path: join(geminiFolder(), 'extensions', 'chimera'), source: join(folder, 'extension') },
    ],
  }),
  read(message) {
    const origin = originOf(message);
    const text = textOf(message.prompt) ?? '';
    switch (message.hook_event_name) {
      case 'SessionStart':
        return { type: 'ready' };
      case 'BeforeAgent':
        return { ...origin, type: OWN_COMMAND.test(text) ? 'command' : 'prompt', text };
      case 'BeforeTool':
        return toolEvent(message, 'in_progress');
      case 'AfterTool':
        return toolEvent(message, fieldsOf(message.tool_response).error ? 'failed' : 'completed');
      case 'AfterAgent': {
        const answer = textOf(message.prompt_response);
        return answer === NO_ANSWER
          ? { ...origin, type: 'end', ...modelFailure(this.label, answer) }
          : { ...origin, type: 'end', stopped: 'end_turn', answer };
      }
      default:
        return null;
    }
  },
  // In place of a refusal's reason it shows the hooks' messages, if one of the user's own has any.
  write: (reply, message) => {
    const output = hookOutput(reply, message);
    return reply.refuse ? { ...output, systemMessage: output.reason } : output;
  },
  transcripts: {
    folder: () => join(geminiFolder(), 'tmp'),
    ending: ({ type, content }) =>
      type === 'info' && content === 'Request cancelled.' ? { stopped: 'cancelled' } : null,
  },
};
