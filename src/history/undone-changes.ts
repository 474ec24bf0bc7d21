// Which changes of a partly undone turn are undone. It reads no snapshot, since a receipt outlives them.
import { foldersAbove } from '../client/folders-above.ts';
import type { Change } from '../contract/change.ts';
import { isAtOrBelow } from '../snapshots/version.ts';
import type { Store } from '../store/store.ts';
import { isUndone, readUndone, type Undone, undoneRename } from './undo-state.ts';

const movesFile = ({ moves }: Undone) =>
  moves.some(({ from, to }) => [from, to].some((version) => version && version.type !== 'folder'));

/** Sets `undone` on a receipt's changes. An entry with a `count` stands for the files in a folder. */
export function markUndone(store: Store, seq: number, changes: Change[]): Change[] {
  const counted = new Set(changes.flatMap(({ path, count }) => (count === undefined ? [] : path)));
  const byEntry = Map.groupBy(
    readUndone(store, seq, { whole: true })
      .entries()
      .filter(([, mark]) => movesFile(mark)),
    ([path]) => foldersAbove(path).find((folder) => counted.has(folder)) ?? path,
  );
  const rename = undoneRename(store, seq);
  const ends = rename ? [rename.from, rename.to] : [];
  return changes.map((change) => {
    const { path, count = 1 } = change;
    const marks = byEntry.get(path) ?? [];
    if (
      ends.some((end) => isAtOrBelow(end, path)) ||
      marks.filter(([, mark]) => isUndone(mark)).length >= count
    )
      return { ...change, undone: 'all' };
    const holdsRename = counted.has(path) && ends.some((end) => isAtOrBelow(path, end));
    return marks.length > 0 || holdsRename ? { ...change, undone: 'some' } : change;
  });
}
