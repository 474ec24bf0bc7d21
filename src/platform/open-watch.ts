// Which of a few files are opened, by anyone. Other files cost nothing.
import { close } from 'node:fs';
import { IN, Inotify, OVERFLOW } from './inotify.ts';

/** Each file makes two events at most, and the kernel queues 16,384. */
const MOST_WATCHED = 4000;

/** Gives the function that ends the watch and names the files that were opened. It gives null where that cannot be known. */
export function watchOpens(files: string[]): () => Set<string> | null {
  if (files.length === 0) return () => new Set();
  const inotify = files.length <= MOST_WATCHED && Inotify.open();
  if (!inotify) return () => null;
  const watches = Map.groupBy(files, (file) => inotify.watch(file, IN.OPEN + IN.DONT_FOLLOW + IN.ONESHOT));
  return () => {
    const events = [...inotify.read()];
    // Closing takes the kernel several milliseconds.
    close(inotify.descriptor, () => {});
    if (watches.has(undefined) || events.some(([watch]) => watch === OVERFLOW)) return null;
    return new Set(events.flatMap(([watch, mask]) => (mask & IN.OPEN ? watches.get(watch)! : [])));
  };
}
