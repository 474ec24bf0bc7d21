import { hash } from 'node:crypto';
import { lstatSync } from 'node:fs';

/**
 * What stays the same when a folder is renamed. The birth time tells it from a later folder with the same inode, and
 * the device is left out because its number can change at a restart. null where there is no folder or no birth time.
 */
export function folderIdentity(path: string): string | null {
  try {
    const { ino, birthtimeNs } = lstatSync(path, { bigint: true });
    return birthtimeNs > 0n ? `${ino} ${birthtimeNs}` : null;
  } catch {
    return null;
  }
}

/** The name of the snapshot store for a workspace that is first met at `path`. */
export const storeName = (path: string) => hash('sha256', path).slice(0, 20);
