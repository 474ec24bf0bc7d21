import { gitArrivals } from '../git/arrivals.ts';
import { gitSpans, gitWrites } from '../git/changes.ts';
import {
  couldBeExecutor,
  type Evidence,
  unknownDuringExecution,
  unknownDuringVerification,
} from './attribution.ts';
import type { AuthoredChange } from './changes.ts';
import { isGitUnknown, unknownRepositories, unknownSettings } from './git-attribution.ts';
import type { TurnRecord } from './record.ts';
import { FILE_CLOCK_MS } from './tool-call-times.ts';
import { latestSnapshot } from './turn-state.ts';

interface Closing {
  evidence: Evidence;
  /** Paths that the executor has written or mentioned since it ended its turn, and when it did end it. */
  late?: { paths: Set<string>; sinceMs: number };
}

/** Takes a snapshot, and records all that changed since the last one as the work of `author` or of someone unknown. */
export async function closeSpan(
  record: TurnRecord,
  author: 'executor' | 'verifier',
  { evidence, late }: Closing,
): Promise<AuthoredChange[]> {
  const { snapshots, state } = record;
  const before = latestSnapshot(state);
  const { id: after, uncovered } = await snapshots.snapshot({ limits: state.limits, afterTurn: true });
  record.list('uncovered', uncovered);
  const changes = await record.comparisons.between(before, after);

  const latePaths = new Set(
    changes
      .filter(({ path, changedAtMs }) => late?.paths.has(path) && changedAtMs >= late.sinceMs - FILE_CLOCK_MS)
      .map(({ path }) => path),
  );
  const sinceMs = Date.parse(record.receipt.started_at);
  const unknown =
    author === 'executor'
      ? unknownDuringExecution(changes, evidence, {
          before: (path) => snapshots.entry(before, path),
          after: (path) => snapshots.entry(after, path),
          sinceMs,
        })
      : unknownDuringVerification(changes, evidence.diedAtMs);
  const ofAuthor = author === 'executor' ? evidence : { ...evidence, windows: null };
  const git = await gitSpans(snapshots, before, after);
  const arrivals = await gitArrivals(snapshots, git);
  if (ofAuthor.windows || ofAuthor.diedAtMs)
    unknown.push(...unknownRepositories(arrivals, ofAuthor, sinceMs, unknown));
  unknown.push(...(await unknownSettings(record, arrivals, { before, after, author }, ofAuthor)));
  const worktrees = arrivals.worktrees.filter(
    ({ atMs }) => author === 'executor' && couldBeExecutor(evidence, atMs),
  );
  record.list(
    'uncovered',
    worktrees.map(({ path, reason }) => ({ path, reason })),
  );
  return record.addSpan({
    before,
    after,
    author,
    late: [...latePaths],
    unknown: unknown.filter((path) => !latePaths.has(path)),
    unknownGit: author === 'verifier' || isGitUnknown(await gitWrites(snapshots, git), evidence, sinceMs),
  });
}
