import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { keepYoungGenerationSmall } from '../../platform/heap.ts';
import { pauseOptimizer } from '../../platform/optimizer.ts';
import { type Capture, COUNTER, type Captured, type CaptureJob, type RunResult } from './capture.ts';
import { newClaimTable } from './claims.ts';
import type { Draft, UnreadFile } from './draft.ts';
import { runOf, type Run } from './runs.ts';
import { pacer, runSteps } from './steps.ts';
import type { Additions } from './store.ts';
import { runOnThread, THREADS, WORK_PER_LANE, workOf } from './threads.ts';

// The main thread included. Each of the others costs about 40 MB.
const MOST_LANES = Math.min(THREADS, 3);
/** Lanes take this much work at a time, so that they end together. */
const RUN_WORK = 1 << 20;
/** Enough to keep the lanes busy while the main thread is, and little to waste on a scan that ends in a refusal. */
const MOST_OPEN_RUNS = 64;
const FILES_BETWEEN_OFFERS = 256;

const isLarge = ({ stamp }: UnreadFile) => stamp.size > RUN_WORK;

/** Reads a draft's files on the main thread and, where they are many, on others that start during the scan. */
export class Intake {
  readonly #storeFolder: string;
  readonly #draft: Draft;
  readonly #job: CaptureJob;
  readonly #lanes: { port: MessagePort; written: Promise<Additions> }[] = [];
  /** Offered to the lanes and not read yet, by index. */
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

  constructor(storeFolder: string, draft: Draft, job: CaptureJob) {
    this.#storeFolder = storeFolder;
    this.#draft = draft;
    this.#job = job;
    draft.onFile = (file) => this.#add(file);
  }

  /** The scan is accepted, so all that the draft still needs may be read. */
  release() {
    // The large ones first, for the small ones to even out.
    const rest = [...this.#held.splice(0), ...this.#waiting.slice(this.#nextWaiting)];
    this.#waiting = rest.filter(({ stamp }) => this.#draft.isUnread(stamp));
    this.#nextWaiting = 0;
    this.#offerRuns();
  }

  /** Settles the entries that other lanes have read. If there are none, this thread reads a run. */
  async settleMore(capture: Capture, signal?: AbortSignal) {
    while (!this.#failure && this.#read.length === 0) {
      if (this.#open.size === 0) throw new Error('A file of the snapshot was never read.');
      const next = this.#open.get(Number(Atomics.load(this.#job.counters, COUNTER.nextRun)));
      const result = await (next ? runSteps(capture.take(next.run), signal) : this.#news.promise);
      if (result) this.#receive(result);
      await this.#pace();
    }
    if (this.#failure) throw this.#failure.error;
    for (const [files, captured] of this.#read.splice(0))
      files.forEach(({ stamp }, index) => this.#draft.settle(stamp, captured[index]!));
  }

  /** What the other lanes wrote, once it is on the disk. */
  finish(): Promise<Additions[]> {
    for (const { port } of this.#lanes) port.postMessage(null);
    return Promise.all(this.#lanes.map(({ written }) => written));
  }

  stop() {
    Atomics.store(this.#job.counters, COUNTER.stop, 1n);
  }

  /** No lane is writing after this. */
  async [Symbol.asyncDispose]() {
    this.stop();
    await Promise.allSettled([this.finish(), ...this.#lanes.map(({ written }) => written)]);
    for (const { port } of this.#lanes) port.removeAllListeners().close();
    this.#ends.dispose();
  }

  #add(file: UnreadFile) {
    (isLarge(file) || file.gitObject ? this.#held : this.#waiting).push(file);
    this.#work += workOf(file.stamp);
    const lanes = Math.min(MOST_LANES, Math.floor(this.#work / WORK_PER_LANE));
    while (this.#lanes.length + 1 < lanes) this.#startLane();
    if (this.#lanes.length > 0 && this.#waiting.length % FILES_BETWEEN_OFFERS === 0) this.#offerRuns();
  }

  #startLane() {
    const lane = this.#lanes.length + 1;
    const { port1: port, port2: runs } = new MessageChannel();
    this.#job.claims ??= newClaimTable();
    const job = { ...this.#job, prefix: `${this.#job.prefix}-${lane}`, runs, store: this.#storeFolder };
    const written = runOnThread(lane, 'capture', job, [runs]);
    written.catch((error) => {
      this.#failure ??= { error };
      this.#news.resolve();
    });
    port.on('message', (result: RunResult) => this.#receive(result));
    // Not before the last lane is up: a thread that starts after a change to V8's flags cannot use Node's cached code.
    if (lane === MOST_LANES - 1) {
      port.once('message', () => {
        keepYoungGenerationSmall();
        this.#ends.use(pauseOptimizer(MOST_LANES));
      });
    }
    for (const { run } of this.#open.values()) port.postMessage(run);
    this.#lanes.push({ port, written });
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
      for (const { port } of this.#lanes) port.postMessage(run);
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
