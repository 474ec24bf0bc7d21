import { posix } from 'node:path';
import type { Folder } from '../packages/snapshot-folder.ts';
import { type FoundCheck, projectProgram, quote } from './runner.ts';

const MOST_FILES = 50;

/** Nx knows its projects and their imports, so it is told the files and chooses by itself. */
export function nxCheck({ above }: Folder, changed: string[]): FoundCheck | undefined {
  const folder = above.find(({ names }) => names.includes('nx.json'));
  const program = folder && projectProgram(folder, 'node_modules/.bin/nx');
  if (!folder || !program) return undefined;
  const files = changed
    .map((path) => posix.relative(folder.path, path))
    .filter((path) => !path.startsWith('../'));
  const fit = files.length > 0 && files.length <= MOST_FILES && !files.join('').includes(',');
  const which = fit ? `affected ${quote(`--files=${files.join(',')}`)}` : 'run-many';
  const command = `${program} ${which} -t test typecheck --skip-nx-cache --output-style=static`;
  return { command, folder, source: 'nx.json' };
}
