import { accessSync, closeSync, constants, fstatSync, type Stats } from 'node:fs';
import { constants as system } from 'node:os';
import { hasWriters } from '../../platform/lease.ts';
import { systemCode } from '../../platform/errors.ts';
import { liveProcess } from '../../platform/processes/table.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { systemPath } from '../../snapshots/names.ts';
import { SOCKET_CALLS, writingCalls } from './calls.ts';
import { Capture, type Destination, isBulk, openToRead } from './capture.ts';
import { type Attempt, decodeCall, type Intent, intentOf } from './decode-call.ts';
import { NATIVE } from './filter.ts';
import { Gate } from './gate.ts';
import { isInGitFolder } from './related-git-files.ts';
import { architecture, Notification } from './kernel.ts';
import { mayReachLocalServer } from './local-connections.ts';
import { DEPENDS_ON_PATH, NEWS, type Report, type SpawnRequest } from './messages.ts';
import { type Occasion, OpenWrites } from './open-writes.ts';
import type { RunningCall } from './running-call.ts';
import { lstatOf, type Place } from './places.ts';
import { descriptorPath, PathResolver, seenBy } from './resolve-path.ts';
import { decodeSocketCall } from './socket-calls.ts';
import { WakeMode } from './wake-mode.ts';

const CALLS = writingCalls(architecture);
const SOCKETS = Object.values(SOCKET_CALLS[architecture]);

/** With its time of birth, since a removed file's number is used again. */
const inodeOf = ({ dev, ino, birthtimeMs }: Stats) => `${dev}:${ino}:${birthtimeMs}`;
/** A snapshot keeps these by hard link. */
const isGitObject = ({ path }: Place) => path.includes('/objects/') && isInGitFolder(path);

function isOpenForWriting({ onHost }: Place) {
  const file = openToRead(onHost);
  if (file === undefined) return false;
  try {
    return hasWriters(file) === true;
  } finally {
    closeSync(file);
  }
}

/** Answers the stopped calls of one process tree. A write to a logged file waits until there is a journal for it. */
export class Listener {
  readonly writes = new OpenWrites();
  readonly #descriptor: number;
  readonly #wakeMode: WakeMode;
  readonly #resolver: PathResolver;
  readonly #report: (report: Report) => void;
  readonly #gate: Gate | undefined;
  readonly #wrapper: number | null;
  /** The first process of the sandbox, or null if another made a call first. */
  #init: number | null | undefined;
  #inherited: number[];
  readonly #hasRoots: boolean;
  /** The calls that wait for the child's private network. null if it has none. */
  readonly #socketCalls: Map<number, Notification> | null;
  #socketCallCount = 0;
  #capture: Capture | null = null;
  #hasWritten = false;
  #wasBlind = false;
  #wantsHold = false;
  #isReleased = false;
  /** At most one for each of the tree's threads. */
  #waiting: Notification[] = [];
  #asks: Parameters<Listener['record']>[1];
  #newsSeen = -1;
  readonly #askedThreads = new Set<number>();
  /** The call that waits to hear whose it is. */
  #asking: Notification | null = null;
  #copying: { notification: Notification; intent: Intent; call: RunningCall; isConfig?: boolean } | null =
    null;

  /** `pid` is bubblewrap's, where there are mounts. `inherited` are descriptors of ours that the child has too. */
  constructor(
    descriptor: number,
    {
      pid,
      roots,
      gate,
      hasPrivateNetwork,
      inherited,
    }: Pick<SpawnRequest, 'roots' | 'gate' | 'hasPrivateNetwork'> & { pid: number; inherited: number[] },
    report: (report: Report) => void,
  ) {
    this.#wrapper = gate?.hasMounts === false ? null : pid;
    this.#gate = gate && new Gate(gate, roots, report);
    this.#descriptor = descriptor;
    this.#wakeMode = new WakeMode(descriptor);
    this.#hasRoots = roots.length > 0;
    this.#socketCalls = hasPrivateNetwork ? new Map() : null;
    this.#resolver = new PathResolver(roots);
    this.#inherited = inherited.filter((file) => ifPresent(() => fstatSync(file).isFile()));
    this.#report = report;
  }

  /** When `advance` next has work. */
  get dueMs() {
    return this.#capture && !this.#copying ? this.writes.dueMs : Infinity;
  }

  /** `hasUnreadOutput`: the child has said something that the main thread has yet to see. */
  record(to: Destination, asking?: { signs: Int32Array; hasUnreadOutput(): boolean }) {
    this.#asks = asking;
    this.#newsSeen = -1;
    this.#askedThreads.clear();
    this.#capture = new Capture(to);
    this.#hasWritten = false;
    this.writes.recordTo(this.#capture);
    for (const file of this.#inherited.splice(0)) {
      const target = this.#resolver.resolve(process.pid, descriptorPath(process.pid, file), false);
      if (target) this.writes.inherit(target);
    }
  }

  hold(isReleased: boolean) {
    this.#isReleased = isReleased;
    this.#wantsHold = true;
  }

