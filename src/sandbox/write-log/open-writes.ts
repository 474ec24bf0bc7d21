// The kernel reports when a write begins, never when it ends. This finds each end, and records the file as it was then.
import { closeSync, fstatSync } from 'node:fs';
import { hasWriters } from '../../platform/lease.ts';
import type { Effect } from './calls.ts';
import { type Capture, isBulk, openToRead, stateAt } from './capture.ts';
import type { Intent } from './decode-call.ts';
import { type FolderMove, hasLeft, recordFolderMove } from './folder-move.ts';
import { gitContext, isInGitFolder } from './related-git-files.ts';
import { type FileState, versionOf } from './journal.ts';
import { FileEvents } from './kernel.ts';
import { filesOpenOutside } from './outside-writers.ts';
import { lstatOf, type Place, type Target } from './places.ts';
import { isOver, type RunningCall } from './running-call.ts';

/** One or more calls on one path, from the first until all are over and the file is closed. */
interface Write {
  place: Place;
  before: FileState;
  calls: RunningCall[];
  /** It holds one call, so any change at the path shows that this has run. */
  isSingle: boolean;
  /** What a lone removal or rename leaves if it succeeds. Anything else that is found there is someone else's. */
  outcome?: FileState;
  /** Of a lone rename that is looked at before the next call. It has succeeded if this is gone. */
  source?: Target;
  /** The file may be open. */
  awaitsClose: boolean;
  /** The inode that is open. */
  ino?: number;
  watch?: number;
  /** Opens of ours that no close has matched. A write or a close beyond them is someone else's. */
  unclosed: number;
  overlaps: boolean;
  /** The current journal knows that it overlaps. */
  isJoined?: boolean;
  dueMs: number;
  pauseMs: number;
}

/** Which writes to look at: those whose time has come, also those that a new call must not pass, or all. */
export type Occasion = 'due' | 'call' | 'all';

/** A close is reported a moment before the file stops counting as open. */
const CLOSE_LIMIT_MS = 250;
const BULK_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = { watched: 1000, unwatched: 50 };

const isSameState = (a: FileState, b: FileState) =>
  a && b
    ? a.mode === b.mode && a.ino === b.ino && (a.type === 'folder' || versionOf(a) === versionOf(b))
    : a === b;

export class OpenWrites {
  readonly events = new FileEvents();
  /** Set before the first write. */
  #capture!: Capture;
  readonly #writes = new Map<string, Write>();
  readonly #watched = new Map<number, Write>();
  /** Looked at before the next call goes on, since that call may tell someone else to write. */
  readonly #urgent = new Set<Write>();
  readonly #lastCalls = new Map<number, RunningCall>();
  #move: FolderMove | undefined;
  #dueMs = Infinity;
  /** The last one that wrote in a git folder. */
  #gitThread = 0;

  /** Records from now on go to `capture`, which first learns what is still open. */
  recordTo(capture: Capture) {
    this.#capture = capture;
    for (const [path, write] of this.#writes) {
      capture.journal.add('resume', path);
      write.isJoined = false;
      this.#recordOverlap(write);
    }
  }

  has(path: string) {
    return this.#writes.has(path);
  }

  isOpen(path: string) {
    return this.#writes.get(path)?.awaitsClose ?? false;
  }

