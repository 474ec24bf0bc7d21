// Which of a few files are opened, by anyone. It uses inotify, so other files cost nothing.
import { close, constants, readSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import { ifPresent } from './real-path.ts';

const IN_OPEN = 0x20;
const IN_DONT_FOLLOW = 0x2000000;
const IN_ONESHOT = 0x80000000;
const O_CLOEXEC = 0o2000000;
/** An event on a file has no name after it. */
const EVENT_BYTES = 16;
/** Each file makes two events at most, and the kernel queues 16,384. */
const MOST_WATCHED = 4000;

let calls: Record<'init' | 'add', (...args: unknown[]) => number> | undefined;

function load() {
  const libc = (createRequire(import.meta.url)('koffi') as typeof Koffi).load(null);
  return {
    init: libc.func('int inotify_init1(int)'),
    add: libc.func('int inotify_add_watch(int, const char *, uint)'),
  };
}

/** Gives the function that ends the watch and names the files that were opened. It gives null where that cannot be known. */
export function watchOpens(files: string[]): () => Set<string> | null {
  if (files.length === 0) return () => new Set();
  if (process.platform === 'linux' && files.length <= MOST_WATCHED) calls ??= ifPresent(load);
  const fd = (files.length <= MOST_WATCHED && calls?.init(constants.O_NONBLOCK | O_CLOEXEC)) || -1;
  if (fd < 0) return () => null;
  const watches = Map.groupBy(files, (file) => calls!.add(fd, file, IN_OPEN + IN_DONT_FOLLOW + IN_ONESHOT));
  return () => {
    const events = Buffer.alloc(4 * files.length * EVENT_BYTES);
    const length = ifPresent(() => readSync(fd, events)) ?? 0;
    // Closing takes the kernel several milliseconds.
    close(fd, () => {});
    const opened = new Set<string>();
    for (let at = 0; at < length; at += EVENT_BYTES) {
      const [watch, mask] = [events.readInt32LE(at), events.readUInt32LE(at + 4)];
      // The queue has overflowed.
      if (watch < 0) return null;
      if (mask & IN_OPEN) for (const file of watches.get(watch)!) opened.add(file);
    }
    return watches.has(-1) ? null : opened;
  };
}
