import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Checklist } from './checklist.ts';
import { entriesOf, type Draft } from './draft.ts';
import type { Entry, Manifest } from './entry.ts';
import { noteGrowth } from './ledger.ts';
import { isCurrentFolder } from './names.ts';
import { runSteps } from './steps.ts';
import type { Store } from './store.ts';
import { PENDING, sweepFolders, UNCHANGED } from './sweep.ts';
import { runOnThread, startThread, THREADS } from './threads.ts';

/** A smaller tree is scanned as quickly without a checklist. */
const FEWEST_ENTRIES = 500;
/** About 12,000 entries. A shorter list is done before a thread has started. */
const BYTES_PER_LANE = 1_000_000;
/** A new process scans the folders that changed since the checklist was saved, until they are this share of all. */
const STALE_SHARE = 0.02;

/** What of a folder is still as the record `hash` has it: all below it, only its own entries, or perhaps nothing. */
export type SweepResult = (path: string, hash: string) => 'all' | 'own' | null;

/** Finds, on several threads, what a scan can skip. */
export class Sweeper {
  readonly #root: string;
  /** Where the checklist is kept for the next process; null to keep it in memory. */
  readonly #file: string | null;
  #checklist: Checklist | undefined;
  #spare: Checklist | undefined;
  readonly #unsaved = new Set<string>();

  constructor(root: string, storeFolder: string | null) {
    this.#root = root;
    this.#file = storeFolder && join(storeFolder, 'checklist');
  }

  /** Starts the threads that a sweep will need, which takes a while. */
  prepare() {
    const saved = this.#file ? statSync(this.#file, { throwIfNoEntry: false })?.size : undefined;
    for (const lane of helperLanes(this.#checklist?.bytes.length ?? saved ?? 0)) startThread(lane);
  }

  async sweep(readAtMs: number, signal?: AbortSignal): Promise<SweepResult> {
    if (this.#file) this.#checklist ??= Checklist.load(this.#file);
    const checklist = this.#checklist;
    if (!checklist) return () => null;
    const { bytes } = checklist;
    const board = new Int32Array(new SharedArrayBuffer(4 * (1 + checklist.folders)));
    const states = board.subarray(1);
    const job = { bytes, root: isCurrentFolder(this.#root) ? '' : this.#root, readAtMs, board };
    const helpers = Promise.allSettled(
      helperLanes(bytes.length).map((lane) => runOnThread(lane, 'sweep', job)),
    );
    await sweepFolders(job, signal).catch(async (error) => {
      // No helper may still be reading this list when its memory is used again.
      Atomics.store(board, 0, checklist.folders);
      await helpers;
      throw error;
    });
    // A helper that has not started yet has nothing to wait for. What a failed one left is scanned.
    if (states.includes(PENDING)) await helpers;
    return (path, hash) => {
      const index = checklist.find(path, hash);
      if (index === undefined || states[index] !== UNCHANGED) return null;
      return states.subarray(checklist.firstBelow(index), index).every((state) => state === UNCHANGED)
        ? 'all'
        : 'own';
    };
  }

  /** Brings the checklist up to a new snapshot, and saves it once the saved one is too far behind. */
  async follow(store: Store, draft: Draft, { roots }: Manifest) {
    if (Object.values(roots).reduce((sum, root) => sum + (root ? entriesOf(root) : 0), 0) < FEWEST_ENTRIES)
      return;
    const previous = this.#checklist;
    const isListed = ([path, root]: [string, Entry | null]) =>
      root?.type !== 'folder' || previous?.find(path, root.hash) !== undefined;
    if (Object.entries(roots).every(isListed)) return;
    const onNew = (path: string) => this.#file && this.#unsaved.add(path);
    this.#checklist = await runSteps(Checklist.build(draft, roots, { previous, spare: this.#spare, onNew }));
    this.#spare = previous;
    this.prepare();
    if (!this.#file || this.#unsaved.size <= STALE_SHARE * this.#checklist.folders) return;
    this.#unsaved.clear();
    if (!previous) noteGrowth(this.#checklist.bytes.length);
    // Among the packs, where gc clears away what a crash leaves.
    this.#checklist.save(this.#file, join(store.objects.packs, `${randomUUID()}.tmp`));
  }
}

function helperLanes(checklistBytes: number) {
  const lanes = Math.min(THREADS, Math.ceil(checklistBytes / BYTES_PER_LANE));
  return Array.from({ length: lanes - 1 }, (_, index) => index + 1);
}
