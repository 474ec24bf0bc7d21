// The command line loads this before all else, so it must stay small.
import type { Worker } from 'node:worker_threads';
import { SMALL_THREAD } from '../../platform/thread-limits.ts';
import { entryFile } from '../../platform/paths.ts';

export interface ListenerThread {
  worker: Worker;
  /** Gives what it died of, if anything. */
  ended: Promise<Error | null>;
}

let spare: ListenerThread | undefined;

function startThread(): ListenerThread {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  // Its bundle is CommonJS, which spares the thread Node's module loader.
  const worker = new Worker(entryFile('sandbox/write-log/listener.entry.ts').replace(/\.js$/, '.cjs'), {
    execArgv: [],
    // With no variables and no output of its own, Node has no reason to write a file on that thread.
    env: {},
    stdout: true,
    stderr: true,
    resourceLimits: SMALL_THREAD,
  });
  let failure: Error | null = null;
  worker.on('error', (error: Error) => (failure = error));
  // A thread that is started ahead may be ready before anyone takes it, and a message that nobody hears is lost.
  const unheard: unknown[] = [];
  worker.on('message', (report) => worker.listenerCount('message') === 1 && unheard.push(report));
  worker.on('newListener', (event, listener) => {
    if (event === 'message') for (const report of unheard.splice(0)) queueMicrotask(() => listener(report));
  });
  return { worker, ended: new Promise((resolve) => worker.on('exit', () => resolve(failure))) };
}

/** A thread takes some 30 ms to start. This lets it do so beside other work. */
export function prepareThread() {
  if (process.platform === 'linux') spare ??= startThread();
}

export function takeThread(): ListenerThread {
  const thread = spare ?? startThread();
  spare = undefined;
  return thread;
}
