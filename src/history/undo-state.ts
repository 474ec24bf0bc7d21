import type { Move } from '../snapshots/version.ts';
import type { UndoState } from '../store/operations.ts';
import type { Store } from '../store/store.ts';

/** What has been undone of one path of a turn, or of one repository in one of its operations. */
export interface Undone {
  /** What undo did, oldest first. Redo plays it backwards. */
  moves: Move[];
  /** The places, among the turn's operations, of those whose edit is undone. */
  operations?: number[];
  hunks?: number[];
  gitItems?: string[];
  /** Items whose move was cut short, so that both an undo and a redo have to look at them. */
  unsureGitItems?: string[];
  /** What a redo overwrote, which the next undo gives back. */
  displaced?: Move;
  /** The undo gave that back, so a redo displaces it again, though nothing collides. */
  gaveBack?: true;
}

export const undoState = (store: Store, seq: number): UndoState =>
  store.operations.latestTargeting(seq)?.state ?? 'applied';

/** By path, or by `gitKey`. */
export const readUndone = (store: Store, seq: number) => new Map(store.operations.marks<Undone>(seq));

export const readUndoneAt = (store: Store, seq: number, path: string) =>
  store.operations.mark<Undone>(seq, path);

/** No path holds a NUL. */
export const gitKey = (operation: number, commonFolder: string) => `\0${operation} ${commonFolder}`;

export const isGitKey = (key: string) => key.startsWith('\0');

export const anyUndone = (store: Store, seq: number) =>
  store.operations
    .marks<Undone>(seq)
    .some(([, { moves, gitItems }]) => moves.length > 0 || gitItems !== undefined);
