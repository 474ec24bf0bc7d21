import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { StatCache } from './stat-cache.ts';
import { entriesOf, type PendingSnapshot } from './pending-snapshot.ts';
import type { Entry, Manifest } from '../entry.ts';
import { noteGrowth } from '../gc/size-estimate.ts';
import { isCurrentFolder } from '../names.ts';
import { runPausable } from '../pausable.ts';
import type { SnapshotStore } from '../store.ts';
import { PENDING, compareStats, UNCHANGED } from './compare-stats.ts';
import { runOnThread, startThread, THREADS } from '../threads.ts';

/** A smaller tree is scanned as quickly without a stat cache. */
const FEWEST_ENTRIES = 500;
/** About 12,000 entries. A shorter list is done before a thread has started. */
const BYTES_PER_THREAD = 1_000_000;
/** A new process scans the folders that changed since the stat cache was saved, until they are this share of all. */
const STALE_SHARE = 0.02;

/** What of a folder is still as the record `hash` has it: all below it, only its own entries, or perhaps nothing. */
export type UnchangedTest = (path: string, hash: string) => 'all' | 'own' | null;

/** Finds, on several threads, what a scan can skip. */
export class ChangeDetector {
  readonly #root: string;
  /** Where the stat cache is kept for the next process; null to keep it in memory. */
  readonly #file: string | null;
  #statCache: StatCache | undefined;
  #spare: StatCache | undefined;
  readonly #unsaved = new Set<string>();

  constructor(root: string, storeFolder: string | null) {
    this.#root = root;
    this.#file = storeFolder && join(storeFolder, 'checklist');
  }

  /** Starts the threads that `findUnchanged` will need, which takes a while. */
  prepare() {
    const saved = this.#file ? statSync(this.#file, { throwIfNoEntry: false })?.size : undefined;
    for (const thread of helperThreads(this.#statCache?.bytes.length ?? saved ?? 0)) startThread(thread);
  }

  dropCache() {
    this.#statCache = this.#spare = undefined;
  }

  async findUnchanged(readAtMs: number, signal?: AbortSignal): Promise<UnchangedTest> {
    if (this.#file) this.#statCache ??= StatCache.load(this.#file);
    const statCache = this.#statCache;
    if (!statCache) return () => null;
    const { bytes } = statCache;
    const board = new Int32Array(new SharedArrayBuffer(4 * (1 + statCache.folders)));
    const states = board.subarray(1);
    const job = { bytes, root: isCurrentFolder(this.#root) ? '' : this.#root, readAtMs, board };
    const helpers = Promise.allSettled(
      helperThreads(bytes.length).map((thread) => runOnThread(thread, 'compareStats', job)),
    );
    await compareStats(job, signal).catch(async (error) => {
      // No helper may still be reading this list when its memory is used again.
      Atomics.store(board, 0, statCache.folders);
      await helpers;
      throw error;
    });
    // A helper that has not started yet has nothing to wait for. What a failed one left is scanned.
    if (states.includes(PENDING)) await helpers;
    return (path, hash) => {
      const index = statCache.find(path, hash);
      if (index === undefined || states[index] !== UNCHANGED) return null;
      return states.subarray(statCache.firstBelow(index), index).every((state) => state === UNCHANGED)
        ? 'all'
        : 'own';
    };
  }

  /** Brings the stat cache up to a new snapshot, and saves it once the saved one is too far behind. */
  async follow(store: SnapshotStore, pending: PendingSnapshot, { roots }: Manifest) {
    if (Object.values(roots).reduce((sum, root) => sum + (root ? entriesOf(root) : 0), 0) < FEWEST_ENTRIES)
      return;
    const previous = this.#statCache;
    const isListed = ([path, root]: [string, Entry | null]) =>
      root?.type !== 'folder' || previous?.find(path, root.hash) !== undefined;
    if (Object.entries(roots).every(isListed)) return;
    const onNew = (path: string) => this.#file && this.#unsaved.add(path);
    this.#statCache = await runPausable(
      StatCache.build(pending, roots, { previous, spare: this.#spare, onNew }),
    );
    this.#spare = previous;
    this.prepare();
    if (!this.#file || this.#unsaved.size <= STALE_SHARE * this.#statCache.folders) return;
    this.#unsaved.clear();
    if (!previous) noteGrowth(this.#statCache.bytes.length);
    // Among the packs, where gc clears away what a crash leaves.
    this.#statCache.save(this.#file, join(store.objects.packs, `${randomUUID()}.tmp`));
  }
}

function helperThreads(statCacheBytes: number) {
  const threads = Math.min(THREADS, Math.ceil(statCacheBytes / BYTES_PER_THREAD));
  return Array.from({ length: threads - 1 }, (_, index) => index + 1);
}
