// The two ways to read the stamps of a folder's entries, whose paths lie in the stat cache as NUL-terminated bytes.
import { closeSync, lstatSync, openSync, type Stats } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isLibcLoaded, koffi, libc } from '../../platform/libc.ts';

export type FoundStamp = Pick<Stats, 'ctimeMs' | 'mtimeMs' | 'size' | 'ino' | 'mode'>;

/** Each number is a place in the bytes: where a path starts, or where its NUL is. */
export interface StampReader extends Disposable {
  enter(folderAt: number, folderEnd: number): void;
  /** Of an entry of that folder. It holds until the next call, and is undefined if the entry cannot be read. */
  read(pathAt: number, pathEnd: number): FoundStamp | undefined;
}

/** Fewer paths than this are read before the library for system calls has loaded. About 6,000 entries. */
const FEWEST_BYTES_FOR_STATX = 500_000;

/** `root` is '' if it is the current folder. */
export const stampReader = (bytes: Buffer, root: string): StampReader =>
  ((isLibcLoaded() || bytes.length >= FEWEST_BYTES_FOR_STATX) && statxReader(bytes, root)) ||
  lstatReader(bytes, root);

export function lstatReader(bytes: Buffer, root: string): StampReader {
  let prefix = '';
  return {
    enter(at, end) {
      prefix = root && !isAbsolute(bytes.toString('utf8', at, end)) ? `${root}/` : '';
    },
    read(at, end) {
      try {
        return lstatSync(prefix + bytes.toString('utf8', at, end), { throwIfNoEntry: false });
      } catch {
        return undefined;
      }
    },
    [Symbol.dispose]() {},
  };
}

const O_PATH_CLOEXEC = 0o10000000 | 0o2000000;
const AT_NOFOLLOW_NO_AUTOMOUNT = 0x100 | 0x800;
const STATX_BASIC_STATS = 0x7ff;
/** Places in `struct statx`, in 32-bit words. It is the same on every architecture. */
const [MODE, INO, SIZE, CTIME, MTIME] = [7, 8, 10, 24, 28];

function loadStatx() {
  try {
    const { address } = koffi;
    const words = new Uint32Array(new ArrayBuffer(256));
    return {
      openat: libc.func('int openat(int, uintptr_t, int)'),
      statx: libc.func('int statx(int, uintptr_t, int, uint, uintptr_t)'),
      close: libc.func('int close(int)'),
      address,
      words,
      wordsAt: Number(address(words)),
    };
  } catch {
    // The C library is older than the call.
    return null;
  }
}

let system: ReturnType<typeof loadStatx> | undefined;

/** On Linux the kernel looks up one name for each entry, not its whole path, and no object or string is made. */
export function statxReader(bytes: Buffer, root: string): StampReader | null {
  if (process.platform !== 'linux' || !(system ??= loadStatx())) return null;
  const { openat, statx, close, address, words, wordsAt } = system;
  const bytesAt = Number(address(bytes));
  const whole = (word: number) => (words[word + 1]! | 0) * 2 ** 32 + words[word]!;
  const time = (word: number) => whole(word) * 1000 + words[word + 2]! / 1e6;
  const found = { ctimeMs: 0.5, mtimeMs: 0.5, size: 0.5, ino: 0.5, mode: 0 };
  let top: number;
  try {
    top = openSync(root || '.', O_PATH_CLOEXEC);
  } catch {
    return null;
  }
  let folder = top;
  let nameOffset = 0;
  const leave = () => folder >= 0 && folder !== top && close(folder);
  return {
    enter(at, end) {
      leave();
      folder = at === end ? top : openat(top, bytesAt + at, O_PATH_CLOEXEC);
      nameOffset = at === end ? 0 : end - at + 1;
    },
    read(at) {
      if (statx(folder, bytesAt + at + nameOffset, AT_NOFOLLOW_NO_AUTOMOUNT, STATX_BASIC_STATS, wordsAt) < 0)
        return undefined;
      found.ctimeMs = time(CTIME);
      found.mtimeMs = time(MTIME);
      found.size = whole(SIZE);
      found.ino = whole(INO);
      found.mode = words[MODE]! & 0xffff;
      return found;
    },
    [Symbol.dispose]() {
      leave();
      closeSync(top);
    },
  };
}
