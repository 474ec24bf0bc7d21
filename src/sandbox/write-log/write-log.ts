import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { signalEach } from '../../platform/processes/tree.ts';
import type { Findings } from '../findings.ts';
import type { Destination } from './capture.ts';
import {
  type Command,
  DEPENDS_ON_PATH,
  NEWS,
  type Report,
  type SocketCall,
  type SpawnRequest,
} from './messages.ts';
import type { Place, Root } from './places.ts';
import { keepThread, takeThread } from './thread.ts';

const ONE = new BigUint64Array([1n]);
/** So many turns of the event loop without news show that all is heard. */
const QUIET_TURNS = 3;
/** Each turn handles a message, and a full pipe holds fewer than this. */
const MAX_TURNS = 4000;
const live = new Set<WriteLog>();

// Node waits for its threads at exit, and cannot interrupt one that sleeps in the kernel.
function finishAll() {
  for (const log of live) void log.finish();
}

/**
 * The write log of one child, as the main thread sees it. The child's writes to logged files wait until `record`
 * is called. It emits `wrote` at the first one after each `record`.
 */
export class WriteLog extends EventEmitter<{ wrote: []; waiting: [isReleased: boolean]; finished: [] }> {
  /** Rejects, with the cause, where the kernel refuses the filter. */
  readonly ready: Promise<void>;
  /** What ended the listener before its time. The child ends with it. */
  failure: Error | null = null;
  isRecording = false;
  /** It takes no more commands. */
  isFinished = false;
  /** The names of each inode whose hard links the turn made. A turn's children share one map. */
  ownLinks = new Map<string, Map<string, Place>>();
  /** Hears what the gate sees. */
  findings: Findings | undefined;
  /** Set before `spawn`, for a child with a private network. Each such call waits for it. */
  beforeSocketCall: ((call: SocketCall) => Promise<void>) | undefined;
  /** Whether some of the child's output has been read and is still to be handled. */
  hasBacklog = () => false;
  /** Nothing that the child starts can outlive it, so its thread may serve another. */
  endsWithTree = false;
  readonly #thread = takeThread();
  /** While a connection to a local server has to wait. */
  #snapshot: PromiseWithResolvers<void> | undefined;
  readonly #ready = Promise.withResolvers<void>();
  readonly #spawned = Promise.withResolvers<Extract<Report, { type: 'spawned' }>>();
  readonly #finished = Promise.withResolvers<void>();
  readonly #holds: ((open: string[]) => void)[] = [];
  readonly #child = new EventEmitter();
  readonly #signs = new Int32Array(new SharedArrayBuffer(8));
  #writerOf: ((path: string) => Promise<number>) | undefined;
  #hasSpawned = false;
  /** While the child runs. */
  #pid: number | undefined;
  #isComplete = false;

  constructor() {
    super();
    this.ready = this.#ready.promise;
    for (const { promise } of [this.#ready, this.#spawned]) promise.catch(() => {});
    if (live.add(this).size === 1) process.prependListener('exit', finishAll);
    this.#thread.onReport = (report) => this.#receive(report);
    this.#thread.onEnd = (failure) => this.#onThreadEnd(failure);
    if (this.#thread.descriptors) this.#onReady();
  }

  /** Starts the child, like Node's `spawn`. The result has only `pid`, the streams and the `exit` event. */
  async spawn(
    argv: string[],
    options: SpawnOptions,
    roots: Root[],
    gate?: SpawnRequest['gate'],
  ): Promise<ChildProcess> {
    const given = options.stdio as (SpawnRequest['stdio'][number] | 'inherit' | undefined)[];
    const stdio = given.map((each, index) => (each === 'inherit' ? index : (each ?? 'pipe')));
    this.#thread.worker.ref();
    this.#hasSpawned = true;
    Atomics.store(this.#thread.busy, 0, 1);
    this.#awaitSnapshot(roots.length > 0 && !this.isRecording);
    this.#send({
      type: 'spawn',
      argv,
      cwd: String(options.cwd),
      env: options.env ?? {},
      detached: !!options.detached,
      stdio,
      roots,
      gate,
      hasPrivateNetwork: this.beforeSocketCall !== undefined,
    });
    const { pid, pipes } = await this.#spawned.promise;
    const streams = pipes.map((fd, index) =>
      fd === null ? null : new Socket({ fd, readable: index > 0, writable: index === 0 || index > 2 }),
    );
    const [stdin, stdout, stderr] = streams;
    // Every chunk passes through `push`. A `data` listener would take it from the real reader.
    if (stdout) {
      stdout.push = (...chunk) => {
        Atomics.add(this.#signs, NEWS, 1);
        return Socket.prototype.push.apply(stdout, chunk);
      };
    }
    this.#child.once('exit', () => {
      stdin?.destroy();
      // As Node does, so that output which nobody reads does not keep its pipe open.
      for (const stream of streams.slice(1))
        if (stream?.readableFlowing === null && !stream.listenerCount('readable')) stream.resume();
    });
    return Object.assign(this.#child, {
      pid,
      stdin,
      stdout,
      stderr,
      stdio: streams,
    }) as unknown as ChildProcess;
  }

  /**
   * Lets writes go on, each recorded first. Call `hold` before the journal is closed, or changed for another.
   * `writerOf` replaces the destination's writer, for a child whose output says who is writing.
   */
  record(to: Destination, writerOf?: (path: string) => Promise<number>) {
    this.isRecording = true;
    this.#awaitSnapshot(false);
    this.#writerOf = writerOf;
    this.#send({ type: 'record', to, signs: writerOf && this.#signs });
  }

