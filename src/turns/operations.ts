import type { PathReason } from '../contract/error.ts';
import { gitArrivals } from '../git/arrivals.ts';
import { gitSpans, gitWrites } from '../git/changes.ts';
import type { AuthoredChange } from '../history/diff.ts';
import type { NewOperation } from '../store/operations.ts';
import type { TurnRow } from '../store/turns.ts';
import {
  couldBeExecutor,
  type Evidence,
  unknownDuringExecution,
  unknownDuringVerification,
} from './attribution.ts';
import { isGitUnknown, unknownRepositories, unknownSettings } from './git-attribution.ts';
import type { TurnRecord, TurnView } from './record.ts';
import { FILE_CLOCK_MS } from './tool-call-times.ts';

interface Closing {
  evidence: Evidence;
  /** Paths that the executor has written or mentioned since it ended its turn, and when it did end it. */
  late?: { paths: Set<string>; sinceMs: number };
}

/**
 * Takes a snapshot, and gives all that changed since the turn's last one as an operation, with what in it others
 * seem to have written. Nothing is logged yet.
 */
export async function readOperation(
  turn: TurnView,
  kind: 'work' | 'checks',
  { evidence, late }: Closing,
): Promise<{ operation: NewOperation; uncovered: PathReason[] }> {
  const { snapshots, state } = turn;
  const before = turn.operations.at(-1)?.after ?? state.before;
  const { id: after, uncovered } = await snapshots.snapshot({ limits: state.limits, afterTurn: true });
  // The way here is then logged as an edit, outside the turn.
  if (state.logsOwnChanges && kind === 'work')
    return { operation: { kind, before: after, after }, uncovered };
  const changes = await snapshots.compare(before, after, { countsLines: false });

  const latePaths = new Set(
    changes
      .filter(({ path, changedAtMs }) => late?.paths.has(path) && changedAtMs >= late.sinceMs - FILE_CLOCK_MS)
      .map(({ path }) => path),
  );
  const sinceMs = Date.parse(turn.receipt.started_at);
  const unknown =
    kind === 'work'
      ? unknownDuringExecution(changes, evidence, {
          before: (path) => snapshots.entry(before, path),
          after: (path) => snapshots.entry(after, path),
          sinceMs,
        })
      : unknownDuringVerification(changes, evidence.diedAtMs);
  const ofAuthor = kind === 'work' ? evidence : { ...evidence, windows: null };
  const git = await gitSpans(snapshots, before, after);
  const arrivals = await gitArrivals(snapshots, git);
  if (ofAuthor.windows || ofAuthor.diedAtMs)
    unknown.push(...unknownRepositories(arrivals, ofAuthor, sinceMs, unknown));
  unknown.push(...(await unknownSettings(turn, arrivals, { before, after, kind }, changes, ofAuthor)));
  const worktrees = arrivals.worktrees.filter(
    ({ atMs }) => kind === 'work' && couldBeExecutor(evidence, atMs),
  );
  const operation = {
    kind,
    before,
    after,
    late: [...latePaths],
    others: unknown.filter((path) => !latePaths.has(path)),
    othersGit: kind === 'checks' || isGitUnknown(await gitWrites(snapshots, git), evidence, sinceMs),
  };
  return { operation, uncovered: [...uncovered, ...worktrees.map(({ path, reason }) => ({ path, reason }))] };
}

/** Ends a stretch of the turn by logging it as an operation. Gives the turn's changes so far. */
export async function closeOperation(
  record: TurnRecord,
  kind: 'work' | 'checks',
  closing: Closing,
): Promise<AuthoredChange[]> {
  const { operation, uncovered } = await readOperation(record, kind, closing);
  record.list('uncovered', uncovered);
  return record.addOperation(operation);
}

/** The kind of operation that an unfinished turn is in. */
export const openKind = ({ phase }: TurnRow) => (phase === 'verifying' ? 'checks' : 'work');
