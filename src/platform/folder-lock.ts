import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { tryLockFile } from './file-lock.ts';
import { chimeraFolders, foldersUpward } from './paths.ts';

export interface FolderLock {
  release(): void;
}

/** An exclusive lock on the folder and a shared one on each above it, freed by the kernel if this process dies. */
export function tryLockFolder(root: string): FolderLock | null {
  const locks = join(chimeraFolders().state, 'locks');
  mkdirSync(locks, { recursive: true, mode: 0o700 });
  using held = new DisposableStack();
  for (const folder of foldersUpward(root)) {
    const file = join(locks, createHash('sha256').update(folder).digest('hex'));
    const release = tryLockFile(file, folder === root ? 'exclusive' : 'shared');
    if (!release) return null;
    held.defer(release);
  }
  const all = held.move();
  return { release: () => all.dispose() };
}
