// For a workspace below its repository's root. The holder of its copy stands in for that root: it has a copy of the
// git folder, and the files at the same depth.
import { copyFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { ifPresent } from '../../platform/real-path.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import type { WholeFolder } from '../../snapshots/version.ts';

/** The repository around the workspace, unless its git folder lies elsewhere, as a linked worktree's does. */
export const outerRepository = (snapshots: Snapshots, snapshot: SnapshotId) =>
  snapshots
    .repositories(snapshot)
    .find(({ worktree, commonFolder }) => isAbsolute(worktree) && commonFolder === join(worktree, '.git'));

/** The way from a holder to its files. They lie under the workspace's own name, which some tools take for the project's. */
export function placeInHolder(snapshots: Snapshots, snapshot: SnapshotId) {
  const outer = outerRepository(snapshots, snapshot);
  return outer ? relative(outer.worktree, snapshots.root).replaceAll(sep, '/') : basename(snapshots.root);
}

/** `snapshots` are the copy's. */
export async function copyOuterRepository(
  snapshots: Snapshots,
  snapshot: SnapshotId,
  { holder, workspace }: Record<'holder' | 'workspace', string>,
) {
  const outer = outerRepository(snapshots, snapshot);
  const folder = outer && snapshots.entry(snapshot, outer.commonFolder);
  if (folder?.type !== 'folder') return;
  const whole: WholeFolder = { ...folder, whole: true };
  await snapshots.writeOut(
    await snapshots.withEntries(snapshot, new Map([['', whole]]), []),
    join(holder, '.git'),
  );
  // The rules above the workspace say which of its files are ignored.
  for (let [from, to] = [workspace, snapshots.root]; to !== holder;) {
    [from, to] = [dirname(from), dirname(to)];
    ifPresent(() => copyFileSync(join(from, '.gitignore'), join(to, '.gitignore')));
  }
}
