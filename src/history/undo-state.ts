import { snapshotsOf } from '../checkouts/checkout.ts';
import type { Entry, FolderEntry } from '../snapshots/entry.ts';
import { isAtOrBelow, type Move } from '../snapshots/version.ts';
import type { UndoState } from '../store/operations.ts';
import type { Store } from '../store/store.ts';

/** What has been undone of one path of a turn, or of one repository in one of its operations. */
export interface Undone {
  /** What undo did, oldest first. Redo plays it backwards. */
  moves: Move[];
  /** The places, among the turn's operations, of those whose edit is undone. */
  operations?: number[];
  /** The edit of an earlier tool call still stands. */
  earlierStands?: true;
  hunks?: number[];
  gitItems?: string[];
  /** Items whose move was cut short, so that both an undo and a redo have to look at them. */
  unsureGitItems?: string[];
  /** What a redo overwrote, which the next undo gives back. */
  displaced?: Move;
  /** The undo gave that back, so a redo displaces it again, though nothing collides. */
  gaveBack?: true;
  /** Under `FOLDER_KEY`. */
  folder?: LargeRename;
}

/** A rename by which an undo or redo moves a large folder as a whole. */
export interface LargeRename {
  from: string;
  to: string;
  folder: FolderEntry;
  /** The place, among the turn's operations, of the one that renamed it. */
  operation: number;
}

/** The key of the one mark that stands for a mark on each path of such a folder, under both of its names. */
export const FOLDER_KEY = '\0folder';

export const undoState = (store: Store, seq: number): UndoState =>
  store.operations.latestTargeting(seq)?.state ?? 'applied';

export const isUndone = (undone: Undone | null | undefined) =>
  Boolean(undone?.operations?.length) && !undone?.earlierStands;

/** What of a turn is undone, by path or by `gitKey`. With `whole`, without the paths that the mark of a folder stands for. */
export function readUndone(store: Store, seq: number, { whole = false } = {}) {
  const marks = new Map(store.operations.marks<Undone>(seq));
  const rename = marks.get(FOLDER_KEY)?.folder;
  marks.delete(FOLDER_KEY);
  if (rename && !whole)
    for (const [path, undone] of marksInFolder(store, seq, rename)) marks.set(path, undone);
  return marks;
}

export function readUndoneAt(store: Store, seq: number, path: string): Undone | null {
  const rename = renameAround(store, seq, path);
  if (!rename) return store.operations.mark<Undone>(seq, path);
  const end = isAtOrBelow(rename.from, path) ? rename.from : rename.to;
  const entry = snapshotsOfTurn(store, seq).entryBelow(rename.folder, path.slice(end.length + 1));
  return entry ? markAt(rename, end, entry) : null;
}

/** The operation that set the turn's present mark on `path`, if it has one. */
export const markedBy = (store: Store, seq: number, path: string) =>
  store.operations.markedBy(
    seq,
    renameAround(store, seq, path) && readUndoneAt(store, seq, path) ? FOLDER_KEY : path,
  );

/** Writes out what the mark of a folder stands for. Call it before any other mark of the turn is set. */
export function spreadFolderMark(store: Store, seq: number) {
  const log = store.operations;
  const rename = undoneRename(store, seq);
  if (!rename) return;
  const operationId = log.markedBy(seq, FOLDER_KEY)!;
  for (const [path, undone] of marksInFolder(store, seq, rename)) log.addMark(operationId, seq, path, undone);
  log.addMark(operationId, seq, FOLDER_KEY, null);
}

/** The rename that the turn's mark under `FOLDER_KEY` stands for. */
export const undoneRename = (store: Store, seq: number) =>
  store.operations.mark<Undone>(seq, FOLDER_KEY)?.folder;

function renameAround(store: Store, seq: number, path: string) {
  const rename = undoneRename(store, seq);
  return rename && [rename.from, rename.to].some((end) => isAtOrBelow(end, path)) ? rename : undefined;
}

function* marksInFolder(store: Store, seq: number, rename: LargeRename): Generator<[string, Undone]> {
  for (const end of [rename.from, rename.to])
    for (const [path, entry] of snapshotsOfTurn(store, seq).walk(end, rename.folder))
      yield [path, markAt(rename, end, entry)];
}

const markAt = ({ from, operation }: LargeRename, end: string, entry: Entry): Undone => ({
  moves: [end === from ? { from: entry, to: null } : { from: null, to: entry }],
  operations: [operation],
});

const snapshotsOfTurn = (store: Store, seq: number) =>
  snapshotsOf(store.checkouts.get(store.turns.bySeq(seq)!.checkout_id));

/** No path holds a NUL. */
export const gitKey = (operation: number, commonFolder: string) => `\0${operation} ${commonFolder}`;

export const isGitKey = (key: string) => key.startsWith('\0');

export const anyUndone = (store: Store, seq: number) =>
  store.operations
    .marks<Undone>(seq)
    .some(([, { moves, gitItems, folder }]) => moves.length > 0 || (gitItems ?? folder) !== undefined);
