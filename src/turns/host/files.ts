import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { access, lstat, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { systemCode, usageError } from '../../platform/errors.ts';
import { stablePath } from '../../platform/stable-path.ts';
import { sentence } from '../../platform/sentence.ts';

const MAX_READ_BYTES = 256 * 1024 * 1024;

const notAFile = (path: string) =>
  usageError('not_a_file', sentence`${path} is not a regular file.`, 'Name a regular file.');

/** Works on a path whose links are resolved, so that a folder swapped for a link meanwhile leads nowhere else. */
async function atPinned<T>(path: string, makeFolders: boolean, work: (pinned: string) => Promise<T>) {
  using pinned = stablePath(path, { makeFolders });
  return await work(pinned.path).catch((error: Error) => {
    error.message = error.message.replaceAll(dirname(pinned.path), dirname(path));
    throw error;
  });
}

/** null where the file is missing. */
export const readRegularFile = (path: string): Promise<Buffer | null> =>
  atPinned(path, false, async (pinned) => {
    // Opening a FIFO would wait for a writer.
    await using file = await open(pinned, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stat = await file.stat();
    if (!stat.isFile()) throw notAFile(path);
    if (stat.size > MAX_READ_BYTES)
      throw usageError(
        'file_too_large',
        sentence`${path} is larger than 256 MiB, so only a shell command can read it.`,
        'Read a part of it with a shell command.',
      );
    return await file.readFile();
  }).catch((error) => {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return null;
    throw error;
  });

/**
 * Replaces a file whole, keeping its mode and owner. A crash leaves the old or the new content,
 * and a hard link to a file elsewhere is not written through.
 */
export const replaceFile = (path: string, content: Uint8Array) =>
  atPinned(path, true, async (pinned) => {
    const old = await lstat(pinned).catch(() => null);
    if (!old) return writeFile(pinned, content, { flag: 'wx' });
    if (!old.isFile()) throw notAFile(path);
    await access(pinned, constants.W_OK);
    const temporary = join(dirname(pinned), `.chimera-${randomBytes(6).toString('hex')}`);
    try {
      {
        await using file = await open(temporary, 'wx', 0o600);
        await file.writeFile(content);
        // Only root may give a file away.
        await file.chown(old.uid, old.gid).catch(() => {});
        await file.chmod(old.mode);
      }
      await rename(temporary, pinned);
    } catch (error) {
      await rm(temporary, { force: true });
      throw error;
    }
  });
