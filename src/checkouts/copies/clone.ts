// A clone is a file of its own that shares its disk blocks with another until either is written. APFS, Btrfs and XFS have them.
import { execFile } from 'node:child_process';
import { constants } from 'node:fs';
import { copyFile, cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { claimScratch } from './scratch.ts';

const isMac = process.platform === 'darwin';

/** Node cannot clone a file there. */
const cloneOnMac = (from: string, to: string) => promisify(execFile)('/bin/cp', ['-cRp', from, to]);

let probed: Promise<boolean> | undefined;

async function probe() {
  await using scratch = claimScratch();
  const [file, clone] = [join(scratch.folder, 'file'), join(scratch.folder, 'clone')];
  await writeFile(file, 'probe');
  await (isMac ? cloneOnMac(file, clone) : copyFile(file, clone, constants.COPYFILE_FICLONE_FORCE));
  return true;
}

/** Whether the file system that holds the copies has clones. */
export const canClone = () => (probed ??= probe().catch(() => false));

export async function cloneFolder(from: string, to: string) {
  const exactly = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true };
  await (isMac ? cloneOnMac(from, to) : cp(from, to, { ...exactly, mode: constants.COPYFILE_FICLONE }));
}
