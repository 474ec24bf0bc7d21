// Files that a child may be changing, or may have replaced with something else.
import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { ifPresent, statIfPresent } from '../../platform/real-path.ts';

const MAX_BYTES = 2 ** 26;

/** Undefined for a link, a FIFO or a huge file. */
export const readPlainFile = (path: string, encoding: BufferEncoding = 'utf8') =>
  ifPresent(() => {
    const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stat = fstatSync(file);
      return stat.isFile() && stat.size <= MAX_BYTES ? readFileSync(file, encoding) : undefined;
    } finally {
      closeSync(file);
    }
  });

/**
 * By rename, so that no reader sees half of it, and no link at `path` is followed.
 * With `was` it throws, with nothing changed, if the file no longer has that text.
 */
export function replaceFile(
  path: string,
  text: string,
  { flush = false, mode = 0o600, was }: { flush?: boolean; mode?: number; was?: string } = {},
): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${Math.random().toString(36).slice(2)}.tmp`;
  const file = openSync(draft, 'wx', mode);
  try {
    fchmodSync(file, mode & 0o777);
    writeFileSync(file, text, { flush });
    if (was !== undefined && (readPlainFile(path) ?? '') !== was) throw new Error(`${path} has changed.`);
    renameSync(draft, path);
  } finally {
    closeSync(file);
    rmSync(draft, { force: true });
  }
}

const ABANDONED_LOCK_MS = 10_000;

/** Under the lock that Claude Code takes on its own files: a folder beside the file. Throws if another holds it. */
export function withLock(path: string, work: () => void): void {
  const lock = `${path}.lock`;
  const heldSinceMs = statIfPresent(lock)?.mtimeMs ?? Infinity;
  if (Date.now() - heldSinceMs > ABANDONED_LOCK_MS) rmdirSync(lock);
  mkdirSync(lock);
  try {
    work();
  } finally {
    rmdirSync(lock);
  }
}
