import { JournalReader } from '../../sandbox/write-log/journal.ts';
import { gitFoldersOf } from '../../snapshots/diff.ts';
import { sameEntry } from '../../snapshots/entry.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { isAtOrBelow, snapshotTree, type Version } from '../../snapshots/version.ts';
import type { NewOperation } from '../../store/operations.ts';
import { CarriedFolders } from './carried-folders.ts';
import { repositoriesAmong } from './passing-repositories.ts';
import { type Ends, Replay } from './replay.ts';
import { OTHERS, type Stage } from './stages.ts';
import { Versions } from './versions.ts';
import { operationOf } from './writers.ts';

export interface Stretch {
  before: SnapshotId;
  after: SnapshotId;
  /** The file that has the writes between the two. */
  journal: string;
  /** Another tree in which to look for the bytes that the journal did not copy. */
  earlier?: SnapshotId;
  diedAtMs?: number;
  /** `after` has only the journal's paths read anew. */
  isPartial?: boolean;
}

/**
 * The way from one snapshot to the next as a chain of operations, each of one author. What no logged writer did is
 * an `edit`. There is none if nothing changed. `isComplete` is false if the journal lacks some writes.
 */
export async function observedOperations(
  snapshots: Snapshots,
  { before, after, journal, earlier = before, diedAtMs, isPartial }: Stretch,
): Promise<{ operations: NewOperation[]; isComplete: boolean }> {
  using reader = new JournalReader(journal);
  const changes = await snapshots.diff(before, after);
  const versions = new Versions(snapshots, [before, after, earlier], changes, reader);
  const roots = snapshots.roots(after);
  const hidden = new Set([before, after].flatMap((id) => snapshots.uncovered(id).map(([path]) => path)));
  const isHidden = (path: string) =>
    hidden.has('') || Array.from(path.matchAll(/\//g)).some(({ index }) => hidden.has(path.slice(0, index)));
  async function replay(carried: CarriedFolders) {
    let changed: string[] | undefined;
    const ends: Ends = {
      before: carried.hollow(snapshotTree(snapshots, before)),
      after: carried.hollow(snapshotTree(snapshots, after)),
      get changed() {
        return (changed ??= changes.map(({ path }) => path).filter((path) => !carried.isInWhole(path)));
      },
      roots,
      covers: (path) =>
        (!path.startsWith('/') || roots.some((root) => root && isAtOrBelow(root, path))) &&
        (hidden.size === 0 || !path || !isHidden(path)),
      diedAtMs,
    };
    const run = new Replay(ends, versions);
    const isComplete = await run.run(carried.spellOut(reader.records()));
    const steps = await withoutIdleStages(snapshots, before, run.stages.all, versions);
    // Only the last step ends in a snapshot that exists already, and so needs no entry for each path.
    if (carried.isSpoiled || (carried.hasWhole && steps.length > 1))
      return replay(new CarriedFolders(snapshots, [before, earlier]));
    return { steps, isComplete };
  }

  const { steps, isComplete } = await replay(
    new CarriedFolders(snapshots, [before, earlier], isPartial ? undefined : after),
  );
  const repositories = [...snapshots.repositories(after), ...snapshots.repositories(before)];
  const operations: NewOperation[] = [];
  for (const [index, { author, entries, contested }] of steps.entries()) {
    const start = operations.at(-1)?.after ?? before;
    if (index < steps.length - 1) repositories.push(...(await repositoriesAmong(snapshots, entries)));
    const end =
      index === steps.length - 1 ? after : await snapshots.withEntries(start, entries, repositories);
    operations.push({
      ...(author === OTHERS
        ? { kind: 'edit', othersGit: true, others: [...gitFoldersOf(repositories)] }
        : operationOf(author)),
      before: start,
      after: end,
      contested: contested.length > 0 ? contested : undefined,
      only: isPartial ? [...entries.keys()] : undefined,
    });
  }
  return { operations, isComplete };
}

/** Each stage's real changes. Neighbours of one author become one. */
async function withoutIdleStages(
  snapshots: Snapshots,
  base: SnapshotId,
  stages: Stage[],
  versions: Versions,
) {
  const steps: { author: number; entries: Map<string, Version>; contested: string[] }[] = [];
  const current = (path: string) => {
    const step = steps.findLast(({ entries }) => entries.has(path));
    return step ? (step.entries.get(path) as Version) : snapshots.entry(base, path);
  };
  const contested = new Set<string>();
  for (const stage of stages) {
    for (const path of stage.contested) contested.add(path);
    for (const [path, seen] of stage.values) {
      // A state whose bytes were not kept is passed over, so its change goes with the path's next one.
      if (!versions.has(path, seen)) continue;
      const version = await versions.toVersion(path, seen);
      if (sameEntry(current(path), version)) continue;
      if (steps.at(-1)?.author !== stage.author)
        steps.push({ author: stage.author, entries: new Map(), contested: [] });
      steps.at(-1)!.entries.set(path, version);
      if (stage.author !== OTHERS && contested.delete(path)) steps.at(-1)!.contested.push(path);
    }
  }
  return steps;
}
