import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { copyFile, lchown, lutimes, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { stablePath } from '../../platform/stable-path.ts';
import { systemPath } from '../../snapshots/names.ts';

/** Puts a copy of a hard-linked file in its place, so that a write to it no longer reaches its other names. */
export async function giveOwnInode(path: string): Promise<void> {
  using pinned = stablePath(path, { makeFolders: false });
  await using file = await open(
    systemPath(pinned.path),
    constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK,
  );
  const stat = await file.stat();
  if (!stat.isFile()) return;
  const copy = `${dirname(pinned.path)}/.chimera-${randomBytes(6).toString('hex')}`;
  try {
    await copyFile(`/proc/self/fd/${file.fd}`, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    // Only root may give a file away.
    await lchown(copy, stat.uid, stat.gid).catch(() => {});
    await lutimes(copy, stat.atimeMs / 1000, stat.mtimeMs / 1000);
    await rename(copy, systemPath(pinned.path));
  } catch (error) {
    await rm(copy, { force: true });
    throw error;
  }
}
