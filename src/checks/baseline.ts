import type { CheckResult, Verdict } from '../contract/verdict.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import type { ChosenChecks } from './pin.ts';
import { isCache } from './tampering/paths.ts';

/** How each check stood on the untouched tree, in the order of the pinned commands. */
export type Baseline = Pick<CheckResult, 'state' | 'failing'>[];

export interface EarlierVerdict {
  snapshot: SnapshotId;
  verdict: Verdict;
  /** Its checks were the project's own, and not named by the user. */
  detected: boolean;
  /** It is of a turn in the same conversation, which has not been undone. */
  isOwn?: boolean;
}

/** Going back and forth by undo seldom reaches further. */
const MOST_COMPARED = 3;

/** An earlier run of the same commands on the same files. Caches and git's state do not count. */
export async function reusableBaseline(
  snapshots: Snapshots,
  before: SnapshotId,
  checks: ChosenChecks,
  earlier: EarlierVerdict[],
): Promise<Baseline | null> {
  const candidates = earlier.filter(
    ({ verdict }) =>
      verdict.folder === checks.folder &&
      verdict.checks.length === checks.list.length &&
      verdict.checks.every(({ command, state }, index) => {
        return command === checks.list[index]!.label && state !== 'abstained';
      }),
  );
  for (const { snapshot, verdict } of candidates.slice(0, MOST_COMPARED)) {
    // The earlier snapshot may have expired.
    const changes = await snapshots.diff(snapshot, before).catch(() => null);
    if (changes?.every(({ path, git }) => git || isCache(path))) return verdict.checks;
  }
  return null;
}

const failedFolders = ({ checks, folder: common }: Verdict) =>
  checks.flatMap(({ state, folder }) => (state === 'failed' ? (folder ?? common!) : []));

/** Where the conversation's checks last failed. A change elsewhere does not show that this is mended. */
export function ownFailure(earlier: EarlierVerdict[]) {
  const last = earlier.find(({ isOwn, detected }) => isOwn && detected);
  return last ? failedFolders(last.verdict) : [];
}

/** Where the checks failed when they last ran on these files, ignored ones aside. null if they did not. */
export async function knownFailure(snapshots: Snapshots, tree: SnapshotId, earlier: EarlierVerdict[]) {
  if (!earlier.some(({ verdict }) => verdict.state === 'failed')) return null;
  for (const { snapshot, verdict } of earlier.filter(({ detected }) => detected)) {
    const changes = await snapshots.compare(snapshot, tree, { countsLines: false }).catch(() => null);
    if (!changes?.every(({ path, ignored }) => ignored || isCache(path))) continue;
    return verdict.state === 'failed' ? failedFolders(verdict) : null;
  }
  return null;
}

/** An empty list says that every failure is an old one, so it is given only where that is known. */
export function newlyFailing(now: Baseline, before: Baseline): string[] | null {
  const byCheck = now.map(({ state, failing }, index) => {
    if (state !== 'failed') return [];
    const old = before[index]!.state === 'passed' ? [] : before[index]!.failing;
    return failing && old && [...new Set(failing).difference(new Set(old))];
  });
  const names = byCheck.flatMap((failing) => failing ?? []);
  return names.length === 0 && byCheck.includes(null) ? null : names;
}
