import { parentPath } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { isAtOrBelow, type Move } from '../snapshots/version.ts';
import type { NewOperation } from '../store/operations.ts';

/** Whether a move gives back a mode without which the path could not be read. */
export const reopens = ({ from, to }: Move) =>
  (to?.type === 'uncovered' && to !== from) ||
  (from?.type === 'folder' && to?.type === 'folder' && (to.mode & ~from.mode & 0o100) !== 0);

/**
 * An operation's last snapshot does not hold what is in a folder that it made unreadable. This reads those
 * folders now. What has changed in one since it was shut is not the operation's work.
 */
export async function withReopenedFolders(
  snapshots: Snapshots,
  operation: NewOperation,
): Promise<NewOperation> {
  const shut = snapshots
    .uncovered(operation.after)
    .filter(
      ([path, { was }]) => was !== 'excluded' && snapshots.entry(operation.before, path)?.type === 'folder',
    )
    .map(([path, { ctimeMs }]) => ({
      path,
      atMs: ctimeMs || snapshots.entry(operation.after, parentPath(path))!.ctimeMs,
    }));
  if (shut.length === 0) return operation;

  const after = await snapshots.snapshotPaths(
    operation.after,
    shut.map(({ path }) => path),
  );
  const later = (await snapshots.diff(operation.before, after)).filter(({ path, after: entry }) => {
    const folder = shut.find((each) => each.path === '' || isAtOrBelow(each.path, path));
    const stamp = entry ?? snapshots.entry(after, parentPath(path));
    // Opening a folder and linking a git object move their ctime.
    const touched = stamp?.type === 'folder' || (stamp?.type === 'file' && stamp.linked);
    return folder && stamp && (touched ? stamp.mtimeMs : stamp.ctimeMs) > folder.atMs;
  });
  return {
    ...operation,
    after,
    others: [...(operation.others ?? []), ...later.map(({ path }) => path)],
    othersGit: operation.othersGit || later.some(({ git }) => git),
  };
}
