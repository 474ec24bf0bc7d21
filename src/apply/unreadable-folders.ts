import { parentPath } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { Span } from '../history/spans.ts';
import { isAtOrBelow, type Move } from '../snapshots/version.ts';

/** Whether a move gives back a mode without which the path could not be read. */
export const reopens = ({ from, to }: Move) =>
  (to?.type === 'uncovered' && to !== from) ||
  (from?.type === 'folder' && to?.type === 'folder' && (to.mode & ~from.mode & 0o100) !== 0);

/**
 * A span's last snapshot does not hold what is in a folder that it made unreadable. This reads those
 * folders now. What has changed in one since it was shut is not the span's work.
 */
export async function withReopenedFolders(snapshots: Snapshots, span: Span): Promise<Span> {
  const shut = snapshots
    .uncovered(span.after)
    .filter(([path, { was }]) => was !== 'excluded' && snapshots.entry(span.before, path)?.type === 'folder')
    .map(([path, { ctimeMs }]) => ({
      path,
      atMs: ctimeMs || snapshots.entry(span.after, parentPath(path))!.ctimeMs,
    }));
  if (shut.length === 0) return span;

  const after = await snapshots.snapshotPaths(
    span.after,
    shut.map(({ path }) => path),
  );
  const later = (await snapshots.diff(span.before, after)).filter(({ path, after: entry }) => {
    const folder = shut.find((each) => each.path === '' || isAtOrBelow(each.path, path));
    const stamp = entry ?? snapshots.entry(after, parentPath(path));
    // Opening a folder and linking a git object move their ctime.
    const touched = stamp?.type === 'folder' || (stamp?.type === 'file' && stamp.linked);
    return folder && stamp && (touched ? stamp.mtimeMs : stamp.ctimeMs) > folder.atMs;
  });
  return {
    ...span,
    after,
    unknown: [...span.unknown, ...later.map(({ path }) => path)],
    unknownGit: span.unknownGit || later.some(({ git }) => git),
  };
}
