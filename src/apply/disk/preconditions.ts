import * as fs from 'node:fs';
import { normalize } from 'node:path';
import { errorMessage, systemCode } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { absolutePath, diskPath, nameFromBytes, nameToBytes } from '../../snapshots/names.ts';
import type { Version } from '../../snapshots/version.ts';

/** Git takes `FILE.lock` while it rewrites FILE. */
export const gitLockReason = (root: string, path: string) =>
  lookAt(diskPath(root, `${path}.lock`)) &&
  sentence`Git holds ${path}.lock. Let it finish, or remove that file if no git is running, then try again.`;

/** Nothing is ever written through a link, wherever in the path it is. */
export function refuseLinks(root: string, folder: string) {
  const real = fs.realpathSync.native(diskPath(root, folder), 'buffer');
  if (real.equals(nameToBytes(normalize(absolutePath(root, folder))))) return;
  throw new Error(`${folder || root} now leads through a link.`);
}

const CHECK_HOLDS_MS = 1;

/**
 * `refuseLinks` for a run of writes, each in the folder that was asked about last. No such write can
 * change the way to that folder, so its neighbours in the same millisecond share one check.
 */
export function linkRefuser(root: string) {
  let last = { folder: '', atMs: -Infinity };
  return (folder: string) => {
    const atMs = performance.now();
    if (folder === last.folder && atMs - last.atMs < CHECK_HOLDS_MS) return;
    refuseLinks(root, folder);
    last = { folder, atMs };
  };
}

export function lookAt(file: string | Buffer) {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCode(error) === 'ENOTDIR' || systemCode(error) === 'ENAMETOOLONG') return undefined;
    throw error;
  }
}

/** Whether the disk still holds what was saved from it. Not by ctime, which replacing a hard-linked twin moves. */
export function stands(file: string | Buffer, saved: Version) {
  const stat = lookAt(file);
  if (!stat || !saved) return !stat && !saved;
  if (saved.type === 'folder') return stat.isDirectory();
  if (saved.type === 'link')
    return stat.isSymbolicLink() && nameFromBytes(fs.readlinkSync(file, 'buffer')) === saved.target;
  if (saved.type === 'uncovered') return !stat.isSymbolicLink() && stat.ino === saved.ino;
  return (
    stat.isFile() && stat.ino === saved.ino && stat.size === saved.size && stat.mtimeMs === saved.mtimeMs
  );
}

export const CHANGED = 'It changed just now. Try again.';

const CAUSES: Record<string, string> = {
  EEXIST: CHANGED,
  ENOSPC: 'The disk is full. Free some space, then try again.',
  EDQUOT: 'The disk quota is used up. Free some space, then try again.',
  EACCES: 'Permission denied.',
  EPERM: 'The system does not permit changing it.',
  EROFS: 'It is on a read-only file system.',
  EBUSY: 'It is in use, or a mount point.',
  ENOTEMPTY: 'Something in this folder could not be removed.',
  ENOENT: 'Its folder is missing.',
};

export const explain = (error: unknown) => CAUSES[systemCode(error) ?? ''] ?? errorMessage(error);
