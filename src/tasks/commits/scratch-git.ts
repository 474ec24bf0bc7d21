import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { claimScratch } from '../../checkouts/copies/scratch.ts';
import { usageError } from '../../platform/errors.ts';
import { findIn } from '../../platform/find-program.ts';
import { isInside } from '../../platform/paths.ts';

export interface ScratchGit extends AsyncDisposable {
  /** Its git folder. */
  folder: string;
  /** Gives git's output, each byte as one character. It rejects where git fails. */
  run(args: string[], more?: { input?: string; env?: Record<string, string> }): Promise<string>;
}

/**
 * A repository of its own that reads the `objects` folders of others. It has none of their settings, so git runs no
 * hook, filter or merge driver, and changes nothing of theirs. A `git` in `workspace` may be an agent's, and is not run.
 */
export function scratchGit({
  objects,
  idBytes,
  workspace,
}: {
  objects: string[];
  idBytes: number;
  workspace: string;
}): ScratchGit {
  const folders = (process.env.PATH?.split(delimiter) ?? []).filter((folder) => !isInside(workspace, folder));
  const program = findIn(folders, 'git');
  if (!program)
    throw usageError('no_git', 'There is no program "git" on PATH.', 'Install it, then try again.');
  const scratch = claimScratch();
  const { folder } = scratch;
  for (const name of ['objects/info', 'objects/pack', 'refs'])
    mkdirSync(join(folder, name), { recursive: true });
  const format =
    idBytes === 32 ? '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
  const quoted = (path: string) => `"${path.replaceAll(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`;
  writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/none\n');
  writeFileSync(join(folder, 'config'), `${format}[core]\nbare = true\n`);
  writeFileSync(join(folder, 'objects/info/alternates'), objects.map(quoted).join(''));
  const own = { GIT_DIR: folder, GIT_CONFIG_NOSYSTEM: '1', HOME: folder, SystemRoot: process.env.SystemRoot };
  return {
    ...scratch,
    async run(args, { input = '', env } = {}) {
      const options = {
        cwd: folder,
        env: { ...own, ...env },
        encoding: 'latin1',
        maxBuffer: Infinity,
      } as const;
      const running = promisify(execFile)(program, args, options);
      running.child.stdin!.on('error', () => {}).end(input, 'latin1');
      return (await running).stdout;
    },
  };
}
