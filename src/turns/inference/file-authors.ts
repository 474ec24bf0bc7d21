import { posix } from 'node:path';
import { entryChange } from '../../history/changes.ts';
import { findRenames } from '../../history/renames.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import type { Entry } from '../../snapshots/entry.ts';
import type { DiskChange, Snapshots } from '../../snapshots/snapshots.ts';
import { bytesOf } from '../../snapshots/version.ts';
import type { NewOperation } from '../../store/operations.ts';
import { FILE_CLOCK_MS, type ToolWindow, wasRunning } from './tool-call-times.ts';

/** What is known of who could have written. The disk itself does not say. */
export interface Evidence {
  mentioned: Set<string>;
  /** null for an executor that reports no tool calls: then all that changed while it ran is its own. */
  windows: ToolWindow[] | null;
  /** When the turn began. */
  sinceMs: number;
  /** Nothing of the executor's was alive after this time. */
  diedAtMs?: number;
}

/** Whether something that changed at this time, and was not mentioned, can be the executor's doing. */
export const couldBeExecutor = ({ windows, diedAtMs = Infinity }: Evidence, atMs: number) =>
  atMs <= diedAtMs && (windows === null || wasRunning(windows, atMs));

/** The workspace at either end of a span. */
interface Trees {
  before(path: string): Entry | null;
  after(path: string): Entry | null;
}

/** The paths that changed while the executor had the turn, but not by its hand. */
export function unknownDuringExecution(changes: DiskChange[], evidence: Evidence, trees: Trees): string[] {
  const { mentioned, windows, diedAtMs = Infinity } = evidence;
  if (windows === null && diedAtMs === Infinity) return [];
  const writesByFolder = Map.groupBy(
    changes.filter(({ kind }) => kind !== 'deleted'),
    ({ path }) => ancestors(path).find(trees.before) ?? '.',
  );

  // A deletion has only its folder's time. Where something later moved that, the deletion may be older.
  const mayBeOlder = ({ path, changedAtMs }: DiskChange) =>
    changedAtMs > diedAtMs ||
    writesByFolder
      .get(ancestors(path).find(trees.after) ?? '.')
      ?.some(
        ({ kind, changedAtMs: at }) =>
          at >= changedAtMs - FILE_CLOCK_MS && (kind === 'added' || at <= changedAtMs + FILE_CLOCK_MS),
      );
  const couldHaveDeleted = (change: DiskChange) =>
    (windows === null || windows.some(({ from, blind }) => blind && from <= change.changedAtMs)) &&
    mayBeOlder(change);

  // A file that came with a renamed folder has its old time.
  const wasMoved = ({ kind, changedAtMs }: DiskChange) =>
    kind !== 'deleted' && changedAtMs < evidence.sinceMs - FILE_CLOCK_MS;

  const isExecutors = (change: DiskChange) => {
    if (diedAtMs < Infinity && wasMoved(change)) return false;
    const named = [change.path, ...ancestors(change.path).slice(0, -1)].some((path) => mentioned.has(path));
    if (couldBeExecutor(evidence, change.changedAtMs)) return true;
    return change.kind === 'deleted'
      ? named || couldHaveDeleted(change)
      : named && change.changedAtMs <= diedAtMs;
  };
  const { own = [], others = [] } = Object.groupBy(changes, (change) =>
    isExecutors(change) ? 'own' : 'others',
  );
  if (others.length === 0) return [];

  // Who moved it shows in the time of that folder, or of the one that it left.
  const takenAway = new Set(
    own
      .filter(({ kind, changedAtMs }) => kind === 'deleted' && couldBeExecutor(evidence, changedAtMs))
      .map(({ path }) => identity(trees.before(path))),
  );
  const renamedByExecutor = (path: string) => {
    const folder = trees.after(path);
    return (
      !!folder &&
      folder.ino !== trees.before(path)?.ino &&
      folder.ctimeMs > folder.mtimeMs &&
      couldBeExecutor(evidence, folder.ctimeMs)
    );
  };
  const movedByExecutor = (change: DiskChange) =>
    wasMoved(change) &&
    (takenAway.has(identity(trees.after(change.path))) ||
      ancestors(change.path).slice(0, -1).some(renamedByExecutor));
  return others.filter((change) => !movedByExecutor(change)).map(({ path }) => path);
}

const identity = (entry: Entry | null) => `${entry?.ino} ${entry?.ctimeMs}`;

/** Only a new ignored file is taken for the checks'. The user goes on working while they run. */
export const unknownDuringVerification = (changes: DiskChange[], diedAtMs = Infinity) =>
  changes
    .filter(
      ({ path, kind, ignored, changedAtMs }) =>
        kind !== 'added' || !ignored || isSecretFile(path) || changedAtMs > diedAtMs,
    )
    .map(({ path }) => path);

/** Whether a change while the checks ran is of a kind that they do not make, so that they judged another tree. */
export const outdatesVerdict = ({ path, kind, ignored }: DiskChange) =>
  kind !== 'added' && (!ignored || isSecretFile(path));

/** A rename is someone else's if either end is. Undoing only its arrival would lose the file under both names. */
export async function withWholeRenames(
  snapshots: Snapshots,
  stretch: Pick<NewOperation, 'before' | 'after'>,
  changes: DiskChange[],
  others: Set<string>,
) {
  const ends = changes.filter(({ kind }) => kind !== 'modified').map(({ path }) => path);
  if (new Set(ends.map((path) => others.has(path))).size < 2) return others;
  const renames = await findRenames(
    ends.map((path) => entryChange(snapshots, stretch, path)),
    (file) => bytesOf(snapshots, file).catch(() => null),
  );
  return others.union(
    new Set(renames.flatMap(({ from, to }) => (others.has(from) || others.has(to) ? [from, to] : []))),
  );
}

/** Nearest first, ending with `.`. */
function ancestors(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === '.' ? [folder] : [folder, ...ancestors(folder)];
}