  receive() {
    const notification = Notification.receive(this.#descriptor);
    if (!notification) return;
    if (this.#isBubblewrap(notification.thread)) return notification.answer(this.#descriptor);
    this.#wakeMode.noteCall();
    this.writes.heardFrom(notification.thread);
    if (this.writes.isMoving) this.#settle('due');
    this.#handle(notification);
  }

  answered(writer: number) {
    const notification = this.#asking;
    if (!notification) return;
    this.#asking = null;
    if (this.#capture && this.#asks) {
      this.#capture.journal.writer = writer;
      this.#newsSeen = Atomics.load(this.#asks.signs, NEWS);
    }
    this.#handle(notification, { hasAsked: true });
  }

  proceed(id: number) {
    this.#socketCalls?.get(id)?.answer(this.#descriptor);
    this.#socketCalls?.delete(id);
  }

  copied(errno: number) {
    const { notification, intent, isConfig } = this.#copying!;
    if (!isConfig) this.writes.replaced(intent.target);
    else if (errno) this.#gate!.refuseConfig(notification.thread, intent.to!);
    this.#endCopying(errno);
  }

  /** The file keeps its inode, so the call is a write to each of its names. */
  kept(names: Place[]) {
    const { intent, call } = this.#copying!;
    for (const name of names) {
      if (name.path === intent.target.path) continue;
      this.writes.settlePath(name.path);
      const stat = lstatOf(name.onHost);
      if (stat?.ino === intent.target.stat!.ino) this.writes.alsoChanges({ ...name, stat }, call);
    }
    this.#capture?.journal.flush();
    this.#endCopying(0);
  }

  #endCopying(errno: number) {
    const { notification, call, isConfig } = this.#copying!;
    this.#copying = null;
    call.sinceMs = performance.now();
    notification.answer(this.#descriptor, errno, isConfig);
  }

  /** Records the writes that have ended, and takes up the calls that no longer need to wait. */
  advance() {
    this.#settle(this.#wantsHold ? 'all' : 'due');
    if (this.#wasBlind && this.#capture) {
      this.#capture.journal.add('blind', '');
      this.#wasBlind = false;
    }
    if (this.#mayWrite) for (const notification of this.#waiting.splice(0)) this.#handle(notification);
    this.#capture?.journal.flush();
    if (!this.#wantsHold || this.#copying || this.#asking || this.writes.isMoving) return;
    this.#wantsHold = false;
    this.#capture = null;
    this.#report({ type: 'held', open: this.writes.paths });
    if (this.#isReleased) for (const notification of this.#waiting.splice(0)) this.#handle(notification);
  }

  /** The tree is gone, so every write is over. */
  finish() {
    this.#waiting = [];
    this.#copying = this.#asking = null;
    this.#settle('all');
    this.advance();
  }

  /** Its two processes make a hundred mount points, none in a root. The program is a third, which the second forks. */
  #isBubblewrap(thread: number) {
    if (thread === this.#wrapper) return true;
    if (this.#init === undefined) this.#init = liveProcess(thread)?.parent === this.#wrapper ? thread : null;
    return thread === this.#init;
  }

  get #mayWrite() {
    return (
      this.#capture !== null && !this.#wantsHold && !this.#copying && !this.#asking && !this.writes.isMoving
    );
  }

  #settle(which: Occasion) {
    if (!this.#capture || this.#copying) return;
    const wasMoving = this.writes.isMoving;
    if (this.writes.settle(which)) this.#noteWrite();
    if (wasMoving) this.#resolver.forget();
  }

  #noteWrite() {
    if (!this.#hasWritten) this.#report({ type: 'wrote' });
    this.#hasWritten = true;
  }

  #handle(notification: Notification, { hasAsked = false } = {}) {
    if (notification.architecture === NATIVE[architecture] && SOCKETS.includes(notification.number))
      return this.#handleSocketCall(notification);
    const attempt = this.#decode(notification);
    const ruling = (attempt && ifPresent(() => this.#gate?.judge(attempt))) ?? 0;
    if (ruling !== 0 && ruling !== 'config') return notification.answer(this.#descriptor, ruling);
    const decoded = attempt && intentOf(attempt);
    const intent = decoded && this.writes.canChange(decoded) ? decoded : null;
    if (intent && !this.#mayWrite) return this.#keepWaiting(notification);
    if (intent && !hasAsked && this.#mustAsk(notification, intent)) {
      this.#askedThreads.add(notification.thread);
      this.#asking = notification;
      return this.#report({ type: 'ask', path: (intent.to ?? intent.target).path });
    }
    if (intent && ruling === 'config') return this.#replaceConfig(notification, intent);
    if (!intent) this.#settle('call');
    const call = intent && this.#begin(notification, intent);
    this.#capture?.journal.flush();
    if (call) this.#reportNames(intent);
    if (call && this.#isShared(notification.thread, intent, call)) {
      this.#copying = { notification, intent, call };
      this.#report({ type: 'copy', onHost: intent.target.onHost, inode: inodeOf(intent.target.stat!) });
    } else notification.answer(this.#descriptor);
  }

  /** The main thread changes the config in place, and removes the lock file. */
  #replaceConfig(notification: Notification, intent: Intent) {
    const to = intent.to!;
    this.writes.settlePath(to.path);
    const call = this.#begin(notification, { ...intent, effect: 'remove', to: undefined });
    if (!call) return notification.answer(this.#descriptor, system.errno.ENOENT);
    this.writes.alsoChanges({ ...to, stat: lstatOf(to.onHost) }, call);
    this.#capture!.journal.flush();
    this.#copying = { notification, intent, call, isConfig: true };
    const seen = seenBy(notification.thread, this.#gate!.inSandbox(to));
    this.#report({ type: 'config', onHost: to.onHost, seen });
  }

  #handleSocketCall(notification: Notification) {
    const isConnect = notification.number === SOCKET_CALLS[architecture].connect;
    if (isConnect && ifPresent(() => this.#gate?.hidesSocket(notification)))
      return notification.answer(this.#descriptor, system.errno.ENOENT);
    if (
      isConnect &&
      this.#hasRoots &&
      !this.#capture &&
      !this.#isReleased &&
      mayReachLocalServer(notification)
    )
      return this.#keepWaiting(notification);
    this.#settle('call');
    this.#capture?.journal.flush();
    const call = this.#socketCalls && decodeSocketCall(notification);
    if (!call) return notification.answer(this.#descriptor);
    this.#socketCalls!.set(++this.#socketCallCount, notification);
    this.#report({ type: 'socket', id: this.#socketCallCount, call });
  }

  #keepWaiting(notification: Notification) {
    if (this.#waiting.push(notification) === 1 && !this.#capture)
      this.#report({ type: 'waiting', isReleased: this.#isReleased });
  }

  #mustAsk({ thread }: Notification, { target }: Intent) {
    if (!this.#asks) return false;
    // Output that has been read is counted only a moment later, and a command's process can start within it.
    if (!this.#askedThreads.has(thread)) return true;
    const { signs, hasUnreadOutput } = this.#asks;
    // In this order, since reading the output moves the count.
    if (hasUnreadOutput() || Atomics.load(signs, NEWS) !== this.#newsSeen) return true;
    return Atomics.load(signs, DEPENDS_ON_PATH) === 1 && !isBulk(target.path);
  }

  #decode(notification: Notification): Attempt | null {
    const call = notification.architecture === NATIVE[architecture] && CALLS.get(notification.number);
    try {
      if (call) return decodeCall(notification, call, this.#resolver);
    } catch (error) {
      // With a bad address or descriptor the call fails by itself, and one whose caller has died never runs.
      if (['EFAULT', 'EBADF', 'ENOENT', 'ESRCH', 'EINVAL', 'ENAMETOOLONG'].includes(systemCode(error)!))
        return null;
    }
    this.#wasBlind = true;
    return null;
  }

  #begin({ thread, number }: Notification, intent: Intent) {
    const { writes } = this;
    // Unpacking sets each file's times and mode while it is open, and nothing is learnt by looking at it then.
    if (intent.inSandbox !== undefined || !writes.isOpen(intent.target.path)) {
      const unsettled = [intent.target, intent.to ?? []].flat().filter(({ path }) => writes.has(path));
      this.#settle('call');
      for (const target of unsettled) {
        writes.settlePath(target.path);
        target.stat = lstatOf(target.onHost);
      }
    }
    if (!writes.canChange(intent)) return null;
    this.#noteWrite();
    return writes.begin(intent, thread, number);
  }

  #reportNames({ from, target, to }: Intent) {
    const [source, destination] = from ? [from, target] : [target, to];
    const { stat } = source;
    if (!destination || !stat?.isFile() || (!from && stat.nlink < 2)) return;
    if (isGitObject(source) || isGitObject(destination)) return;
    const names = [source, destination].map(({ path, onHost }) => ({ path, onHost }));
    this.#report({ type: 'named', inode: inodeOf(stat), names, wasSingle: stat.nlink === 1 });
  }

  /** Whether the call would also change the file under another name: in pnpm's store, say, or in a snapshot. */
  #isShared(thread: number, { effect, target, inSandbox }: Intent, call: RunningCall) {
    const { stat } = target;
    if (!stat?.isFile() || stat.nlink < 2 || inSandbox === undefined) return false;
    if (effect !== 'open' && effect !== 'modify') return false;
    // A descriptor that anyone already has would be left on the old inode.
    if (call.findsOpen || (!isGitObject(target) && isOpenForWriting(target))) return false;
    try {
      accessSync(systemPath(seenBy(thread, inSandbox)), constants.W_OK);
      return true;
    } catch (error) {
      // A call that the sandbox or the file's mode is about to refuse needs no copy.
      return systemCode(error) !== 'EROFS' && !(systemCode(error) === 'EACCES' && effect === 'open');
    }
  }
}