  get paths() {
    return [...this.#writes.keys()];
  }

  /** While a folder is being renamed, no path can be trusted. */
  get isMoving() {
    return this.#move !== undefined;
  }

  /** When `settle` next has work. */
  get dueMs() {
    return this.#move ? performance.now() + 1 : this.#dueMs;
  }

  /** A thread that makes a call has finished its last one. */
  heardFrom(thread: number) {
    const last = this.#lastCalls.get(thread);
    if (last) last.isOver = true;
    this.#lastCalls.delete(thread);
  }

  /** Ends the write at `path` if it is over, so that the next one starts from what is there. */
  settlePath(path: string) {
    const write = this.#writes.get(path);
    if (write) this.#look(write);
  }

  /** False for a call that can only fail, such as making a folder that exists, and for opening a pipe or a device. */
  canChange({ effect, exclusive, target: { path, stat } }: Intent): boolean {
    if (this.has(path) || this.#move) return true;
    return stat ? !exclusive && (effect !== 'open' || stat.isFile()) : exclusive || effect === 'open';
  }

  /** Records what a call is about to change. */
  begin({ effect, target, to, exclusive, exchanges }: Intent, thread: number, number: number): RunningCall {
    const { stat } = target;
    const findsOpen = this.isOpen(target.path);
    const call = { thread, number, sinceMs: performance.now(), isOver: false, findsOpen };
    this.#lastCalls.set(thread, call);
    if (isInGitFolder(target.path) && (exclusive || thread !== this.#gitThread)) {
      for (const place of gitContext(target, thread !== this.#gitThread))
        if (!this.has(place.path)) this.#capture.add('seen', place, stateAt(place, lstatOf(place.onHost)));
      this.#gitThread = thread;
    }
    if (!to) this.#add(target, effect, call);
    else if (stat?.isDirectory() || exchanges) {
      this.#move = {
        call,
        routes: exchanges
          ? [
              [target, to],
              [to, target],
            ]
          : [[target, to]],
      };
      for (const { path } of [target, to]) this.#capture.journal.add('move', path);
    } else {
      const isBeingWritten = this.has(target.path);
      const moved = this.#add(target, 'remove', call).before;
      const arrival = this.#add(to, 'rename', call);
      if (isBeingWritten) Object.assign(arrival, { awaitsClose: true, unclosed: Infinity });
      else if (arrival.isSingle)
        Object.assign(arrival, { outcome: moved, source: isBulk(to.path) ? undefined : target });
    }
    return call;
  }

  /** A file that the child has open from its start. */
  inherit(target: Target) {
    Object.assign(this.#add(target, 'link'), { isSingle: false });
  }

  /** A call changes this file through another of its names. */
  alsoChanges(target: Target, call: RunningCall) {
    this.#add(target, 'link', call).isSingle = false;
  }

  /** The file that a call is about to change was replaced by a copy of ours. */
  replaced(place: Place) {
    const write = this.#writes.get(place.path)!;
    this.#unwatch(write);
    Object.assign(write, { before: stateAt(place, lstatOf(place.onHost)), ino: undefined });
  }

  /** Ends the writes that are over, among those that are due. Says whether there were any. */
  settle(which: Occasion): boolean {
    if (this.#move && !this.#finishMove(this.#move)) return false;
    const count = this.#writes.size;
    if (which === 'call') for (const write of this.#urgent) this.#look(write);
    const now = performance.now();
    if (which === 'all' || now >= this.#dueMs) {
      this.#dueMs = Infinity;
      for (const write of this.#writes.values()) {
        if (which === 'all' || write.dueMs <= now) this.#look(write);
        else this.#dueMs = Math.min(this.#dueMs, write.dueMs);
      }
      if (which === 'all') this.#findOtherWriters();
      for (const [thread, call] of this.#lastCalls) if (call.isOver) this.#lastCalls.delete(thread);
    }
    return this.#writes.size < count;
  }

  readEvents() {
    for (const [watch, event] of this.events.read()) {
      const write = this.#watched.get(watch);
      if (!write) continue;
      write.overlaps ||= write.unclosed <= 0;
      if (event === 'closed') write.unclosed--;
      else if (!write.overlaps || write.isJoined) continue;
      write.pauseMs = 1;
      write.dueMs = this.#dueMs = 0;
      this.#urgent.add(write);
    }
  }

  #add(target: Target, effect: Effect, call?: RunningCall): Write {
    const { path, onHost, stat } = target;
    let write = this.#writes.get(path);
    if (write) {
      write.isSingle = false;
      write.outcome = undefined;
      write.calls = write.calls.filter((each) => !each.isOver);
      if (effect === 'remove' || effect === 'rename') {
        this.#unwatch(write);
        write.ino = undefined;
      }
    } else {
      const before = stateAt(target, stat);
      write = {
        place: { path, onHost },
        before,
        calls: [],
        isSingle: true,
        awaitsClose: false,
        unclosed: 0,
        overlaps: false,
        dueMs: 0,
        pauseMs: 0,
      };
      if (effect === 'remove') write.outcome = null;
      this.#writes.set(path, write);
      this.#capture.add('begin', target, before, { doomed: effect !== 'touch' });
      if (effect === 'open' && stat && !isBulk(path)) write.overlaps = this.#watch(write, 'always') === true;
      this.#recordOverlap(write);
    }
    if (call) write.calls.push(call);
    if (effect === 'open') write.unclosed++;
    // It may have been opened under another name, any number of times.
    if (effect === 'link') write.unclosed = Infinity;
    write.awaitsClose ||= effect === 'open' || effect === 'link';
    if (!isBulk(path)) this.#urgent.add(write);
    write.pauseMs = isBulk(path) ? BULK_PAUSE_MS : 1;
    this.#postpone(write);
    return write;
  }

  /** Says whether the file has writers, or null if that cannot be known. */
  #watch(write: Write, when: 'always' | 'if open' | 'never'): boolean | null {
    const file = openToRead(write.place.onHost);
    if (file === undefined) return null;
    try {
      const isOpen = hasWriters(file);
      if (write.ino === undefined && (when === 'always' || (when === 'if open' && isOpen))) {
        write.ino = fstatSync(file).ino;
        write.watch = this.events.watch(file);
        if (write.watch !== undefined) this.#watched.set(write.watch, write);
      }
      return isOpen;
    } finally {
      closeSync(file);
    }
  }

  #unwatch(write: Write) {
    if (write.watch === undefined) return;
    this.events.unwatch(write.watch);
    this.#watched.delete(write.watch);
    write.watch = undefined;
  }

  #postpone(write: Write, pauseMs = write.pauseMs) {
    write.dueMs = performance.now() + pauseMs;
    write.pauseMs = Math.min(
      2 * write.pauseMs,
      LONGEST_PAUSE_MS[write.watch === undefined ? 'unwatched' : 'watched'],
    );
    this.#dueMs = Math.min(this.#dueMs, write.dueMs);
  }

  #look(write: Write) {
    const { place, before, outcome } = write;
    const read = () => stateAt(place, lstatOf(place.onHost));
    let state: FileState | undefined;
    if (!write.calls.every((call) => call.isOver)) {
      state = read();
      // A new file exists a moment before it counts as open.
      const hasRun =
        write.isSingle && !isSameState(before, state) && !(write.awaitsClose && !before && state?.size === 0);
      if (hasRun) write.calls[0]!.isOver = true;
      else if (write.calls.every(isOver)) state = read();
      else return this.#postpone(write, 1);
    }
    this.#urgent.delete(write);
    // Asked first, so that a closed file's state is its last.
    const isClosed =
      !write.awaitsClose || this.#watch(write, isBulk(place.path) ? 'never' : 'if open') === false;
    if (write.awaitsClose || state === undefined) state = read();
    write.overlaps ||= write.ino !== undefined && write.ino !== state?.ino;
    if (!isClosed && state?.type === 'file') {
      // Open after as many closes as we have opens: one of those, or the open that is left, is someone else's.
      write.overlaps ||= write.unclosed <= 0 && write.pauseMs > CLOSE_LIMIT_MS;
      this.#recordOverlap(write);
      return this.#postpone(write);
    }
    if (write.watch !== undefined) this.readEvents();
    const hasFailed = isSameState(before, state) && !(write.source && hasLeft(write.source));
    this.#end(write, outcome === undefined || hasFailed ? state : outcome);
  }

  /** A snapshot is about to stand in for the end of each open write, so it must be known now who else has a part in it. */
  #findOtherWriters() {
    this.readEvents();
    let outside: Set<string> | undefined;
    for (const write of this.#writes.values()) {
      if (write.awaitsClose && write.unclosed < Infinity)
        write.overlaps ||=
          write.unclosed <= 0
            ? this.#watch(write, 'never') === true
            : (outside ??= filesOpenOutside()).has(write.place.onHost);
      this.#recordOverlap(write);
    }
  }

  #recordOverlap(write: Write) {
    if (!write.overlaps || write.isJoined) return;
    write.isJoined = true;
    this.#capture.journal.add('joined', write.place.path);
  }

  #end(write: Write, state: FileState, from = write.place) {
    const { place, before, awaitsClose, overlaps } = write;
    const isChanged = !isSameState(before, state);
    this.#capture.add(overlaps && isChanged ? 'overlap' : 'end', from, state, {
      written: awaitsClose,
      path: place.path,
    });
    this.#unwatch(write);
    this.#urgent.delete(write);
    this.#writes.delete(place.path);
  }

  #finishMove({ call, routes }: FolderMove): boolean {
    if (!hasLeft(routes[0]![0]) && !isOver(call)) return false;
    recordFolderMove(routes, this.#capture, {
      writes: this.#writes,
      end: (write, state, from) => this.#end(write, state, from),
      inherit: (target) => this.inherit(target),
    });
    this.#move = undefined;
    return true;
  }
}
