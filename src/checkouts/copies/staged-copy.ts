// A copy is written where nobody looks, and then renamed into place, so no kill leaves half of one there. Writing
// a large tree takes seconds, so a spare is kept, which need only be moved to the snapshot that is wanted.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { SnapshotLimits } from '../../contract/config.ts';
import { tryLockFile } from '../../platform/file-lock.ts';
import { ifPresent, namesIn } from '../../platform/real-path.ts';
import { type Entry, sameEntry, sameStamp } from '../../snapshots/entry.ts';
import { DAY_MS } from '../../snapshots/gc/usage.ts';
import { childPath } from '../../snapshots/names.ts';
import { untilSettled } from '../../snapshots/scan/timestamps.ts';
import {
  forgetSnapshots,
  openSnapshots,
  type SnapshotId,
  type Snapshots,
} from '../../snapshots/snapshots.ts';
import { findByName } from '../../snapshots/trees.ts';
import { detachRepositories } from '../../snapshots/write-out/own-git.ts';
import type { Checkout } from '../../store/checkouts.ts';
import { cacheIn, copySnapshots, amongCopies } from '../task-paths.ts';
import { canClone, cloneFolder } from './clone.ts';
import { moveCopy } from './move-copy.ts';
import { copyOuterRepository } from './outer-repository.ts';
import { removeCopy } from './scratch.ts';

export const SPARE_MS = 7 * DAY_MS;
const MAX_SPARES = 4;
/** A smaller tree is written in a moment. */
const FEWEST_ENTRIES = 2000;

/** Reading so many paths again is quicker than a scan. */
const FEW_PATHS = 1000;

type Origin = Pick<Checkout, 'workspace' | 'store'>;
/** The snapshot that a copy was brought to, and its own snapshot right after that. */
type Holds = Record<'written' | 'seen', SnapshotId>;

const sparesFolder = () => amongCopies('spare-copies');
const holdsFile = (holder: string) => join(cacheIn(holder), 'holds');
const lockOf = (holder: string) => `${holder}.lock`;
const newHolder = ({ store }: Origin) => join(sparesFolder(), `${store}-${randomBytes(6).toString('hex')}`);

export const sparesOf = (origin?: Origin) =>
  namesIn(sparesFolder())
    .filter((name) => !name.includes('.') && (!origin || name.startsWith(`${origin.store}-`)))
    .map((name) => join(sparesFolder(), name));

/** A copy gets a git folder of its own in place of one that lies outside, and a move knows nothing of that. */
const canBeMoved = (snapshots: Snapshots, snapshot: SnapshotId) =>
  snapshots.repositories(snapshot).every(({ commonFolder }) => !isAbsolute(commonFolder));

export function isWorthASpare(snapshots: Snapshots, snapshot: SnapshotId) {
  const top = snapshots.entry(snapshot, '');
  return top?.type === 'folder' && top.entries >= FEWEST_ENTRIES && canBeMoved(snapshots, snapshot);
}

export interface StagedCopy extends AsyncDisposable {
  holder: string;
  snapshots: Snapshots;
  /** The copy's own snapshot. */
  seen: SnapshotId;
  /** Renames its holder. A copy that is not placed stays as a spare, if it is worth one. */
  place(holder: string): void;
}

interface Staging {
  limits: Partial<SnapshotLimits>;
  /** The way from the holder to the files. */
  inHolder: string;
  /** No spare is used for it. */
  fresh?: boolean;
}

/** One clone at a time, so that all are made from the same spare. */
let cloning: Promise<unknown> = Promise.resolve();

/** Gives a snapshot a new holder. Where files can be cloned, the spare stays, and the copy is a clone of it. */
export async function stageCopy(origin: Origin, snapshot: SnapshotId, staging: Staging): Promise<StagedCopy> {
  const clones =
    !staging.fresh &&
    canBeMoved(openSnapshots(origin.workspace, origin.store), snapshot) &&
    (await canClone());
  if (!clones) return fillHolder(origin, snapshot, staging);
  const cloned = cloning.then(async () => {
    await using spare = await fillHolder(origin, snapshot, staging);
    return await fillHolder(origin, snapshot, { ...staging, fresh: true }, spare.snapshots.root);
  });
  cloning = cloned.catch(() => {});
  return cloned;
}

