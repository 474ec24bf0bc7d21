import { GitReader } from '../git/reader.ts';
import { sameEntry, type SnapshotId } from '../snapshots/entry.ts';
import { diskPath, parentPath } from '../snapshots/names.ts';
import { isDamage } from '../snapshots/objects/objects.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { snapshotTree, type Step, type Version } from '../snapshots/version.ts';
import { findWriters } from './disk/open-files.ts';

/** Which of a journal's steps are still to be taken, and which no longer can be. */
export async function remainingSteps(snapshots: Snapshots, saved: SnapshotId, steps: Step[]) {
  const paths = steps.map(({ path }) => path);
  const now = await snapshots.snapshotPaths(saved, paths).catch((error) => {
    // A store that has lost the snapshot must not shut every later turn out.
    if (isDamage(error)) return null;
    throw error;
  });
  if (now === null) return { remaining: [], blocked: steps };

  const files = paths.filter((path) => snapshots.entry(now, path)?.type === 'file');
  const writers = findWriters(new Map(files.map((path) => [path, diskPath(snapshots.root, path)])));
  const remaining: Step[] = [];
  const blocked: Step[] = [];
  for (const step of steps) {
    const found = snapshots.entry(now, step.path);
    if (step.whole) {
      // Whatever has been done in the folder since goes along with it.
      const isHere = found?.type === 'folder' && found.ino === (step.from ?? step.to)!.ino;
      if (step.from ? isHere : !isHere) (found && !step.from ? blocked : remaining).push(step);
      continue;
    }
    const holds = async (version: Version) =>
      sameEntry(found, version) || (await isRefreshedIndex(snapshots, now, step, version));
    if (found?.type !== 'folder' && (await holds(step.to))) continue;
    const folders = [step.from, step.to].filter((version) => version?.type === 'folder').length;
    const halfway = found ? found.type === 'folder' && folders > 0 : folders === 1;
    if ((halfway || (await holds(step.from))) && !writers.has(step.path))
      remaining.push({ ...step, from: found });
    else blocked.push(step);
  }
  const blockedUnits = new Set(blocked.map(({ unit }) => unit));
  const { free = [], held = [] } = Object.groupBy(remaining, ({ unit }) =>
    unit && blockedUnits.has(unit) ? 'held' : 'free',
  );
  return { remaining: free, blocked: [...blocked, ...held] };
}

/** `git status` rewrites the index without changing what is staged. */
async function isRefreshedIndex(
  snapshots: Snapshots,
  now: SnapshotId,
  { path, git, unit }: Step,
  version: Version,
) {
  if (!git || !unit || !path.endsWith('/index') || !version) return false;
  const disk = snapshotTree(snapshots, now);
  const other = { ...disk, entry: (asked: string) => (asked === path ? version : disk.entry(asked)) };
  return new GitReader(snapshots, disk, unit).stagesSameAs(
    new GitReader(snapshots, other, unit),
    parentPath(path),
  );
}
