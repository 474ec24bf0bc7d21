// Planning, journalling and marking each file of a large folder takes seconds. One that the turn renamed and nobody
// has changed is therefore taken as a whole: two steps and one mark. Any doubt leaves it to the ordinary way.
import { FOLDER_KEY, type LargeRename, readUndone, readUndoneAt, undoState } from '../history/undo-state.ts';
import { foldName } from '../platform/paths.ts';
import type { Entry, FolderEntry } from '../snapshots/entry.ts';
import { childPath, parentPath } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { findByName } from '../snapshots/trees.ts';
import { isAtOrBelow, type Version } from '../snapshots/version.ts';
import type { NewOperation } from '../store/operations.ts';
import type { Store } from '../store/store.ts';
import { filesInUse } from './disk/open-files.ts';
import { turnsMovedSince } from './hidden-changes.ts';
import type { Plan } from './plan.ts';
import type { Asked } from './requested-changes.ts';
import type { UndoableTurn } from './turn-pass.ts';

const LARGE_ENTRIES = 100;

const recordOf = (version: Version | undefined) =>
  version?.type === 'folder' ? `${version.mode} ${version.hash}` : version;

export function findLargeRename(
  store: Store,
  snapshots: Snapshots,
  turn: UndoableTurn,
  { direction, selection }: Asked,
): LargeRename | undefined {
  if (!selection.everything || turnsMovedSince(store, turn, direction).length > 0) return undefined;
  if (direction === 'redo') {
    const undone = readUndoneAt(store, turn.seq, FOLDER_KEY)?.folder;
    return undone && { ...undone, from: undone.to, to: undone.from };
  }
  if (undoState(store, turn.seq) !== 'applied' || readUndone(store, turn.seq).size > 0) return undefined;

  const isOnlyEdit = ({ from, to, operation }: LargeRename) =>
    turn.operations.every(({ kind, before, after, others = [], late = [], contested = [] }, position) =>
      [from, to].every((end) =>
        position === operation
          ? kind !== 'edit' && ![others, late, contested].flat().some((path) => isAtOrBelow(end, path))
          : recordOf(snapshots.entry(before, end)) === recordOf(snapshots.entry(after, end)),
      ),
    );
  return turn.operations
    .flatMap((each, operation) => renamedBack(snapshots, each).map((rename) => ({ ...rename, operation })))
    .sort((a, b) => b.folder.entries - a.folder.entries)
    .find(isOnlyEdit);
}

/** The large folders that an operation moved with all their records as they were, each from its new path to its old. */
function renamedBack(snapshots: Snapshots, { before, after }: NewOperation) {
  const isLarge = (entry: Entry): entry is FolderEntry =>
    entry.type === 'folder' && entry.entries >= LARGE_ENTRIES && entry.name !== '.git';
  /** The large folders that only `snapshot` has. `enters` says whether to look for more inside one of them. */
  function* onlyIn(
    [snapshot, other]: [string, string],
    enters: (folder: FolderEntry) => boolean,
    parent = '',
  ): Generator<[string, FolderEntry]> {
    const others = snapshots.list(other, parent);
    for (const folder of snapshots.list(snapshot, parent).filter(isLarge)) {
      const path = childPath(parent, folder.name);
      const counterpart = findByName(others, folder.name);
      if (!counterpart) yield [path, folder];
      const differs = counterpart?.type === 'folder' && counterpart.hash !== folder.hash;
      if (counterpart ? differs : enters(folder)) yield* onlyIn([snapshot, other], enters, path);
    }
  }
  const gone = new Map(
    onlyIn([before, after], () => false).map(([path, folder]) => [recordOf(folder), path]),
  );
  if (gone.size === 0) return [];
  const gitFolders = [before, after]
    .flatMap((id) => snapshots.repositories(id))
    .flatMap(({ gitFolder, commonFolder }) => [gitFolder, commonFolder]);
  const meetsGit = (path: string) =>
    gitFolders.some((git) => isAtOrBelow(git, path) || isAtOrBelow(path, git));
  return [...onlyIn([after, before], (folder) => !gone.has(recordOf(folder)))].flatMap(([from, folder]) => {
    const to = gone.get(recordOf(folder));
    const isPlain = folder.uncovered + folder.repositories === 0 && (folder.mode & 0o700) === 0o700;
    return to && isPlain && foldName(from) !== foldName(to) && ![from, to].some(meetsGit)
      ? [{ from, to, folder }]
      : [];
  });
}

/** The disk is not as the rename needs it. Nothing has been written. */
export class RenameHindered extends Error {}

/** Plans the rename around `planRest`, which may remove the folders that it leaves, or make those that it enters. */
export async function planLargeRename(
  plan: Plan,
  seq: number,
  { direction }: Asked,
  rename: LargeRename,
  planRest: () => Promise<void>,
) {
  const { snapshots, saved, planned } = plan;
  const { from, to } = rename;
  const folder = planned.entry(from);
  if (folder?.type !== 'folder' || recordOf(folder) !== recordOf(rename.folder)) throw new RenameHindered();
  const inUse = filesInUse();
  const isInUse = (entry: Entry): boolean =>
    entry.type === 'folder' ? snapshots.children(entry).some(isInUse) : inUse.get(entry.ino) === entry.name;
  if (isInUse(folder)) throw new RenameHindered();

  const both = { unit: `${from}/`, whole: true };
  planned.set(from, null, both);
  await planRest();
  if (snapshots.entry(saved, to) || planned.entry(parentPath(to))?.type !== 'folder')
    throw new RenameHindered();
  planned.set(to, folder, both);
  const undone = direction === 'undo' ? { moves: [], folder: { ...rename, folder } } : null;
  plan.marks.push({ seq, key: FOLDER_KEY, needs: both.unit, undone });
}
