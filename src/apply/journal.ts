import { rmSync } from 'node:fs';
import { sameEntry } from '../snapshots/entry.ts';
import { childPath, diskPath, parentPath, readNames } from '../snapshots/names.ts';
import { isDamage } from '../snapshots/objects/objects.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { refuseLinks } from './disk/checks.ts';
import { closeJournal, type Journal, openJournal, readJournal } from '../history/ledger.ts';
import { findWriters } from './disk/open-files.ts';
import type { Step } from '../snapshots/version.ts';
import { takeSteps, temporaryPrefix } from './disk/write-steps.ts';

/** Takes the journal's steps so that a kill at any point can be made good. Gives the failures by path. */
export async function carryOut(snapshots: Snapshots, journal: Journal): Promise<Map<string, string>> {
  if (journal.steps.length > 0) openJournal(snapshots.root, journal);
  const { failures, unrecorded } = await takeSteps(snapshots, journal.operation, journal.steps, (failed) =>
    closeJournal(snapshots.root, journal, pathsAndUnits(failed)),
  );
  // The steps are taken, so the result stands. The next start closes the journal.
  if (unrecorded && journal.steps.length === 0) throw unrecorded;
  return failures;
}

/** Completes an undo or redo whose process died. A path that someone has changed since is left to them. */
export async function finishInterruptedUndo(snapshots: Snapshots): Promise<void> {
  const journal = readJournal(snapshots.root);
  if (!journal) return;
  removeTemporaries(snapshots.root, journal);
  const { remaining, blocked } = await remainingSteps(snapshots, journal);
  const { unrecorded } = await takeSteps(snapshots, journal.operation, remaining, (failed) =>
    closeJournal(snapshots.root, journal, pathsAndUnits([...blocked, ...failed])),
  );
  if (unrecorded) throw unrecorded;
}

const pathsAndUnits = (steps: Step[]) =>
  new Set(steps.flatMap(({ path, unit }) => (unit ? [path, unit] : path)));

async function remainingSteps(snapshots: Snapshots, { saved, steps }: Journal) {
  const paths = steps.map(({ path }) => path);
  const now = await snapshots.snapshotPaths(saved, paths).catch((error) => {
    // A store that has lost the snapshot must not shut every later turn out.
    if (isDamage(error)) return null;
    throw error;
  });
  if (now === null) return { remaining: [], blocked: steps };

  const writers = findWriters(new Map(paths.map((path) => [path, diskPath(snapshots.root, path)])));
  const remaining: Step[] = [];
  const blocked: Step[] = [];
  for (const step of steps) {
    const found = snapshots.entry(now, step.path);
    if (sameEntry(found, step.to) && found?.type !== 'folder') continue;
    const folders = [step.from, step.to].filter((version) => version?.type === 'folder').length;
    const halfway = found ? found.type === 'folder' && folders > 0 : folders === 1;
    if ((halfway || sameEntry(found, step.from)) && !writers.has(step.path))
      remaining.push({ ...step, from: found });
    else blocked.push(step);
  }
  const blockedUnits = pathsAndUnits(blocked);
  return { remaining: remaining.filter(({ unit }) => !unit || !blockedUnits.has(unit)), blocked };
}

function removeTemporaries(root: string, { operation, steps }: Journal) {
  for (const folder of new Set(steps.map(({ path }) => parentPath(path)))) {
    try {
      refuseLinks(root, folder);
      for (const name of readNames(diskPath(root, folder)))
        if (name.startsWith(temporaryPrefix(operation))) rmSync(diskPath(root, childPath(folder, name)));
    } catch {
      // The folder was not made yet, or is gone.
    }
  }
}