async function fillHolder(
  origin: Origin,
  snapshot: SnapshotId,
  { limits, inHolder, fresh }: Staging,
  cloneOf?: string,
): Promise<StagedCopy> {
  mkdirSync(sparesFolder(), { recursive: true, mode: 0o700 });
  const { holder, release } = takeHolder([...(fresh ? [] : sparesOf(origin)), newHolder(origin)]);
  const snapshots = copySnapshots(origin, holder, inHolder);
  const read = async (writtenFrom?: SnapshotId) =>
    (await snapshots.snapshot({ limits, afterTurn: true, writtenFrom })).id;
  let stays = false;
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(async () => {
    if (!stays) await removeCopy(holder);
    forgetSnapshots(snapshots);
    release();
  });

  /** Gives the copy's own snapshot afterwards, or null if it cannot be moved. */
  async function move() {
    const { written, seen } = JSON.parse(readFileSync(holdsFile(holder), 'utf8')) as Holds;
    // A move that is cut short leaves a copy that holds neither snapshot.
    rmSync(holdsFile(holder));
    if (![written, seen].every((id) => snapshots.has(id)) || !canBeMoved(snapshots, snapshot)) return null;
    const now = await read();
    const touched = [...restamped(snapshots, '', snapshots.entry(seen, ''), snapshots.entry(now, ''))];
    // Read as they are asked for, since a move visits few folders.
    const inodes = Object.assign(new Map<string, number>(), {
      get: (path: string) => snapshots.entry(seen, path)?.ino,
    });
    await moveCopy(snapshots, snapshots.root, { from: written, to: snapshot, written: touched, inodes });
    detachRepositories(snapshots.repositories(snapshot), snapshots.root);
    const changed = (await snapshots.diff(written, snapshot)).map(({ path }) => path);
    const isSmall =
      touched.length === 0 &&
      changed.length <= FEW_PATHS &&
      isDeepStrictEqual(snapshots.repositories(now), snapshots.repositories(snapshot));
    return isSmall ? snapshots.snapshotPaths(now, changed) : read();
  }

  using _ = await snapshots.hold();
  const moved = existsSync(snapshots.root) && (await move().catch(() => null));
  if (!moved) {
    await removeCopy(holder);
    mkdirSync(cacheIn(holder), { recursive: true, mode: 0o700 });
    await (cloneOf ? cloneFolder(cloneOf, snapshots.root) : snapshots.writeOut(snapshot, snapshots.root));
    await copyOuterRepository(snapshots, snapshot, { holder, workspace: origin.workspace });
    if (isWorthASpare(snapshots, snapshot)) await untilSettled();
  }
  const seen = moved || (await read(snapshot));
  stays = isWorthASpare(snapshots, snapshot);
  if (stays) {
    snapshots.keepUntil([snapshot, seen], Date.now() + SPARE_MS);
    writeFileSync(holdsFile(holder), JSON.stringify({ written: snapshot, seen } satisfies Holds));
  }
  const staged = cleanUp.move();
  return {
    holder,
    snapshots,
    seen,
    place(target) {
      // A holder whose files were deleted by hand gets only those, and keeps whatever else lies in it.
      const [from, to] = existsSync(target) ? [snapshots.root, join(target, inHolder)] : [holder, target];
      mkdirSync(join(to, '..'), { recursive: true, mode: 0o700 });
      renameSync(from, to);
      if (from !== holder) stays = false;
      // A worktree inside the workspace is known to its repository by its full path.
      detachRepositories(snapshots.repositories(seen), join(target, inHolder));
    },
    [Symbol.asyncDispose]: () => staged.disposeAsync(),
  };
}

/** The first that nobody else is using. */
function takeHolder(holders: string[]) {
  return holders.values().map(tryTake).find(Boolean)!;
}

function tryTake(holder: string) {
  const unlock = tryLockFile(lockOf(holder));
  if (!unlock) return undefined;
  const release = () => {
    unlock();
    if (!existsSync(holder)) rmSync(lockOf(holder), { force: true });
  };
  return { holder, release };
}

/** Every path whose entry is not the very one that it was. An equal file may since have become a link to another. */
function* restamped(
  snapshots: Snapshots,
  path: string,
  before: Entry | null | undefined,
  after: Entry | null | undefined,
): Generator<string> {
  if (!before || !after || !sameStamp(before, after) || !sameEntry(before, after)) yield path;
  if (before?.type !== 'folder' || after?.type !== 'folder' || before.hash === after.hash) return;
  const [old, current] = [snapshots.children(before), snapshots.children(after)];
  for (const name of new Set([...old, ...current].map((entry) => entry.name)))
    yield* restamped(snapshots, childPath(path, name), findByName(old, name), findByName(current, name));
}

/** Makes a holder in which nobody works any more a spare, if one is wanted. Says whether it did. */
export function keepAsSpare(origin: Origin, holder: string) {
  if (!existsSync(holdsFile(holder)) || sparesOf(origin).length >= MAX_SPARES) return false;
  renameSync(holder, newHolder(origin));
  return true;
}

/** Removes the spares that are not in use: those from before `beforeMs`, and what a kill has left half written. */
export async function removeSpares(beforeMs: number) {
  for (const holder of sparesOf()) {
    if ((ifPresent(() => statSync(holdsFile(holder)).mtimeMs) ?? 0) >= beforeMs) continue;
    const taken = tryTake(holder);
    if (!taken) continue;
    rmSync(holdsFile(holder), { force: true });
    await removeCopy(holder).finally(taken.release);
  }
}
