import { statfsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry } from '../entry.ts';

// File systems stamp with a clock that ticks up to every 16 ms, and some only every 2 s.
const TICK_MS = 25;
const COARSE_TICK_MS = 3000;
// A write is stamped when it starts, so a long one can go on unseen for a while.
const SLOWEST_WRITE_BYTES_PER_MS = 200_000;

/**
 * Whether a change after `readAtMs` must show in the stamp. If not, a second write within the same
 * tick could have left it as it is, and the entry has to be read again.
 */
export function isSettled(changedAtMs: number, size: number, readAtMs: number): boolean {
  const tick = changedAtMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS;
  return changedAtMs + tick + size / SLOWEST_WRITE_BYTES_PER_MS < readAtMs;
}

/** Waits until what was just written is settled, so that a snapshot of it need not be read again by the next one. */
export const untilSettled = () => sleep(TICK_MS + 2);

export function isEntrySettled(entry: Entry, readAtMs: number): boolean {
  if (entry.type !== 'file' || !entry.linked) return isSettled(entry.ctimeMs, entry.size, readAtMs);
  // Our own link set the ctime of a git object, so its mtime tells when it was last written.
  return entry.settled ?? isSettled(entry.mtimeMs, entry.size, readAtMs);
}

const LOCAL_FILE_SYSTEMS = new Set(
  Object.values({
    ext: 0xef53,
    xfs: 0x58465342,
    btrfs: 0x9123683e,
    tmpfs: 0x01021994,
    overlay: 0x794c7630,
    zfs: 0x2fc12fc1,
    f2fs: 0xf2f52010,
    bcachefs: 0xca451a4e,
  }),
);

/** Network, FUSE and FAT mounts may keep another clock, and may not stamp a folder whose names change. */
export function hasReliableStamps(folder: string): boolean {
  // Windows names no type, and macOS numbers them as it loads them. Each starts from one that is reliable.
  if (process.platform === 'win32') return statSync(folder).dev === statSync(process.env.SystemRoot!).dev;
  const type = statfsSync(folder).type >>> 0;
  return process.platform === 'darwin' ? type === statfsSync('/').type : LOCAL_FILE_SYSTEMS.has(type);
}

/** How far the clock of such a mount may lag ours. */
export const CLOCK_SKEW_MS = 60_000;
