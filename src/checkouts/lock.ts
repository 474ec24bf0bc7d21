import { setTimeout as sleep } from 'node:timers/promises';
import { ChimeraError } from '../platform/errors.ts';
import { type FolderLock, tryLockFolder } from '../platform/folder-lock.ts';

const RETRY_MS = 15;

/** Waits until no turn or undo, in any process, holds `root`, a folder inside it or one around it. */
export async function lockWorkspace(
  root: string,
  { waitMs, signal, onWait }: { waitMs: number; signal?: AbortSignal; onWait?(): void },
): Promise<FolderLock> {
  const deadline = performance.now() + waitMs;
  for (let attempt = 0; ; attempt++) {
    signal?.throwIfAborted();
    const lock = tryLockFolder(root);
    if (lock) return lock;
    if (performance.now() >= deadline) {
      throw new ChimeraError('busy', {
        code: 'workspace_busy',
        message: `Another turn is working in ${root}, or in a folder inside or around it.`,
        fix: 'Let it finish or cancel it. `--wait SECONDS` waits longer.',
      });
    }
    if (attempt === 0) onWait?.();
    // The jitter keeps two waiters from blocking each other in step.
    await sleep(RETRY_MS * (1 + Math.random()), undefined, { signal });
  }
}
