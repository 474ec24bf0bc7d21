// Linux's read leases. The kernel refuses one while any process has the file open or mapped for writing, and a
// writer that comes later waits in `open` until the lease is released.
import { constants } from 'node:os';
import { koffi, linuxFunction } from './libc.ts';

const [F_SETSIG, F_SETLEASE, F_RDLCK, F_UNLCK] = [10, 1024, 0, 2];

const bound = linuxFunction('int fcntl(int, int, long)');

/**
 * Takes the lease on a descriptor that is open for reading, or renews it. Gives false if the file has a writer, one
 * that waits included. Gives null where there are no leases, as for another user's file. NFS and SMB also give false
 * for a file that the server has not delegated.
 */
export function takeLease(file: number): boolean | null {
  const fcntl = bound();
  if (!fcntl) return null;
  // A writer that arrives during the lease signals its holder, by default fatally.
  fcntl(file, F_SETSIG, constants.signals.SIGURG);
  return fcntl(file, F_SETLEASE, F_RDLCK) === 0 || (koffi.errno() === constants.errno.EAGAIN ? false : null);
}

/** Closing is not enough, since a child that is being started may share the descriptor. */
export const releaseLease = (file: number) => void bound()?.(file, F_SETLEASE, F_UNLCK);

/** Whether any process has the file open or mapped for writing. null where that cannot be known. */
export function hasWriters(file: number): boolean | null {
  const isTaken = takeLease(file);
  if (isTaken) releaseLease(file);
  return isTaken === null ? null : !isTaken;
}
