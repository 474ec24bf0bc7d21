import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { type Changes, entryChange } from '../history/changes.ts';
import { systemCode } from '../platform/errors.ts';
import { diskPath, parentPath } from '../snapshots/names.ts';
import { snapshotTree, type Tree } from '../snapshots/version.ts';

const SIDE_FILES = ['-wal', '-shm', '-journal'];

export const databaseFiles = (database: string) => [database, ...SIDE_FILES.map((end) => database + end)];

/** Shared memory is rebuilt from the log by whoever opens the database, so it holds nobody's work. */
export const isSharedMemory = (path: string) => path.endsWith('-shm');

/**
 * Makes each database one unit: an operation that changed one of its files gets an edit for all of them, by the same
 * author. Gives the database that each of those paths belongs to. `root` is the folder that is to be written.
 */
export function joinDatabases({ snapshots, operations, byPath }: Changes, root: string): Map<string, string> {
  const trees = [...new Set(operations.flatMap(({ before, after }) => [before, after]))].map((id) =>
    snapshotTree(snapshots, id),
  );
  const units = new Map<string, string>();
  for (const database of findDatabases(
    root,
    [...byPath.keys()].filter((path) => !isAbsolute(path)),
    trees,
  )) {
    const files = databaseFiles(database);
    const edits = files.flatMap((path) => byPath.get(path) ?? []).sort((a, b) => a.operation - b.operation);
    const authors = [...Map.groupBy(edits, (edit) => edit.operation)].map(([operation, some]) => ({
      operation,
      by: some.find(({ by }) => by === 'unknown')?.by ?? some[0]!.by,
    }));
    for (const path of files) {
      units.set(path, database);
      byPath.set(
        path,
        authors.map((author) => ({
          ...entryChange(snapshots, operations[author.operation]!, path),
          git: false,
          ...author,
        })),
      );
    }
  }
  return units;
}

/** Past this many paths, listing their folders is quicker than asking for three names beside each. */
const MANY_PATHS = 1000;

/** The databases that `paths` belong to: files of `trees` with a side file, among `paths` or on the disk. */
function findDatabases(root: string, paths: string[], trees: Tree[]): Set<string> {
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
