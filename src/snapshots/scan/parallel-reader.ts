import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { keepYoungGenerationSmall } from '../../platform/heap.ts';
import { pauseOptimizer } from '../../platform/optimizer.ts';
import { type Capture, COUNTER, type Captured, type CaptureJob, type RunResult } from './read-files.ts';
import { newSeenTable } from '../objects/seen-hashes.ts';
import type { PendingSnapshot, UnreadFile } from './pending-snapshot.ts';
import { runOf, type Run } from './read-batches.ts';
import { pacer, runPausable } from '../pausable.ts';
import type { Additions } from '../store.ts';
import { runOnThread, THREADS, WORK_PER_THREAD, workOf } from '../threads.ts';

// The main thread included. Each of the others costs about 40 MB.
const MOST_THREADS = Math.min(THREADS, 3);
/** Threads take this much work at a time, so that they end together. */
const RUN_WORK = 1 << 20;
/** Enough to keep the threads busy while the main thread is, and little to waste on a scan that ends in a refusal. */
const MOST_OPEN_RUNS = 64;
const FILES_BETWEEN_OFFERS = 256;

const isLarge = ({ stamp }: UnreadFile) => stamp.size > RUN_WORK;

/** Reads a pending snapshot's files on the main thread and, where they are many, on others that start during the scan. */
export class ParallelReader {
  readonly #storeFolder: string;
  readonly #pending: PendingSnapshot;
  readonly #job: CaptureJob;
  readonly #threads: { port: MessagePort; written: Promise<Additions> }[] = [];
  /** Offered to the threads and not read yet, by index. */
  readonly #open = new Map<number, { run: Run; files: UnreadFile[] }>();
  /** Read, and not settled yet. */
  readonly #read: [files: UnreadFile[], captured: Captured[]][] = [];
  /** The scan may still end in a refusal, which must be quick and must not have linked anything. */
  readonly #held: UnreadFile[] = [];
  readonly #ends = new DisposableStack();
  readonly #pace = pacer();
  #waiting: UnreadFile[] = [];
  #nextWaiting = 0;
  #work = 0;
  #runs = 0;
  #news = Promise.withResolvers<void>();
  #failure: { error: unknown } | undefined;

  constructor(storeFolder: string, pending: PendingSnapshot, job: CaptureJob) {
    this.#storeFolder = storeFolder;
    this.#pending = pending;
    this.#job = job;
    pending.onFile = (file) => this.#add(file);
  }

  /** The scan is accepted, so all that the pending snapshot still needs may be read. */
  release() {
    // The large ones first, for the small ones to even out.
    const rest = [...this.#held.splice(0), ...this.#waiting.slice(this.#nextWaiting)];
    this.#waiting = rest.filter(({ stamp }) => this.#pending.isUnread(stamp));
    this.#nextWaiting = 0;
    this.#offerRuns();
  }

  /** Settles the entries that other threads have read. If there are none, this thread reads a run. */
  async settleMore(capture: Capture, signal?: AbortSignal) {
    while (!this.#failure && this.#read.length === 0) {
      if (this.#open.size === 0) throw new Error('A file of the snapshot was never read.');
      const next = this.#open.get(Number(Atomics.load(this.#job.counters, COUNTER.nextRun)));
      const result = await (next ? runPausable(capture.take(next.run), signal) : this.#news.promise);
      if (result) this.#receive(result);
      await this.#pace();
    }
    if (this.#failure) throw this.#failure.error;
    for (const [files, captured] of this.#read.splice(0))
      files.forEach(({ stamp }, index) => this.#pending.settle(stamp, captured[index]!));
  }

  /** What the other threads wrote, once it is on the disk. */
  finish(): Promise<Additions[]> {
    for (const { port } of this.#threads) port.postMessage(null);
    return Promise.all(this.#threads.map(({ written }) => written));
  }

  stop() {
    Atomics.store(this.#job.counters, COUNTER.stop, 1n);
  }

  /** No thread is writing after this. */
  async [Symbol.asyncDispose]() {
    this.stop();
    await Promise.allSettled([this.finish(), ...this.#threads.map(({ written }) => written)]);
    for (const { port } of this.#threads) port.removeAllListeners().close();
    this.#ends.dispose();
  }

  #add(file: UnreadFile) {
    (isLarge(file) || file.gitObject ? this.#held : this.#waiting).push(file);
    this.#work += workOf(file.stamp);
    const threads = Math.min(MOST_THREADS, Math.floor(this.#work / WORK_PER_THREAD));
    while (this.#threads.length + 1 < threads) this.#startReader();
    if (this.#threads.length > 0 && this.#waiting.length % FILES_BETWEEN_OFFERS === 0) this.#offerRuns();
  }

  #startReader() {
    const thread = this.#threads.length + 1;
    const { port1: port, port2: runs } = new MessageChannel();
    this.#job.seen ??= newSeenTable();
    const job = { ...this.#job, prefix: `${this.#job.prefix}-${thread}`, runs, store: this.#storeFolder };
    const written = runOnThread(thread, 'capture', job, [runs]);
    written.catch((error) => {
      this.#failure ??= { error };
      this.#news.resolve();
    });
    port.on('message', (result: RunResult) => this.#receive(result));
    // Not before the last thread is up: a thread that starts after a change to V8's flags cannot use Node's cached code.
    if (thread === MOST_THREADS - 1) {
      port.once('message', () => {
        keepYoungGenerationSmall();
        this.#ends.use(pauseOptimizer(MOST_THREADS));
      });
    }
    for (const { run } of this.#open.values()) port.postMessage(run);
    this.#threads.push({ port, written });
  }

  #offerRuns() {
    while (this.#open.size < MOST_OPEN_RUNS && this.#nextWaiting < this.#waiting.length) {
      const files: UnreadFile[] = [];
      for (let work = 0; work < RUN_WORK && this.#nextWaiting < this.#waiting.length;) {
        files.push(this.#waiting[this.#nextWaiting++]!);
        work += workOf(files.at(-1)!.stamp);
      }
      const run = runOf(this.#runs++, files);
      this.#open.set(run.index, { run, files });
      for (const { port } of this.#threads) port.postMessage(run);
    }
  }

  #receive({ index, captured }: RunResult) {
    this.#read.push([this.#open.get(index)!.files, captured]);
    this.#open.delete(index);
    this.#offerRuns();
    this.#news.resolve();
    this.#news = Promise.withResolvers();
  }
}
