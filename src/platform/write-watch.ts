// Node's own watcher reports new timestamps and new content alike, so this asks inotify for writes alone.
import { readSync } from 'node:fs';
import { loadKoffi } from './koffi.ts';

const [IN_MODIFY, IN_CLOSE_WRITE, IN_ONESHOT] = [2, 8, 0x8000_0000];
const [IN_NONBLOCK, IN_CLOEXEC] = [0o4000, 0o2000000];
/** An event of a watched file has no name, and so a fixed size. */
const EVENT_BYTES = 16;

/** null where the system has none, or this user has used up theirs. */
function openInotify() {
  try {
    if (process.platform !== 'linux') return null;
    const { libc } = loadKoffi();
    const descriptor: number = libc.func('int inotify_init1(int)')(IN_NONBLOCK | IN_CLOEXEC);
    const addWatch = libc.func('int inotify_add_watch(int, const char *, uint)');
    return descriptor < 0 ? null : { descriptor, addWatch };
  } catch {
    return null;
  }
}

let inotify: ReturnType<typeof openInotify> | undefined;
/** The watches that have had no event. Each ends with its first, or with its file. */
const unwritten = new Set<number>();

function takeEvents(descriptor: number) {
  const events = Buffer.alloc(64 * EVENT_BYTES);
  try {
    for (;;) {
      const length = readSync(descriptor, events);
      for (let at = 0; at < length; at += EVENT_BYTES) {
        const watch = events.readInt32LE(at);
        // The queue has overflowed.
        if (watch < 0) unwritten.clear();
        else unwritten.delete(watch);
      }
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') unwritten.clear();
  }
}

/** Gives a test that holds until someone writes to `file` under any of its names. Where that cannot be known, it never holds. */
export function watchForWrites(file: string): () => boolean {
  if (inotify === undefined) inotify = openInotify();
  if (!inotify) return () => false;
  const { descriptor, addWatch } = inotify;
  const watch: number = addWatch(descriptor, file, IN_MODIFY + IN_CLOSE_WRITE + IN_ONESHOT);
  if (watch >= 0) unwritten.add(watch);
  return () => {
    takeEvents(descriptor);
    return unwritten.has(watch);
  };
}
