// Linux's renames that destroy nothing. Each gives false, with nothing done, where the system cannot do it.
import { lastError, linuxFunction } from './libc.ts';

// By number, since musl has no `renameat2`.
const RENAMEAT2 = ({ x64: 316, arm64: 276 } as Record<string, number>)[process.arch];
const [AT_FDCWD, RENAME_NOREPLACE, RENAME_EXCHANGE] = [-100, 1, 2];

const bound = linuxFunction('long syscall(long, long, const char *, long, const char *, long)');

const terminated = (path: string | Buffer) =>
  typeof path === 'string' ? path : Buffer.concat([path, Buffer.of(0)]);

const renameWith = (flag: number) => (from: string | Buffer, to: string | Buffer) => {
  const syscall = RENAMEAT2 && bound();
  if (!syscall) return false;
  if (syscall(RENAMEAT2, AT_FDCWD, terminated(from), AT_FDCWD, terminated(to), flag) === 0) return true;
  const error = lastError('rename');
  if (error.code === 'EEXIST' || error.code === 'ENOENT') throw error;
  return false;
};

/** Throws EEXIST if something is at `to`. */
export const renameIfFree = renameWith(RENAME_NOREPLACE);

/** Swaps two names in one step. A watcher sees the first name go, and then come back. */
export const exchange = renameWith(RENAME_EXCHANGE);
