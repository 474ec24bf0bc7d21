import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { chmod, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { tryLockFile } from '../../platform/file-lock.ts';
import { chimeraFolders } from '../../platform/paths.ts';
import { namesIn } from '../../platform/real-path.ts';

/** Copies hold `.env` files, so they live in a folder of Chimera's: private, and hidden from sandboxed children. */
const copiesFolder = () => join(chimeraFolders().copies, 'copies');
const lockOf = (folder: string) => `${folder}.lock`;

export interface Scratch extends AsyncDisposable {
  folder: string;
}

/** A new folder for copies. It is locked while in use, which tells it from one that a crash left behind. */
export function claimScratch(): Scratch {
  mkdirSync(copiesFolder(), { recursive: true, mode: 0o700 });
  const folder = join(realpathSync.native(copiesFolder()), randomBytes(6).toString('hex'));
  const release = tryLockFile(lockOf(folder))!;
  mkdirSync(folder);
  return { folder, [Symbol.asyncDispose]: () => discard(folder, release) };
}

/** Cheap when there is nothing to do. Never throws: what cannot go now is tried again next time. */
export async function removeAbandonedCopies() {
  for (const name of namesIn(copiesFolder()).filter((entry) => !entry.includes('.'))) {
    const folder = join(copiesFolder(), name);
    try {
      const release = existsSync(folder) && tryLockFile(lockOf(folder));
      if (release) await discard(folder, release);
    } catch {}
  }
}

async function discard(folder: string, release: () => void) {
  await removeCopy(folder);
  release();
  await rm(lockOf(folder), { force: true });
}

/** What a child left may be unreadable or read-only, as Go's module cache is. */
export async function removeCopy(folder: string | Buffer) {
  const remove = () => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  await remove()
    .catch(() => openUp(folder).then(remove))
    .catch(() => {});
}

async function openUp(folder: string | Buffer) {
  try {
    await chmod(folder, 0o700);
    for (const entry of await readdir(folder, { withFileTypes: true, encoding: 'buffer' })) {
      if (entry.isDirectory())
        await openUp(Buffer.concat([Buffer.from(folder), Buffer.from('/'), entry.name]));
    }
  } catch {}
}
