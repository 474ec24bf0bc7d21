import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { systemCode } from '../platform/errors.ts';
import { diskPath, parentPath } from '../snapshots/names.ts';
import type { Tree } from '../snapshots/version.ts';

const SIDE_FILES = ['-wal', '-shm', '-journal'];

export const databaseFiles = (database: string) => [database, ...SIDE_FILES.map((end) => database + end)];

/** Shared memory is rebuilt from the log by whoever opens the database, so it holds nobody's work. */
export const isSharedMemory = (path: string) => path.endsWith('-shm');

/** Past this many paths, listing their folders is quicker than asking for three names beside each. */
const MANY_PATHS = 1000;

/** The databases that `paths` belong to: files of `trees` with a side file, among `paths` or on the disk. */
export function findDatabases(root: string, paths: string[], trees: Tree[]): Set<string> {
  const databases = new Set<string>();
  const isFile = (path: string) => trees.some((tree) => tree.entry(path)?.type === 'file');
  const hasSideFile = (path: string) => SIDE_FILES.some((end) => isFileOnDisk(diskPath(root, path + end)));
  for (const [folder, inside] of Map.groupBy(paths, parentPath)) {
    const worthALook = paths.length <= MANY_PATHS || mayHoldSideFile(diskPath(root, folder));
    for (const path of inside) {
      const end = sideEnding(path);
      if (end) {
        const database = path.slice(0, -end.length);
        if (isFile(database) && isFile(path)) databases.add(database);
      } else if (worthALook && hasSideFile(path) && isFile(path)) {
        databases.add(path);
      }
    }
  }
  return databases;
}

const sideEnding = (path: string) => SIDE_FILES.find((end) => path.endsWith(end));

const isFileOnDisk = (file: string | Buffer) => existsSync(file) && lstatSync(file).isFile();

function mayHoldSideFile(folder: string | Buffer) {
  try {
    return readdirSync(folder).some(sideEnding);
  } catch (error) {
    return systemCode(error) !== 'ENOENT';
  }
}
