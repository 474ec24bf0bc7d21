import type { Stamp } from '../entry.ts';

export interface FileToRead {
  path: string;
  stamp: Stamp;
  gitObject: boolean;
}

/** Some files for one thread to read. Laid flat, since a message of many objects is slow to copy. */
export interface Run {
  /** Every thread is offered every run, in this order. */
  index: number;
  /** NUL-separated. */
  paths: string;
  numbers: Float64Array;
}

const FIELDS = 6;

export function runOf(index: number, files: FileToRead[]): Run {
  const numbers = new Float64Array(FIELDS * files.length);
  let at = 0;
  for (const { stamp, gitObject } of files) {
    numbers[at++] = stamp.mode;
    numbers[at++] = stamp.size;
    numbers[at++] = stamp.mtimeMs;
    numbers[at++] = stamp.ctimeMs;
    numbers[at++] = stamp.ino;
    numbers[at++] = Number(gitObject);
  }
  return { index, paths: files.map(({ path }) => path).join('\0'), numbers };
}

export function filesOf({ paths, numbers }: Run): FileToRead[] {
  let at = 0;
  const next = () => numbers[at++]!;
  return paths.split('\0').map((path) => ({
    path,
    stamp: { mode: next(), size: next(), mtimeMs: next(), ctimeMs: next(), ino: next() },
    gitObject: next() === 1,
  }));
}
