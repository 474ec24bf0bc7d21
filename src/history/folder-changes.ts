import type { FolderChange } from '../contract/change.ts';
import type { Entry } from '../snapshots/entry.ts';
import { parentPath } from '../snapshots/names.ts';
import type { Diff } from './diff.ts';

const MOST_LISTED = 1000;

interface Move {
  path: string;
  before: Entry | null;
  after: Entry | null;
}

/** What no change to a file implies: a folder with a new mode, or an empty one that came or went. */
export function folderMoves<Moved extends Move>(moves: Moved[]): Moved[] {
  const folders = moves.filter(({ before, after }) =>
    [before, after].every((side) => !side || side.type === 'folder'),
  );
  if (folders.length === 0) return [];
  const parents = new Set(moves.map(({ path }) => parentPath(path)));
  return folders.filter(({ path, before, after }) => (before && after) || !parents.has(path));
}

/** Tools leave empty ignored folders behind, so those are left out. */
export async function folderChanges({ snapshots, before, after, entries }: Diff) {
  const isIgnored = snapshots.ignoreTest(before, after);
  const listed: FolderChange[] = [];
  for (const move of folderMoves(entries)) {
    const kind = move.before && move.after ? 'modified' : move.after ? 'added' : 'deleted';
    if (kind === 'added' && (await isIgnored(move))) continue;
    if (listed.push({ path: move.path || '.', kind }) === MOST_LISTED) break;
  }
  return listed;
}
