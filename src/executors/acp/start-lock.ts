import { setTimeout as pause } from 'node:timers/promises';
import { tryLockName } from '../../platform/folder-lock.ts';
import type { Traits } from './catalogue.ts';

const RETRY_MS = 25;

/** Waits until no other process of an agent that `startsAlone` is starting. Gives the function that lets the next start. */
export async function lockStart({ startsAlone, label }: Traits, signal: AbortSignal): Promise<() => void> {
  if (!startsAlone) return () => {};
  for (; ; await pause(RETRY_MS, undefined, { signal })) {
    const lock = tryLockName(`start-${label}`, { lasting: true });
    if (lock) return lock.release;
  }
}
