// The thread that starts one child at a time under the filter and answers its calls. The filter binds this
// thread too, which would wait for itself: once it is installed, nothing here may open a file for writing, rename or
// remove one.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readSync } from 'node:fs';
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { writeFilter } from './filter.ts';
import {
  architecture,
  installFilter,
  openEventCounter,
  openProcess,
  openSocketPair,
  Poller,
  tryReadingMemory,
} from './kernel.ts';
import { Listener } from './listener.ts';
import type { Command, Report, SpawnRequest } from './messages.ts';

/** A file that is being written gives an event for each write, so events are read at most this often. */
const EVENT_PAUSE_MS = 1;

const port = parentPort!;
const report = (message: Report) => port.postMessage(message);

/** The process may exit from here on. */
function noteIdle() {
  Atomics.store(workerData as Int32Array, 0, 0);
  Atomics.notify(workerData as Int32Array, 0);
}
process.on('exit', noteIdle);

const nothing = openSync('/dev/null', 'r+');
process.on('exit', () => closeSync(nothing));
const wake = openEventCounter();
tryReadingMemory();
const descriptor = installFilter(writeFilter(architecture));
noteIdle();
report({ type: 'ready', listener: descriptor, wake });

/** Our end of the child's standard output, if that is a pipe. */
let output = -1;
const outputPoller = new Poller(1);
const hasUnreadOutput = () => outputPoller.wait([output], 0)[0]!;

async function start({
  argv: [program, ...args],
  stdio,
  roots,
  gate,
  hasPrivateNetwork,
  ...options
}: SpawnRequest) {
  const pairs = stdio.map((each) => (each === 'pipe' ? openSocketPair() : null));
  output = pairs[1]?.[0] ?? -1;
  const given = stdio.map((each, index) =>
    typeof each === 'number' ? each : (pairs[index]?.[1] ?? nothing),
  );
  const child = spawn(program!, args, { ...options, stdio: given });
  for (const pair of pairs) if (pair) closeSync(pair[1]);
  if (!child.pid) await once(child, 'spawn');
  child.on('exit', (code, signal) => report({ type: 'exited', code, signal }));
  report({ type: 'spawned', pid: child.pid!, pipes: pairs.map((pair) => pair?.[0] ?? null) });
  const outputs = stdio.slice(1).filter((each) => typeof each === 'number');
  return {
    pid: child.pid!,
    listener: new Listener(
      descriptor,
      { pid: child.pid!, roots, gate, hasPrivateNetwork, inherited: outputs },
      report,
    ),
  };
}

/** Says whether to go on. */
function obey(listener: Listener, command: Command): boolean {
  if (command.type === 'record')
    listener.record(command.to, command.signs && { signs: command.signs, hasUnreadOutput });
  else if (command.type === 'writer') listener.answered(command.writer);
  else if (command.type === 'hold') listener.hold(command.isReleased);
  else if (command.type === 'proceed') listener.proceed(command.id);
  else if (command.type === 'copied') listener.copied(command.errno);
  else if (command.type === 'kept') listener.kept(command.names);
  if (command.type === 'finish') listener.finish();
  else listener.advance();
  return command.type !== 'finish';
}

/** Blocks the thread until the child has exited, or `finish` came. Says whether more commands will come. */
function listen(listener: Listener, pid: number): boolean {
  const child = openProcess(pid);
  const poller = new Poller(4);
  const counter = Buffer.alloc(8);
  try {
    for (let eventsDueMs = 0; ; listener.advance()) {
      const now = performance.now();
      const isPaused = now < eventsDueMs;
      const dueMs = Math.min(listener.dueMs, isPaused ? eventsDueMs : Infinity);
      const [stopped, changed, woken, exited] = poller.wait(
        [descriptor, isPaused ? -1 : listener.writes.events.descriptor, wake, child],
        dueMs === Infinity ? -1 : Math.max(0, Math.ceil(dueMs - now)),
      );
      // Events that came before a call must be counted before it.
      if (changed || (stopped && isPaused)) {
        listener.writes.readEvents();
        eventsDueMs = now + EVENT_PAUSE_MS;
      }
      if (stopped) listener.receive();
      if (woken) {
        readSync(wake, counter);
        for (let next; (next = receiveMessageOnPort(port));)
          if (!obey(listener, next.message as Command)) return false;
      }
      if (exited) return true;
    }
  } finally {
    closeSync(child);
  }
}

/** Of the child that has exited, until `finish` comes. */
let draining: Listener | undefined;

function end(listener: Listener, isReusable: boolean) {
  listener.writes.events.close();
  draining = undefined;
  noteIdle();
  report({ type: 'finished', isReusable });
}

async function serve(request: SpawnRequest) {
  const { pid, listener } = await start(request);
  if (listen(listener, pid)) draining = listener;
  else {
    end(listener, false);
    port.close();
  }
}

port.on('message', (command: Command) => {
  if (command.type === 'spawn') void serve(command);
  else if (command.type === 'close') port.close();
  else if (draining && !obey(draining, command)) end(draining, true);
});
