import { relative } from 'node:path';
import picomatch from 'picomatch';
import { z } from 'zod';
import { fileRules } from '../../../sandbox/file-rules.ts';
import { checkGlob } from '../../../platform/glob-limits.ts';
import { statIfPresent } from '../../../platform/real-path.ts';
import { NOT_GIT } from '../ripgrep.ts';
import type { Turn } from '../turn.ts';
import { absolutePath, pathArgument } from './tool.ts';

/** The arguments that say which files `list_files` and `search` look at. */
export const Scope = z.object({
  path: pathArgument.default('.'),
  glob: z.string().optional().describe('Only files that match, such as *.ts or src/**/*.py.'),
  include_ignored: z.boolean().default(false).describe('Also look in what .gitignore leaves out.'),
});

export function resolveScope(turn: Turn, { path: given, glob, include_ignored }: z.output<typeof Scope>) {
  const path = absolutePath(turn, given);
  const rules = fileRules(turn.input.policy);
  const isReadable = (file: string) => rules(file, 'read').allowed;
  const stat = statIfPresent(path);
  if (isReadable(path) && !stat?.isFile() && !stat?.isDirectory())
    throw new Error(`There is no file or folder ${given}.`);
  // Not ripgrep's --glob, which would bring back the ignored files that it matches.
  const matches = picomatch(checkGlob(glob || '**', 'The glob'), {
    dot: true,
    basename: !glob?.includes('/'),
    windows: process.platform === 'win32',
  });
  return {
    path,
    isWanted: (file: string) =>
      !glob || [path, turn.input.cwd].some((folder) => matches(relative(folder, file))),

    args: [...(include_ignored ? ['--no-ignore'] : []), NOT_GIT, '--', path],
    isReadable,
  };
}
