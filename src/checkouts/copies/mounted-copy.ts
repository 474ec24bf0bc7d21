// A copy that outlasts its use, so that the next use writes only what differs. It is meant to be mounted at the
// workspace's own path, and so its links and git's files are left as they are.
import { mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLockFile } from '../../platform/file-lock.ts';
import { storeName } from '../../platform/folder-identity.ts';
import { chimeraFolders } from '../../platform/paths.ts';
import { ifPresent, namesIn } from '../../platform/real-path.ts';
import { childPath } from '../../snapshots/names.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { folderInodes, type Move, moveCopy } from './move-copy.ts';
import { removeCopy } from './scratch.ts';
import { WriteScan } from './find-writes.ts';

const RETRY_MS = 25;
/** In a larger copy, the next use would notice its wait for the scan. */
const MANY_FOLDERS = 200;

const keptFolder = () => join(chimeraFolders().state, 'check-copies');
const lockOf = (home: string) => `${home}.lock`;
/** A copy is not synced to the disk, so it is not trusted after a restart. */
const bootId = () => ifPresent(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));

export interface MountedCopy extends Disposable {
  folder: string;
}

export interface Use extends Pick<Move, 'timeOf' | 'signal'> {
  /** A workspace has one copy of each name. */
  name: string;
  /** Files to write anew, changed or not. */
  rewrites?: string[];
  /** What may stay of all that earlier uses wrote, given the snapshot that the last one had. */
  sparing?(from: SnapshotId): Promise<Move['spares']>;
  onWait?(): void;
}

/** Waits until nobody else uses the copy, and brings it to the snapshot. */
export async function takeMountedCopy(snapshots: Snapshots, to: SnapshotId, use: Use): Promise<MountedCopy> {
  mkdirSync(keptFolder(), { recursive: true, mode: 0o700 });
  const home = join(realpathSync.native(keptFolder()), `${storeName(snapshots.root)}-${use.name}`);
  using held = new DisposableStack();
  let release = tryLockFile(lockOf(home));
  if (!release) use.onWait?.();
  while (!(release ??= tryLockFile(lockOf(home)))) await sleep(RETRY_MS, undefined, { signal: use.signal });
  held.defer(release);

  const { rewrites = [] } = use;
  const [folder, marker] = [join(home, 'files'), join(home, 'holds.json')];
  const scan = new WriteScan(home, 'files');
  async function move() {
    const { snapshot: from, boot, folders, spared } = JSON.parse(readFileSync(marker, 'utf8'));
    if (boot !== bootId() || !snapshots.has(from)) return null;
    const written = (await scan.written())?.concat(rewrites, spared);
    if (!written) return null;
    const inodes = new Map<string, number>(folders);
    // A move that is cut short leaves a copy that holds neither snapshot.
    rmSync(marker);
    const spares = await use.sparing?.(from);
    return {
      inodes,
      spared: await moveCopy(snapshots, folder, { ...use, from, to, written, inodes, spares }),
    };
  }
  async function writeAnew() {
    use.signal?.throwIfAborted();
    rmSync(marker, { force: true });
    await removeCopy(home);
    mkdirSync(home, { recursive: true });
    await snapshots.writeOut(to, folder);
    const [written, inodes] = [[...gitTies(snapshots, to), ...rewrites], folderInodes(snapshots, to, folder)];
    return { inodes, spared: await moveCopy(snapshots, folder, { ...use, from: to, to, written, inodes }) };
  }
  const { inodes, spared } = (await move().catch(() => null)) ?? (await writeAnew());
  await scan.mark();
  writeFileSync(marker, JSON.stringify({ snapshot: to, boot: bootId(), folders: [...inodes], spared }));
  if (inodes.size > MANY_FOLDERS) held.defer(() => scan.startAhead());
  const lock = held.move();
  return { folder, [Symbol.dispose]: () => lock.dispose() };
}

/** The files in which writing out has cut the ties to the original's repositories. */
const gitTies = (snapshots: Snapshots, snapshot: SnapshotId) =>
  snapshots
    .repositories(snapshot)
    .flatMap(({ worktree, gitFolder }) => [
      childPath(worktree, '.git'),
      ...['config', 'config.worktree', 'commondir', 'gitdir'].map((name) => childPath(gitFolder, name)),
    ])
    .filter((path) => !isAbsolute(path));

/** Removes the copies that are not in use, and were last used before `beforeMs`. */
export async function removeMountedCopies(beforeMs = Infinity) {
  for (const name of namesIn(keptFolder()).filter((entry) => !entry.endsWith('.lock'))) {
    const home = join(keptFolder(), name);
    const release = (ifPresent(() => statSync(home).mtimeMs) ?? 0) < beforeMs && tryLockFile(lockOf(home));
    if (!release) continue;
    rmSync(join(home, 'holds.json'), { force: true });
    await removeCopy(home).finally(release);
  }
}
