import type { Entry, FileEntry, FolderEntry } from './entry.ts';
import { contentHash } from './objects/hash.ts';
import { childPath } from './names.ts';
import type { SnapshotId, Snapshots } from './snapshots.ts';

/** A file that undo composed is in no snapshot, so it carries its own bytes. */
export type FileVersion = FileEntry & { base64?: string };

/** A folder that comes with its own entries, in place of those that its path has. */
export type WholeFolder = FolderEntry & { whole: true };

/** What is at a path; null is nothing. */
export type Version = Entry | FileVersion | null;

export interface Move {
  from: Version;
  to: Version;
}

/** What an undo or redo asks of one path. */
export interface ChangeRequest {
  path: string;
  /** Made in this order, each merged with what the path holds. */
  moves: Move[];
  /** Requests of one unit are all granted or none is, and are never merged by line. */
  unit?: string;
  git?: boolean;
  /** A folder that goes only if it ends up empty, with nothing said otherwise. */
  quiet?: boolean;
  /** A later change to it is nobody's work, and is overwritten. */
  fleeting?: boolean;
  /** Why it collides, whatever the path holds now. */
  clash?: string;
  /** Nobody asked for it now, so where it collides it is dropped without a word. */
  optional?: boolean;
}

/** One path's way from what is on the disk to what undo leaves there. */
export interface Step extends Move {
  path: string;
  /** Pausable of one unit (a database, a repository's state) are all prepared before any is taken. */
  unit?: string;
  git?: boolean;
  /** It is one end of a folder's rename, and stands for all below it too. The other end has the same unit. */
  whole?: boolean;
  /** The modification time for a file that is written. By default it is the present. */
  mtimeMs?: number;
}

/** A snapshot, or the workspace as undo plans to leave it. */
export interface Tree {
  entry(path: string): Version;
  names(folder: string): string[];
}

/** Files past this size are never held in memory: they are not merged, and are patched as binary. */
export const MAX_TEXT_BYTES = 16 << 20;

export const snapshotTree = (snapshots: Snapshots, snapshot: SnapshotId): Tree => ({
  entry: (path) => snapshots.entry(snapshot, path),
  names: (folder) =>
    snapshots.entry(snapshot, folder)?.type === 'folder'
      ? snapshots.list(snapshot, folder).map(({ name }) => name)
      : [],
});

/** Every path below `folder`, parents first. */
export function* pathsBelow(tree: Tree, folder: string): Generator<string> {
  for (const name of tree.names(folder)) {
    const path = childPath(folder, name);
    yield path;
    if (tree.entry(path)?.type === 'folder') yield* pathsBelow(tree, path);
  }
}

export const isAtOrBelow = (folder: string, path: string) => path === folder || path.startsWith(`${folder}/`);

export async function* contentOf(snapshots: Snapshots, file: FileVersion): AsyncIterable<Buffer> {
  if (file.base64 === undefined) yield* snapshots.readContent(file);
  else yield Buffer.from(file.base64, 'base64');
}

/** A copy, which the caller may change. */
export const bytesOf = async (snapshots: Snapshots, file: FileVersion) =>
  Buffer.concat(await Array.fromAsync(contentOf(snapshots, file)));

const UNSTAMPED = { name: '', size: 0, mtimeMs: 0, ctimeMs: 0, ino: 0 };

export const composedFile = async (bytes: Buffer, mode: number): Promise<FileVersion> => ({
  ...UNSTAMPED,
  type: 'file',
  mode,
  size: bytes.length,
  hash: await contentHash([bytes]),
  base64: bytes.toString('base64'),
});

export const composedFolder = (mode: number): Version => ({
  ...UNSTAMPED,
  type: 'folder',
  mode,
  hash: '',
  entries: 0,
  bytes: 0,
  uncovered: 0,
  repositories: 0,
  secrets: 0,
});
