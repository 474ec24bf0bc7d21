import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage } from '../../platform/errors.ts';
import { foldersUpward, isInside, workspacePath } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import { decodeText } from './text-file.ts';
import { readBytes } from './tools/file-state.ts';
import { notify, type Turn } from './turn.ts';

const MAX_LENGTH = 64_000;

/** The AGENTS.md files from the workspace's root down to `folder` that the model has not been given yet. */
export async function newInstructions(turn: Turn, folder: string): Promise<string> {
  const { workspace } = turn.input;
  const folders = foldersUpward(folder).filter(
    (each) => isInside(workspace, each) && !turn.instructed.has(each),
  );
  const sections: string[] = [];
  for (const each of [...folders].reverse()) {
    turn.instructed.add(each);
    const file = join(each, 'AGENTS.md');
    if (!existsSync(file)) continue;
    const path = workspacePath(workspace, file);
    try {
      const bytes = await readBytes(turn, file);
      const decoded = bytes && decodeText(bytes);
      if (!decoded) throw new Error('it is not text. Remove any NUL character, and save it as UTF-8.');
      const text = turn.host.mask(decoded.text.replaceAll(/\r\n?/g, '\n').trim());
      const rest = text.length > MAX_LENGTH ? `\n[${path} goes on. Use read_file for the rest.]` : '';
      if (rest)
        notify(
          turn,
          'instructions_cut',
          sentence`The model gets the first ${MAX_LENGTH.toLocaleString('en')} characters of ${path}. Shorten it, or move parts to the AGENTS.md of a subfolder.`,
        );
      if (text)
        sections.push(`The project's instructions, from ${path}:\n\n${text.slice(0, MAX_LENGTH)}${rest}`);
    } catch (error) {
      notify(turn, 'instructions_skipped', sentence`${path} was not read: ${errorMessage(error)}`);
    }
  }
  return sections.join('\n\n');
}
