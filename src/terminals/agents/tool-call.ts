import { createHash } from 'node:crypto';
import type { ToolCall } from '../../contract/event.ts';
import { fieldsOf, textOf } from './agent-ui.ts';

/** The four agents' own tools, by name in lower case. */
const KINDS: [ToolCall['kind'], RegExp][] = [
  ['execute', /^(bash|powershell|run_shell_command|exec_command|shell)$/],
  ['edit', /^(edit|multiedit|notebookedit|write|write_file|replace|apply_patch|patch)$/],
  ['read', /^(read|read_file|read_many_files|view_image)$/],
  ['search', /^(glob|grep|grep_search|list|list_directory|toolsearch)$/],
  ['fetch', /^(web_?fetch|web_?search|google_web_search)$/],
  ['think', /^(todowrite|write_todos|update_plan|update_topic)$/],
];

const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

interface Reported {
  id: unknown;
  name: unknown;
  input: unknown;
  status: ToolCall['status'];
  output?: unknown;
}

export function toolCall({ id, name: given, input, status, output }: Reported): ToolCall {
  const name = textOf(given) ?? 'tool';
  const kind = KINDS.find(([, names]) => names.test(name.toLowerCase()))?.[0] ?? 'other';
  const fields = fieldsOf(input);
  const first = (...keys: string[]) => keys.map((key) => textOf(fields[key])).find(Boolean);
  const file = first('file_path', 'filePath', 'notebook_path');
  const patch = kind === 'edit' ? (first('command', 'patchText') ?? '') : '';
  const paths = file ? [file] : Array.from(patch.matchAll(PATCHED_FILE), (match) => match[1]!);
  const subject = paths.join(', ') || first('url', 'query', 'pattern', 'description');
  return {
    // Gemini gives a call no id, so its start and its end are matched by what it asks for.
    id:
      textOf(id) ??
      createHash('sha256')
        .update(JSON.stringify([name, input]))
        .digest('hex')
        .slice(0, 16),
    name,
    title: (kind === 'execute' && first('command', 'cmd')) || [name, subject].filter(Boolean).join(' '),
    kind,
    paths,
    arguments: input ?? null,
    status,
    ok: status === 'in_progress' ? null : status === 'completed',
    observation: output === undefined ? null : outputText(output),
  };
}

function outputText(output: unknown): string {
  if (typeof output === 'string') return output;
  const { stdout, stderr, llmContent } = fieldsOf(output);
  if (typeof stdout === 'string') return [stdout, textOf(stderr)].filter(Boolean).join('\n');
  return textOf(llmContent) ?? JSON.stringify(output);
}
