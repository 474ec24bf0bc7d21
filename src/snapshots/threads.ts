import { availableParallelism } from 'node:os';
import { SHARE_ENV, Worker, type Transferable } from 'node:worker_threads';
import { ChimeraError, type ErrorKind } from '../platform/errors.ts';
import { entryFile } from '../platform/paths.ts';
import { SMALL_THREAD } from '../platform/thread-limits.ts';
import type { Jobs } from './snapshot-thread.entry.ts';

export interface Reply {
  id: number;
  result?: unknown;
  /** An error's own fields, which a message would drop. */
  failure?: { message: string; code: string; fix: string; kind?: ErrorKind };
}

/** The main thread included. Each costs memory, and past a few the disk is the limit. */
export const THREADS = Math.min(availableParallelism(), 4);

const IDLE_MS = 10 * 60_000;

// Less than this is done before a thread has started.
export const WORK_PER_THREAD = 12 << 20;

/** In bytes. Opening and closing a file takes about as long as a few thousand of them. */
export const workOf = ({ size }: { size: number }) => size + 8000;

export function threadsFor(files: Iterable<{ size: number }>) {
  let work = 0;
  for (const file of files) work += workOf(file);
  return Math.max(1, Math.min(THREADS, Math.floor(work / WORK_PER_THREAD)));
}

class Thread {
  readonly #worker = new Worker(entryFile('snapshots/snapshot-thread.entry.ts'), {
    execArgv: [],
    env: SHARE_ENV,
    resourceLimits: SMALL_THREAD,
  });
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #idle = setTimeout(() => this.#waiting.size === 0 && this.#end(), IDLE_MS).unref();
  #nextId = 0;
  /** It has written files out, and only its end gives that memory back. */
  #isBloated = false;
  ended = false;

  constructor() {
    this.#worker.on('message', ({ id, result, failure }: Reply) => {
      const { resolve, reject } = this.#waiting.get(id)!;
      this.#waiting.delete(id);
      if (this.#waiting.size === 0 && this.#isBloated) this.#end();
      else if (this.#waiting.size === 0) this.#worker.unref();
      this.#idle.refresh();
      if (!failure) resolve(result);
      else if (failure.kind) reject(new ChimeraError(failure.kind, failure));
      else reject(Object.assign(new Error(failure.message), failure));
    });
    this.#worker.on('error', (error) => {
      this.#end();
      for (const { reject } of this.#waiting.values()) reject(error);
    });
    this.#worker.unref();
  }

  run(job: keyof Jobs, input: unknown, transfer: Transferable[]) {
    const reply = Promise.withResolvers();
    this.#waiting.set(this.#nextId, reply);
    this.#isBloated ||= job === 'write';
    this.#worker.ref();
    this.#worker.postMessage({ id: this.#nextId++, job, input }, transfer);
    return reply.promise;
  }

  #end() {
    this.ended = true;
    void this.#worker.terminate();
  }
}

const started: Thread[] = [];

/** Starts the thread of a thread if need be. Thread 0 is the main thread, so these count from 1. */
export function startThread(thread: number) {
  if (!started[thread] || started[thread].ended) started[thread] = new Thread();
  return started[thread];
}

export const runOnThread = <Job extends keyof Jobs>(
  thread: number,
  job: Job,
  input: Parameters<Jobs[Job]>[0],
  transfer: Transferable[] = [],
) => startThread(thread).run(job, input, transfer) as ReturnType<Jobs[Job]>;

/** Like `Promise.all`, but no thread is still writing when it rejects. The first failure calls `stop`. */
export async function allThreads<Result>(threads: Promise<Result>[], stop: () => void): Promise<Result[]> {
  try {
    return await Promise.all(threads);
  } catch (error) {
    stop();
    await Promise.allSettled(threads);
    throw error;
  }
}