  /** For a connection to a local server that Chimera makes for the child. It waits as the child's own would. */
  untilSnapshotTaken = () => this.#snapshot?.promise;

  #awaitSnapshot(isAwaited: boolean) {
    if (!isAwaited) this.#snapshot?.resolve();
    this.#snapshot = isAwaited ? (this.#snapshot ?? Promise.withResolvers()) : undefined;
  }

  /** `writerOf` may now answer differently. */
  noteNewWriter({ dependsOnPath }: { dependsOnPath: boolean }) {
    Atomics.store(this.#signs, DEPENDS_ON_PATH, Number(dependsOnPath));
    Atomics.add(this.#signs, NEWS, 1);
  }

  /** An agent announces a tool call and writes at once, so all that it has said must be heard first. */
  async #answer(path: string) {
    const writerOf = this.#writerOf;
    for (let quiet = 0, turns = 0; quiet < QUIET_TURNS && turns < MAX_TURNS; turns++) {
      const news = Atomics.load(this.#signs, NEWS);
      await nextTurn();
      quiet = news === Atomics.load(this.#signs, NEWS) && !this.hasBacklog() ? quiet + 1 : 0;
    }
    this.#send({ type: 'writer', writer: (await writerOf?.(path)) ?? 0 });
  }

  /** Completes the journal and makes new writes wait. Gives the files that are open, and so can still change. */
  hold({ isReleased = false } = {}): Promise<string[]> {
    this.isRecording = false;
    this.#awaitSnapshot(!isReleased);
    if (this.#isComplete) return Promise.resolve([]);
    this.#send({ type: 'hold', isReleased });
    return new Promise((resolve) => this.#holds.push(resolve));
  }

  /** Records the end of every write, and gives up the thread. For when the child's tree is gone. */
  finish(): Promise<void> {
    this.isFinished = true;
    this.#send({ type: this.#hasSpawned ? 'finish' : 'close' });
    return this.#finished.promise;
  }

  #send(command: Command) {
    // The thread may be another child's by now.
    if (this.#isComplete) return;
    const { worker, descriptors } = this.#thread;
    worker.postMessage(command);
    if (descriptors) writeSync(descriptors.wake, ONE);
  }

  #onReady() {
    this.#thread.worker.unref();
    this.#ready.resolve();
  }

  #receive(report: Report) {
    switch (report.type) {
      case 'ready':
        return this.#onReady();
      case 'spawned':
        this.#pid = report.pid;
        return this.#spawned.resolve(report);
      case 'exited':
        return this.#onExit(report.code, report.signal);
      case 'wrote':
        return void this.emit('wrote');
      case 'waiting':
        return void this.emit('waiting', report.isReleased);
      case 'ask':
        return void this.#answer(report.path);
      case 'socket':
        return void this.beforeSocketCall!(report.call)
          .catch(() => {})
          .then(() => this.#send({ type: 'proceed', id: report.id }));
      case 'held':
        for (const resolve of this.#holds.splice(0)) resolve(report.open);
        return;
      case 'finished':
        // An exit that is yet to be reported would reach the next child's log.
        if (report.isReusable && this.endsWithTree && this.#pid === undefined && keepThread(this.#thread))
          this.#leave();
        else this.#send({ type: 'close' });
        return this.#onFinished();
      case 'named':
        if (report.wasSingle) this.ownLinks.set(report.inode, new Map());
        for (const name of report.names) this.ownLinks.get(report.inode)?.set(name.path, name);
        return;
      case 'copy':
        return this.#split(report);
      case 'refused':
      case 'scratch':
        return this.findings!.hear(report);
      case 'config':
        return this.#send({
          type: 'copied',
          errno: this.findings!.replaceConfig(report.onHost, report.seen),
        });
    }
  }

  #split({ inode, onHost }: Extract<Report, { type: 'copy' }>) {
    const names = this.ownLinks.get(inode);
    if (names) return this.#send({ type: 'kept', names: [...names.values()] });
    void import('./own-inode.ts')
      .then(({ giveOwnInode }) => giveOwnInode(onHost))
      .then(
        () => 0,
        ({ errno }: NodeJS.ErrnoException) => (errno ? -errno : constants.errno.EIO),
      )
      .then((errno) => this.#send({ type: 'copied', errno }));
  }

  #onExit(code: number | null, signal: string | null) {
    this.#pid = undefined;
    // Whoever awaits `spawn` has yet to listen, if both reports came at once.
    setImmediate(() => this.#child.emit('exit', code, signal));
  }

  #onFinished() {
    if (this.#isComplete) return;
    this.#isComplete = this.isFinished = true;
    this.emit('finished');
    for (const resolve of this.#holds.splice(0)) resolve([]);
    this.#finished.resolve();
  }

  #leave() {
    live.delete(this);
    if (live.size === 0) process.off('exit', finishAll);
  }

  #onThreadEnd(failure: Error | null) {
    this.failure = failure;
    this.#leave();
    // bubblewrap dies with the thread that started it, unless it had no time to ask for that.
    if (this.#pid !== undefined) {
      signalEach([this.#pid], 'SIGKILL');
      this.failure ??= new Error('Its thread ended.');
      this.#onExit(null, 'SIGKILL');
    }
    for (const { reject } of [this.#ready, this.#spawned]) reject(this.failure);
    this.#onFinished();
  }
}
