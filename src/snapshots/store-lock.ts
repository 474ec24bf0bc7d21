import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLockFile } from '../platform/file-lock.ts';
import { chimeraFolders } from '../platform/paths.ts';

const RETRY_MS = 20;

/** null if the lock stayed taken for `waitMs`. The lock's file lies outside the store, which gc may remove. */
export async function lockStore(
  folder: string,
  mode: 'shared' | 'exclusive',
  waitMs: number,
  signal?: AbortSignal,
): Promise<Disposable | null> {
  const locks = join(chimeraFolders().state, 'locks');
  mkdirSync(locks, { recursive: true, mode: 0o700 });
  for (const deadline = performance.now() + waitMs; ; await sleep(RETRY_MS, undefined, { signal })) {
    const release = tryLockFile(join(locks, `store-${basename(folder)}`), mode);
    if (release) return { [Symbol.dispose]: release };
    if (performance.now() >= deadline) return null;
  }
}
