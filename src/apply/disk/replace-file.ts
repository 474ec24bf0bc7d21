// Between a check and a plain rename or unlink, someone can save the file, and that save is destroyed. So on Linux the
// old file is first moved aside under a lease, and is deleted only if it is still the one that was saved.
import { randomBytes } from 'node:crypto';
import { chmodSync, lstatSync, renameSync, unlinkSync } from 'node:fs';
import { sep } from 'node:path';
import { systemCode } from '../../platform/errors.ts';
import { exchange, renameIfFree } from '../../platform/rename.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Version } from '../../snapshots/version.ts';
import { leaseFile } from './open-files.ts';
import { CHANGED, stands } from './preconditions.ts';

type Path = string | Buffer;

const MAX_NAME_BYTES = 255;

/** Renames to a path at which nothing was found. */
export function renameToFree(from: Path, to: Path) {
  if (!renameIfFree(from, to)) renameSync(from, to);
}

/** Puts `staged` in the place of `file`, which was found to hold `old`. */
export function replaceFile(staged: Path, file: Path, old: NonNullable<Version>) {
  const ours = lstatSync(staged);
  const swap = () => exchange(file, staged);
  const swapBack = () => {
    if (!swap()) return false;
    const { ino, size, mtimeMs } = lstatSync(staged);
    return ino === ours.ino && size === ours.size && mtimeMs === ours.mtimeMs;
  };
  if (!discard(file, old, staged, swap, swapBack)) renameOver(staged, file, old);
}

/** Removes `file`, which was found to hold `old`. `aside` is a free name in its folder. */
export function removeFile(file: Path, old: NonNullable<Version>, aside: Path) {
  const [move, moveBack] = [() => renameIfFree(file, aside), () => renameIfFree(aside, file)];
  if (!discard(file, old, aside, move, moveBack)) unlinkSync(file);
}

/** Gives false if the system cannot `move` the file. `moveBack` says whether it left nothing of others' at `aside`. */
function discard(file: Path, old: Version, aside: Path, move: () => boolean, moveBack: () => boolean) {
  using lease = old?.type === 'file' ? leaseFile(file) : null;
  if (lease?.hasWriters()) throw new Error(CHANGED);
  try {
    if (!move()) return false;
  } catch (error) {
    throw systemCode(error) === 'ENOENT' ? new Error(CHANGED) : error;
  }
  if (!lease?.hasWriters() && stands(aside, old)) {
    unlinkSync(aside);
    return true;
  }
  throw new Error(succeeds(moveBack) ? CHANGED : savedTwice(keepBeside(file, aside)));
}

/** A second save came before the first was back in its place. */
const savedTwice = (kept: string) => sentence`It was saved twice just now. The other version is ${kept}.`;

function succeeds(action: () => boolean) {
  try {
    return action();
  } catch {
    return false;
  }
}

/** Gives a save of `file` that lies at `aside` a name that nothing clears away, and returns that name. */
export function keepBeside(file: Path, aside: Path) {
  const [path, ending] = [Buffer.from(file), Buffer.from(`.saved-${randomBytes(3).toString('hex')}`)];
  const nameAt = Math.max(path.lastIndexOf('/'), path.lastIndexOf(sep)) + 1;
  const fits = path.length - nameAt + ending.length <= MAX_NAME_BYTES;
  const kept = Buffer.concat(fits ? [path, ending] : [path.subarray(0, nameAt), ending.subarray(1)]);
  renameSync(aside, kept);
  return kept.subarray(nameAt).toString();
}

/** Windows renames over neither a read-only file nor a link to a folder. */
export function renameOver(staged: Path, file: Path, old: Version) {
  const windows = process.platform === 'win32';
  const isReadOnly = windows && old?.type === 'file' && !(old.mode & 0o200);
  if (windows && old?.type === 'link') unlinkSync(file);
  if (isReadOnly) chmodSync(file, old.mode | 0o200);
  try {
    renameSync(staged, file);
  } catch (error) {
    if (isReadOnly) chmodSync(file, old.mode);
    throw error;
  }
}
