import { createHash } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { tryLockFile } from './file-lock.ts';
import { chimeraFolders, foldersUpward } from './paths.ts';

export interface FolderLock {
  release(): void;
}

/** An exclusive lock on the folder and a shared one on each above it, freed by the kernel if this process dies. */
export function tryLockFolder(root: string): FolderLock | null {
  const locks = locksFolder();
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

/** A lock on something that is used once, such as a race. Its file goes with it, unless it is `lasting`. */
export function tryLockName(name: string, { lasting = false } = {}): FolderLock | null {
  const file = join(locksFolder(), name);
  const release = tryLockFile(file);
  return release && { release: lasting ? release : () => (release(), rmSync(file, { force: true })) };
}

function locksFolder() {
  const folder = join(chimeraFolders().state, 'locks');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}
