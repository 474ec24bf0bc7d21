import {
  chmodSync,
  closeSync,
  fchmodSync,
  fdatasync,
  futimesSync,
  lchownSync,
  openSync,
  readSync,
  writeFileSync,
} from 'node:fs';
import { promisify } from 'node:util';
import { contentHash, PIECE_BYTES } from '../../snapshots/objects/hash.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import { lookAt } from './preconditions.ts';
import { contentOf, type FileVersion, type Version } from '../../snapshots/version.ts';

/** Writes a new file, reads it back, and throws unless it has the hash of `version`. Gives its open descriptor. */
export async function writeChecked(
  snapshots: Snapshots,
  version: FileVersion,
  file: string | Buffer,
  mtimeMs?: number,
): Promise<number> {
  const fd = openSync(file, 'wx+', 0o600);
  try {
    for await (const piece of contentOf(snapshots, version)) writeFileSync(fd, piece);
    if ((await contentHash(readBack(fd, version.size))) !== version.hash)
      throw new Error('What was written does not match the saved copy.');
    fchmodSync(fd, version.mode);
    if (mtimeMs !== undefined) futimesSync(fd, new Date(), mtimeMs / 1000);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

const flush = promisify(fdatasync);

export const flushAndClose = (fd: number) => flush(fd).finally(() => closeSync(fd));

/** What root restores in someone's project stays theirs. */
export function keepOwner(file: string | Buffer, model: string | Buffer, version: Version) {
  const owner = process.getuid?.() === 0 && lookAt(model);
  if (!owner || (owner.uid === 0 && owner.gid === 0)) return;
  lchownSync(file, owner.uid, owner.gid);
  // Changing the owner clears the set-id bits.
  if (version?.type === 'file') chmodSync(file, version.mode);
}

function* readBack(fd: number, size: number) {
  for (let position = 0; ;) {
    const piece = Buffer.allocUnsafe(Math.min(size + 1, PIECE_BYTES));
    const length = readSync(fd, piece, 0, piece.length, position);
    if (length === 0) return;
    position += length;
    yield piece.subarray(0, length);
    if (position === size && length < piece.length) return;
  }
}
