// The command line loads this before all else, so it must stay small.
import { closeSync } from 'node:fs';
import type { Worker } from 'node:worker_threads';
import { SMALL_THREAD } from '../../platform/thread-limits.ts';
import { entryFile } from '../../platform/paths.ts';
import type { Report } from './messages.ts';

export interface ListenerThread {
  worker: Worker;
  /** 1 while it starts or has a child, and so may be in a call of koffi's. The thread sets it back to 0. */
  busy: Int32Array;
  /** Set once its filter is installed, and closed when it ends. */
  descriptors?: { listener: number; wake: number };
  /** These two are set by the log that has it now. */
  onReport?(report: Report): void;
  /** `failure` is what it died of, if anything. */
  onEnd?(failure: Error | null): void;
}

const EXIT_WAIT_MS = 5000;
const running = new Set<ListenerThread>();
let spare: ListenerThread | undefined;

// At exit Node stops its threads wherever they are, and koffi aborts the process if that is inside one of its calls.
process.on('exit', () => {
  for (const { busy } of running) Atomics.wait(busy, 0, 1, EXIT_WAIT_MS);
});

function startThread(): ListenerThread {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  const busy = new Int32Array(new SharedArrayBuffer(4)).fill(1);
  const worker = new Worker(entryFile('sandbox/write-log/listener.entry.ts'), {
    workerData: busy,
    execArgv: [],
    // With no variables and no output of its own, Node has no reason to write a file on that thread.
    env: {},
    stdout: true,
    stderr: true,
    // Node would warn of each descriptor that koffi opened, and that unread output would keep the process alive.
    trackUnmanagedFds: false,
    resourceLimits: SMALL_THREAD,
  });
  let failure: Error | null = null;
  worker.on('error', (error: Error) => (failure = error));
  const thread: ListenerThread = { worker, busy };
  running.add(thread);
  worker.on('message', (report: Report) => {
    // A thread that is started ahead may be ready before any log has it.
    if (report.type === 'ready') thread.descriptors = { listener: report.listener, wake: report.wake };
    thread.onReport?.(report);
  });
  worker.on('exit', () => {
    running.delete(thread);
    if (spare === thread) spare = undefined;
    thread.onEnd?.(failure);
    // From here on a stopped call fails: none goes on unrecorded.
    for (const descriptor of Object.values(thread.descriptors ?? {})) closeSync(descriptor);
    thread.descriptors = undefined;
  });
  return thread;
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

/** Keeps a thread for the next child, unless one waits already. No process may be left under its filter. */
export function keepThread(thread: ListenerThread): boolean {
  if (spare) return false;
  spare = thread;
  thread.onEnd = thread.onReport = undefined;
  thread.worker.unref();
  return true;
}
