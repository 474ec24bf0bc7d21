// Gives each repository of a written-out snapshot git state of its own, so that git in the copy cannot reach the original.
import { lstatSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, posix } from 'node:path';
import type { Entry, Repository, SnapshotId } from '../entry.ts';
import { childPath, diskPath } from '../names.ts';
import type { Trees } from '../trees.ts';

/** https://git-scm.com/docs/gitrepository-layout: a linked worktree takes these from the common folder. */
const COMMON = new Set(
  'objects refs packed-refs config hooks info logs shallow branches remotes common lfs rr-cache reftable description'.split(
    ' ',
  ),
);
const WORKTREE_TIES = new Set(['commondir', 'gitdir', 'locked', 'worktrees']);

/** The entries of a whole git folder, for a worktree whose own lies outside the workspace. */
export function ownGitEntries(
  trees: Trees,
  snapshot: SnapshotId,
  { gitFolder, commonFolder }: Repository,
): Entry[] {
  const list = (folder: string) => trees.children(trees.entry(snapshot, folder));
  return [
    ...list(commonFolder).filter(({ name }) => COMMON.has(name)),
    ...list(gitFolder).filter(({ name }) => !COMMON.has(name) && !WORKTREE_TIES.has(name)),
  ];
}

export function detachRepositories(repositories: Repository[], target: string) {
  const rewrite = (path: string, change: (text: string) => string) => {
    const file = diskPath(target, path);
    if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return;
    const text = readFileSync(file, 'latin1');
    if (change(text) === text) return;
    rmSync(file);
    writeFileSync(file, change(text), 'latin1');
  };
  const line = (text: string) => () => Buffer.from(`${text}\n`).toString('latin1');
  const route = (from: string, to: string) => posix.relative(`/${from}`, `/${to}`);

  for (const { worktree, gitFolder, commonFolder } of repositories) {
    if (isAbsolute(worktree)) continue;
    const dotGit = childPath(worktree, '.git');
    const moved = isAbsolute(commonFolder);
    const own = moved ? dotGit : gitFolder;
    if (isAbsolute(own)) continue;
    // Without these two settings, the worktree is the folder that holds `.git`.
    for (const name of ['config', 'config.worktree']) {
      rewrite(`${own}/${name}`, (text) =>
        text.replace(moved ? /^\s*(worktree|bare)\s*=.*$/gim : /^\s*worktree\s*=\s*"?(\/|\w:).*$/gim, ''),
      );
    }
    if (own === dotGit) continue;
    rewrite(dotGit, line(`gitdir: ${route(worktree, gitFolder)}`));
    if (gitFolder === commonFolder) continue;
    rewrite(`${gitFolder}/commondir`, line(route(gitFolder, commonFolder)));
    rewrite(`${gitFolder}/gitdir`, line(join(target, dotGit)));
  }
}
