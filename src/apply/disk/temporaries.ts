// A step has one temporary name. It holds the new file until the swap, and then the old one until that is checked.
import { rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { sameEntry, type SnapshotId } from '../../snapshots/entry.ts';
import { childPath, diskPath, nameToBytes, parentPath, readNames } from '../../snapshots/names.ts';
import { sha256 } from '../../snapshots/objects/hash.ts';
import { readFully } from '../../snapshots/objects/packs.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import { contentOf, type Step, type Version } from '../../snapshots/version.ts';
import { lookAt, refuseLinks, stands } from './preconditions.ts';
import { keepBeside, renameToFree, replaceFile } from './replace-file.ts';

const prefixOf = (operation: string) => `.chimera-${operation}-`;

export const temporaryName = (operation: string, path: string) =>
  prefixOf(operation) + sha256(nameToBytes(path)).slice(0, 16);

/** Clears away what a killed operation left, except a save that it had moved aside and not yet noticed. */
export async function removeTemporaries(
  snapshots: Snapshots,
  operation: string,
  saved: SnapshotId,
  steps: Step[],
) {
  const { root } = snapshots;
  for (const [folder, members] of Map.groupBy(steps, ({ path }) => parentPath(path))) {
    try {
      refuseLinks(root, folder);
      const names = readNames(diskPath(root, folder)).filter((name) => name.startsWith(prefixOf(operation)));
      if (names.length === 0) continue;
      const byName = new Map(members.map((step) => [temporaryName(operation, step.path), step]));
      for (const name of names) {
        const [file, step] = [diskPath(root, childPath(folder, name)), byName.get(name)];
        if (!step || !(await holdsSave(snapshots, file, step))) rmSync(file);
        else if (!(await putBack(snapshots, saved, file, step).catch(() => false)))
          keepBeside(diskPath(root, step.path), file);
      }
    } catch {
      // The folder was not made yet, or is gone.
    }
  }
}

/** Returns a save to its place, as the operation would have. False if someone has saved there again. */
async function putBack(snapshots: Snapshots, saved: SnapshotId, save: string | Buffer, { path, to }: Step) {
  const found = snapshots.entry(await snapshots.snapshotPaths(saved, [path]), path);
  if (found?.type === 'folder' || !sameEntry(found, to)) return false;
  const place = diskPath(snapshots.root, path);
  if (found) replaceFile(save, place, found);
  else renameToFree(save, place);
  return true;
}

async function holdsSave(snapshots: Snapshots, file: string | Buffer, { from, to }: Step) {
  if (!from || from.type === 'folder' || stands(file, from)) return false;
  for (const version of [to, from])
    if (await isStartOf(snapshots, file, version).catch(() => false)) return false;
  return true;
}

/** A file that was being written has only its first bytes. */
async function isStartOf(snapshots: Snapshots, file: string | Buffer, version: Version) {
  const stat = lookAt(file)!;
  if (version?.type === 'link') return stands(file, version);
  if (version?.type !== 'file' || !stat.isFile() || stat.size > version.size) return false;
  await using handle = await open(file, 'r');
  let at = 0;
  for await (const piece of contentOf(snapshots, version)) {
    const found = Buffer.allocUnsafe(piece.length);
    const length = readFully(handle.fd, found, piece.length, at);
    if (found.compare(piece, 0, length, 0, length) !== 0) return false;
    if ((at += length) >= stat.size) break;
  }
  return true;
}
