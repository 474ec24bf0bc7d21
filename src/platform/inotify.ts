// Linux's events for single files. Node's own watcher cannot tell an open or a write from new timestamps.
import { constants } from 'node:fs';
import { libc } from './libc.ts';

export const IN = { MODIFY: 2, CLOSE_WRITE: 8, OPEN: 0x20, DONT_FOLLOW: 0x200_0000, ONESHOT: 0x8000_0000 };
/** In place of a watch: the queue has overflowed, and events are lost. */
export const OVERFLOW = -1;

const O_CLOEXEC = 0o2000000;
/** An event of a watched file has no name, and so a fixed size. */
const EVENT_BYTES = 16;

const bind = () => ({
  init: libc.func('int inotify_init1(int)'),
  add: libc.func('int inotify_add_watch(int, const char *, uint)'),
  remove: libc.func('int inotify_rm_watch(int, int)'),
  read: libc.func('long read(int, void *, ulong)'),
});

let calls: ReturnType<typeof bind>;

/** One inotify instance. Its owner closes `descriptor`. */
export class Inotify {
  readonly descriptor: number;
  readonly #events = Buffer.alloc(256 * EVENT_BYTES);

  /** null where the system has no inotify, or this user has used up their instances. */
  static open(): Inotify | null {
    if (process.platform !== 'linux') return null;
    try {
      calls ??= bind();
    } catch {
      return null;
    }
    const descriptor: number = calls.init(constants.O_NONBLOCK | O_CLOEXEC);
    return descriptor < 0 ? null : new Inotify(descriptor);
  }

  private constructor(descriptor: number) {
    this.descriptor = descriptor;
  }

  /** Add the flags of `mask` up, since `|` would make `ONESHOT` negative. */
  watch(file: string, mask: number): number | undefined {
    const watch: number = calls.add(this.descriptor, file, mask);
    return watch < 0 ? undefined : watch;
  }

  unwatch(watch: number) {
    calls.remove(this.descriptor, watch);
  }

  /** The events that have come. It never waits. */
  *read(): Generator<[watch: number, mask: number]> {
    const events = this.#events;
    for (let length = events.length; length === events.length;) {
      length = calls.read(this.descriptor, events, events.length);
      for (let at = 0; at < length; at += EVENT_BYTES)
        yield [events.readInt32LE(at), events.readUInt32LE(at + 4)];
    }
  }
}
