// Takes a written-out copy from one snapshot to another, at a cost that follows the difference.
import { chmodSync, lstatSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { makeLink } from '../../platform/links.ts';
import { type Entry, type FileEntry, type FolderEntry, sameEntry } from '../../snapshots/entry.ts';
import { childPath, diskPath, parentPath, readNames, systemPath } from '../../snapshots/names.ts';
import { pacer } from '../../snapshots/pausable.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { removeCopy } from './scratch.ts';

const SMALL_BYTES = 1 << 20;

export interface Move {
  /** What the copy held, before the paths in `written` changed in it. */
  from: SnapshotId;
  to: SnapshotId;
  /** A folder is among them if it gained or lost a name. */
  written: string[];
  /** Each folder's inode, which the move keeps current. A rename leaves no trace on the files below a folder. */
  inodes: Map<string, number>;
  /** Whether what was written at a path may stay. It is asked only where the two snapshots agree. */
  spares?(path: string, held: Entry | null, isFolder: boolean): boolean | Promise<boolean>;
  /** The modification time of a file that the move writes, or only puts back. By default, the snapshot's. */
  timeOf?(path: string, file: FileEntry, isPutBack: boolean): number | Promise<number>;
  signal?: AbortSignal;
}

/** The inodes of the folders in a copy that has just been written out. */
export function folderInodes(snapshots: Snapshots, snapshot: SnapshotId, folder: string) {
  const inodes = new Map<string, number>();
  for (const [path, { type }] of snapshots.walk('', snapshots.entry(snapshot, '')!))
    if (type === 'folder') inodes.set(path, lstatSync(diskPath(folder, path)).ino);
  return inodes;
}

/**
 * Gives the paths that it spared. Git's files are written as they are. Nothing is written through a link, and nothing
 * may run in the copy meanwhile.
 */
export async function moveCopy(snapshots: Snapshots, folder: string, move: Move) {
  const { inodes, spares, timeOf = (_, file) => file.mtimeMs } = move;
  const pace = pacer(move.signal);
  const spared: string[] = [];
  const onTheWay = new Set(move.written);
  for (const path of onTheWay) onTheWay.add(parentPath(path));

  async function visit(path: string, old: Entry | null, entry: Entry | null) {
    const onDisk = diskPath(folder, path);
    const stat = lstatSync(onDisk, { throwIfNoEntry: false });
    const isFolder = stat?.isDirectory() ?? false;
    const staysFolder = isFolder && entry?.type === 'folder' && inodes.get(path) === stat!.ino;
    if (!staysFolder && isUnchanged(old, entry) && (await spares?.(path, entry, isFolder)))
      return void spared.push(path);
    if (!staysFolder) inodes.delete(path);
    if (isFolder && !staysFolder) await removeCopy(onDisk);
    else if (stat && !staysFolder) rmSync(onDisk);

    if (entry?.type === 'folder') {
      if (!staysFolder) {
        mkdirSync(onDisk, 0o700);
        inodes.set(path, lstatSync(onDisk).ino);
      } else if ((stat!.mode & 0o700) !== 0o700) chmodSync(onDisk, 0o700);
      await visitChildren(path, staysFolder ? old : null, entry);
      chmodSync(onDisk, entry.mode);
    } else if (entry?.type === 'link') makeLink(systemPath(entry.target), onDisk);
    else if (entry?.type === 'file') {
      const privately = { flag: 'wx', mode: 0o600 };
      if (entry.size <= SMALL_BYTES) writeFileSync(onDisk, snapshots.readWhole(entry), privately);
      else await writeFile(onDisk, snapshots.readContent(entry), privately);
      const seconds = (await timeOf(path, entry, isUnchanged(old, entry))) / 1000;
      utimesSync(onDisk, seconds, seconds);
      chmodSync(onDisk, entry.mode);
    }
    await pace();
  }

  async function visitChildren(path: string, old: Entry | null, entry: FolderEntry) {
    const byName = (parent: Entry | null) =>
      new Map(
        parent?.type === 'folder' ? snapshots.children(parent).map((child) => [child.name, child]) : [],
      );
    const [before, after] = [byName(old), byName(entry)];
    const listed = onTheWay.has(path) ? new Set(readNames(diskPath(folder, path))) : null;
    for (const name of new Set([...before.keys(), ...after.keys(), ...(listed ?? [])])) {
      const [child, was, is] = [childPath(path, name), before.get(name) ?? null, after.get(name) ?? null];
      const isHeld = was !== null && was.type !== 'uncovered';
      const hasDrifted = onTheWay.has(child) || (listed !== null && listed.has(name) !== isHeld);
      if (hasDrifted || !isUnchanged(was, is)) await visit(child, was, is);
    }
  }

  await visit('', snapshots.entry(move.from, ''), snapshots.entry(move.to, ''));
  return spared;
}

/** A file's time counts, since builds go by it. */
const isUnchanged = (a: Entry | null, b: Entry | null) =>
  (a?.type === 'uncovered' && b?.type === 'uncovered' && a.was === b.was) ||
  (sameEntry(a, b) &&
    (a?.type === 'folder'
      ? a.hash === (b as FolderEntry).hash
      : a?.type !== 'file' || a.mtimeMs === b!.mtimeMs));
