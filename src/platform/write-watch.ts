// Whether a file has been written to, as opposed to merely touched.
import { IN, Inotify, OVERFLOW } from './inotify.ts';

let shared: Inotify | null | undefined;
/** The watches that have had no event. Each ends with its first, or with its file. */
const unwritten = new Set<number>();

/** Gives a test that holds until someone writes to `file` under any of its names. Where that cannot be known, it never holds. */
export function watchForWrites(file: string): () => boolean {
  const inotify = (shared ??= Inotify.open());
  const watch = inotify?.watch(file, IN.MODIFY + IN.CLOSE_WRITE + IN.ONESHOT);
  if (!inotify || watch === undefined) return () => false;
  unwritten.add(watch);
  return () => {
    for (const [ended] of inotify.read()) {
      if (ended === OVERFLOW) unwritten.clear();
      else unwritten.delete(ended);
    }
    return unwritten.has(watch);
  };
}
