import { execFile } from 'node:child_process';
import { constants, mkdirSync } from 'node:fs';
import { chmod, copyFile, cp, mkdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { isInside } from '../../platform/paths.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { type Mount, mountPrefix, probeMounter } from './mounts.ts';
import { repointFiles } from './repoint.ts';
import { claimScratch, removeCopy } from './scratch.ts';

/** Runs `use` on a plain copy of a snapshot. `mounted`: the sandbox will put it at the workspace's path. */
export async function withSideCopy<T>(
  snapshots: Snapshots,
  snapshot: SnapshotId,
  { mounted }: { mounted: boolean },
  use: (folder: string) => Promise<T>,
): Promise<T> {
  await using scratch = claimScratch();
  const folder = await writeOut(snapshots, snapshot, scratch.folder);
  if (!mounted) await repointFiles(snapshots, snapshot, folder);
  return await use(folder);
}

export interface SideCopy extends AsyncDisposable {
  /** Goes before the command line of the one process that works in this copy. */
  prefix: string[];
  /** Where that process finds the files: the workspace's own path, wherever a mount is possible. */
  folder: string;
}

export interface SideCopies extends AsyncDisposable {
  make(): Promise<SideCopy>;
}

/** Writes a snapshot out once. Each copy is then an overlay on that, else a reflink of it, else written anew. */
export async function openSideCopies(snapshots: Snapshots, snapshot: SnapshotId): Promise<SideCopies> {
  await using setup = new AsyncDisposableStack();
  const { folder: scratch } = setup.use(claimScratch());
  // A mount over the workspace would cover Chimera's own state, if that lay inside.
  const mounter = isInside(snapshots.root, scratch) ? null : await probeMounter(join(scratch, 'probe'));
  const shared = mounter?.overlays || (await canReflink(scratch));
  const base = shared ? await writeOut(snapshots, snapshot, join(scratch, 'base')) : null;
  let count = 0;

  async function make(): Promise<SideCopy> {
    const own = join(scratch, `${count++}`);
    const remove = { [Symbol.asyncDispose]: () => removeCopy(own) };
    const files = !base
      ? await writeOut(snapshots, snapshot, own)
      : mounter?.overlays
        ? base
        : await reflink(base, own);
    if (!mounter) {
      await repointFiles(snapshots, snapshot, files);
      return { prefix: [], folder: files, ...remove };
    }
    const mounts: Mount[] = [
      { base: files, target: snapshots.root, layer: join(own, '.layer') },
      ...outerGitFolders(snapshots, snapshot).map((folder, index) => {
        return { base: folder, target: folder, layer: join(own, `.git-layer-${index}`), readOnly: true };
      }),
    ];
    const prefix = mountPrefix(mounter, mounts);
    // Git stops looking for a repository at a mount point.
    if (mounts.length > 1) prefix.push('env', 'GIT_DISCOVERY_ACROSS_FILESYSTEM=1');
    // An overlay's root takes its mode from the upper folder.
    if (mounter.overlays) await chmod(join(own, '.layer/upper'), (await stat(files)).mode);
    return { prefix, folder: snapshots.root, ...remove };
  }

  const cleanUp = setup.move();
  return { make, [Symbol.asyncDispose]: () => cleanUp.disposeAsync() };
}

/** Under the workspace's own name, which some tools take for the project's. */
async function writeOut(snapshots: Snapshots, snapshot: SnapshotId, parent: string) {
  const folder = join(parent, basename(snapshots.root));
  mkdirSync(parent, { recursive: true });
  await snapshots.writeOut(snapshot, folder);
  return folder;
}

/** A repository around the workspace is no part of the copy, yet git finds it from there. */
const outerGitFolders = (snapshots: Snapshots, snapshot: SnapshotId) => [
  ...new Set(
    snapshots
      .repositories(snapshot)
      .flatMap(({ commonFolder }) => (isAbsolute(commonFolder) ? [commonFolder] : [])),
  ),
];

const isMac = process.platform === 'darwin';

/** Node cannot clone a file there. */
async function cloneOnMac(from: string, to: string) {
  await mkdir(dirname(to), { recursive: true });
  await promisify(execFile)('/bin/cp', ['-cRp', from, to]);
}

async function canReflink(folder: string) {
  const file = join(folder, 'reflink');
  await writeFile(file, 'probe');
  return (
    isMac
      ? cloneOnMac(file, `${file}-copy`)
      : copyFile(file, `${file}-copy`, constants.COPYFILE_FICLONE_FORCE)
  ).then(
    () => true,
    () => false,
  );
}

async function reflink(base: string, parent: string) {
  const folder = join(parent, basename(base));
  const exactly = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true };
  await (isMac
    ? cloneOnMac(base, folder)
    : cp(base, folder, { ...exactly, mode: constants.COPYFILE_FICLONE }));
  return folder;
}
