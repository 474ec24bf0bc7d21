/** Two snapshots of equal content can have different ids, since times are recorded too. */
export type SnapshotId = string;

/** What `lstat` said when the entry was read. */
export interface Stamp {
  /** Permission bits only. */
  mode: number;
  size: number;
  mtimeMs: number;
  ctimeMs: number;
  ino: number;
}

interface Named extends Stamp {
  name: string;
}

/** Each name of a hard-linked file is a file of its own. */
export interface FileEntry extends Named {
  type: 'file';
  /** See `contentHash`. */
  hash: string;
  binary?: true;
  /** One of git's object files, kept by a hard link. */
  linked?: true;
  /** No write was under way when its stamp was taken, however recent that is. */
  settled?: true;
}

export interface LinkEntry extends Named {
  type: 'link';
  target: string;
}

export interface FolderEntry extends Named {
  type: 'folder';
  /** Of the record that lists its entries. */
  hash: string;
  /** Totals of everything below it. */
  entries: number;
  bytes: number;
  uncovered: number;
  repositories: number;
  secrets: number;
}

/** Something is there, and the snapshot does not hold it or anything below it. */
export interface UncoveredEntry extends Named {
  type: 'uncovered';
  /** `excluded` is not looked at, so its stamp says nothing. */
  was: 'file' | 'folder' | 'other' | 'excluded';
  reason: string;
}

export type Entry = FileEntry | LinkEntry | FolderEntry | UncoveredEntry;

/** null is "nothing there". */
export interface EntryChange {
  path: string;
  before: Entry | null;
  after: Entry | null;
  /** A `.git` file or folder, another git folder, or anything inside one. */
  git: boolean;
}

/** Each path is relative inside the workspace ('' is its root) and absolute outside. */
export interface Repository {
  worktree: string;
  /** Holds HEAD and the index. */
  gitFolder: string;
  /** Holds objects, refs and config. Differs from `gitFolder` in a linked worktree. */
  commonFolder: string;
}

/** A snapshot: its id is the hash of this. */
export interface Manifest {
  /** The workspace under '', and each git folder outside it under its absolute path. */
  roots: Record<string, Entry | null>;
  repositories: Repository[];
}

export const stampOf = ({ mode, size, mtimeMs, ctimeMs, ino }: Stamp): Stamp => ({
  mode: mode & 0o7777,
  size,
  mtimeMs,
  ctimeMs,
  ino,
});

export const sameStamp = (a: Stamp, b: Stamp) =>
  a.ctimeMs === b.ctimeMs &&
  a.mtimeMs === b.mtimeMs &&
  a.size === b.size &&
  a.ino === b.ino &&
  ((a.mode ^ b.mode) & 0o7777) === 0;

export const NO_STAMP: Stamp = { mode: 0, size: 0, mtimeMs: 0, ctimeMs: 0, ino: 0 };

export const uncoveredEntry = (
  name: string,
  stamp: Stamp,
  was: UncoveredEntry['was'],
  reason: string,
): UncoveredEntry => ({ name, type: 'uncovered', ...stampOf(stamp), was, reason });

/** Whether two entries have the same kind, mode and content. A folder's children do not count. */
export function sameEntry(a: Entry | null, b: Entry | null): boolean {
  if (!a || !b) return a === b;
  if (a.type === 'link') return b.type === 'link' && a.target === b.target;
  if (a.type === 'file')
    return b.type === 'file' && a.mode === b.mode && a.size === b.size && a.hash === b.hash;
  if (a.type === 'folder') return b.type === 'folder' && a.mode === b.mode;
  return b.type === 'uncovered' && a.was === b.was && a.mode === b.mode && a.ctimeMs === b.ctimeMs;
}

export const onlyModeDiffers = (a: Entry | null, b: Entry | null) =>
  a !== null && b !== null && a.mode !== b.mode && sameEntry(a, { ...b, mode: a.mode });
