import { setTimeout as sleep } from 'node:timers/promises';
import { type FolderLock, tryLockFolder, tryLockName } from '../platform/folder-lock.ts';
import type { Checkout } from '../store/checkouts.ts';

const RETRY_MS = 15;

/** A workspace's lock also covers the folders inside and around it. A copy's is its own. */
export const tryLockCheckout = ({ id, kind, workspace }: Pick<Checkout, 'id' | 'kind' | 'workspace'>) =>
  kind === 'copy' ? tryLockName(`checkout-${id}`, { lasting: true }) : tryLockFolder(workspace);

/** Waits until no process holds the checkout. null if one still does after `waitMs`. `onRetry` counts from 0. */
export async function lockCheckout(
  checkout: Pick<Checkout, 'id' | 'kind' | 'workspace'>,
  { waitMs, signal, onRetry }: { waitMs: number; signal?: AbortSignal; onRetry?(count: number): void },
): Promise<FolderLock | null> {
  const deadline = performance.now() + waitMs;
  for (let count = 0; ; count++) {
    signal?.throwIfAborted();
    const lock = tryLockCheckout(checkout);
    if (lock || performance.now() >= deadline) return lock;
    onRetry?.(count);
    // The jitter keeps two waiters from blocking each other in step.
    await sleep(RETRY_MS * (1 + Math.random()), undefined, { signal });
  }
}
