import { readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'jsonc-parser';
import { entryFile } from '../../platform/paths.ts';
import { type AgentUi, fieldsOf, textOf } from './agent-ui.ts';
import { modelFailure } from './command-hooks.ts';
import { toolCall } from './tool-call.ts';

export const opencode: AgentUi = {
  label: 'OpenCode',
  npmPackage: 'opencode-ai',
  spell: (command) => `/chimera-${command}`,
  asksForNews: true,
  resume: (session) => ['--session', session],
  hooks({ folder }) {
    const source = entryFile('terminals/agents/opencode-plugin.entry.ts', '.js');
    const name = `chimera${extname(source)}`;
    const config = fieldsOf(parse(process.env.OPENCODE_CONFIG_CONTENT ?? ''));
    const plugin = [config.plugin ?? [], pathToFileURL(join(folder, name)).href].flat();
    return {
      files: { [name]: readFileSync(source, 'utf8') },
      env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, plugin }) },
    };
  },
  read(message) {
    const { type, id, name, input, output, error } = message;
    const origin = { session: textOf(message.session), model: textOf(message.model) };
    const text = textOf(message.text) ?? '';
    switch (type) {
      case 'ready':
        return { type };
      case 'news':
        return { type, waits: true };
      case 'prompt':
      case 'command':
        // Prompts typed while it works end together with the first, so they share its id.
        return { ...origin, promptId: textOf(id), type, text };
      case 'in_progress':
      case 'completed':
      case 'failed':
        return { type: 'tool', call: toolCall({ id, name, input, status: type, output }) };
      case 'end': {
        const { name: cause, data } = fieldsOf(error);
        if (!cause) return { type, stopped: 'end_turn', answer: text };
        if (cause === 'MessageAbortedError') return { type, stopped: 'cancelled', answer: text };
        return { type, ...modelFailure(this.label, textOf(fieldsOf(data).message) ?? String(cause)) };
      }
      default:
        return null;
    }
  },
  write: (reply) => reply,
};
