import type { Entry, EntryChange, SnapshotId } from './entry.ts';
import { countLines, UNCOUNTED, type LineCounts } from './line-count.ts';
import { nameToBytes, parentPath } from './names.ts';
import { pacer } from './pausable.ts';
import type { SnapshotPair } from './snapshot-pair.ts';
import type { SnapshotStore } from './store.ts';

export interface DiskChange extends LineCounts {
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  ignored: boolean;
  /** The outermost ignored folder around an ignored path. */
  ignoredFolder: string | null;
  binary: boolean;
  /** Either end of a rename that left the content as it was. */
  moved?: boolean;
  /** The ctime; for a deletion, that of the nearest folder that still exists. */
  changedAtMs: number;
}

const COUNTED_FILE_BYTES = 4 << 20;
const ONE_DIFF_MS = 200;
/** Past this many changes a receipt collapses ignored folders, and nobody waits for the counts. */
const MANY_CHANGES = 1000;
const COUNTING_MS = { few: 5000, many: 500 };

export async function compareSnapshots(
  store: SnapshotStore,
  pair: SnapshotPair,
  countsLines: boolean,
  among?: EntryChange[],
): Promise<DiskChange[]> {
  const files = (among ?? (await pair.diff())).map(asFileChange).filter((file) => file !== null);
  if (files.length === 0) return [];
  const findIgnored = pair.ignoreTest();
  const folderTime = nearestChange(store, pair.after);
  const pace = pacer();
  const changes: DiskChange[] = [];
  const many = files.length > MANY_CHANGES;
  const isMoved = movedContent(files);
  let leftMs = many ? COUNTING_MS.many : COUNTING_MS.few;
  for (const file of files) {
    const matched = findIgnored(file);
    const ignoredAs = matched && (await matched);
    const binary = isBinary(file.before) || isBinary(file.after);
    const moved = isMoved(file);
    const counts = countsLines && !binary && leftMs > 0 && !(many && (ignoredAs !== null || moved));
    let lines = UNCOUNTED;
    if (counts) {
      const start = performance.now();
      lines = countChange(store, file);
      leftMs -= performance.now() - start;
    }
    changes.push({
      path: file.path,
      kind: file.before && file.after ? 'modified' : file.after ? 'added' : 'deleted',
      ignored: ignoredAs !== null,
      ignoredFolder: ignoredAs === file.path ? null : ignoredAs,
      binary,
      moved,
      added: lines.added,
      removed: lines.removed,
      changedAtMs: file.after?.ctimeMs ?? folderTime(parentPath(file.path)),
    });
    const pause = pace();
    if (pause) await pause;
  }
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The change as a receipt sees it, where a folder is nothing. */
function asFileChange(change: EntryChange): EntryChange | null {
  if (change.git || isBeyondKnowing(change)) return null;
  const before = isFile(change.before) ? change.before : null;
  const after = isFile(change.after) ? change.after : null;
  if (!before && !after) return null;
  return before === change.before && after === change.after ? change : { ...change, before, after };
}

function isBeyondKnowing({ before, after }: EntryChange) {
  if (before?.type !== 'uncovered' && after?.type !== 'uncovered') return false;
  const onlyLimitsDiffer =
    before?.type !== after?.type && before?.ctimeMs === after?.ctimeMs && before?.ino === after?.ino;
  // What could not even be looked at may well be the same file.
  const unseen = (entry: Entry | null) =>
    entry?.type === 'uncovered' && (entry.was === 'excluded' || entry.ino === 0);
  return onlyLimitsDiffer || unseen(before) || unseen(after);
}

/** Tests for a file that was only moved: its inode went from one path and came to another, with the same content. */
function movedContent(files: EntryChange[]) {
  const [gone, arrived] = [new Map<number, string>(), new Map<number, string>()];
  for (const { before, after } of files) {
    if (before?.type === 'file' && !after) gone.set(before.ino, before.hash);
    if (after?.type === 'file' && !before) arrived.set(after.ino, after.hash);
  }
  return ({ before, after }: EntryChange) => {
    const entry = before ?? after;
    return (
      !(before && after) && entry?.type === 'file' && (before ? arrived : gone).get(entry.ino) === entry.hash
    );
  };
}

const isBinary = (entry: Entry | null) => entry?.type === 'file' && entry.binary === true;

const isFile = (entry: Entry | null) =>
  entry?.type === 'uncovered' ? entry.was === 'file' : entry?.type !== 'folder';

function countChange(store: SnapshotStore, { before, after }: EntryChange): LineCounts {
  const contentOf = (entry: Entry | null) => {
    if (entry?.type === 'file' && entry.size <= COUNTED_FILE_BYTES) return store.objects.readIfSound(entry);
    if (entry?.type === 'link') return nameToBytes(entry.target);
    return entry ? null : Buffer.alloc(0);
  };
  const [old, current] = [contentOf(before), contentOf(after)];
  return old && current ? countLines(old, current, ONE_DIFF_MS) : UNCOUNTED;
}

/** Gives the ctime of a folder, or of the nearest one around it that the snapshot has. */
function nearestChange(store: SnapshotStore, snapshot: SnapshotId) {
  const times = new Map<string, number>();
  return function timeOf(folder: string): number {
    if (!times.has(folder)) {
      const entry = store.trees.entry(snapshot, folder);
      if (folder === '') times.set(folder, entry?.ctimeMs ?? Date.now());
      else times.set(folder, entry?.type === 'folder' ? entry.ctimeMs : timeOf(parentPath(folder)));
    }
    return times.get(folder)!;
  };
}
