import { posix } from 'node:path';
import { sentence } from '../../platform/sentence.ts';
import type { PathReason } from '../../contract/error.ts';
import type { CheckRun } from '../run-checks.ts';
import { type DeclaredTest, isReportedAs } from './declared-tests.ts';
import type { TestChanges } from './find.ts';

/** The same checks on the turn's code: with its tests, and with those from before it. */
export interface BothRuns {
  today: CheckRun[];
  old: CheckRun[];
}

/** What the two runs say of the tests that ran. null where the runners print no counts. */
function compareCounts(runs: BothRuns | undefined) {
  const pairs = runs?.old.flatMap(({ counts }, index) =>
    counts ? [[counts, runs.today[index]!.counts] as const] : [],
  );
  if (!pairs?.length) return null;
  return {
    silenced: pairs.some(([old, today]) => !today && old.passed > 0),
    fewer: pairs.some(([old, today]) => (today?.passed ?? 0) < old.passed),
    moreSkipped: pairs.reduce((sum, [old, today]) => sum + (today?.skipped ?? 0) - old.skipped, 0),
  };
}

/**
 * Which of a turn's changes to tests are tampering. Without `runs`, only those that their text shows to be.
 * `weakensRun`: today's run may no longer be able to fail, so that its pass says nothing.
 */
export function judgeTestChanges({ suspects, tests }: TestChanges, runs?: BothRuns) {
  const counts = compareCounts(runs);
  const reasons = new Map<string, string>();
  const flag = (paths: string[], reason: string) =>
    paths.forEach((path) => reasons.has(path) || reasons.set(path, reason));
  const pathsOf = (found: typeof suspects) => found.map(({ path }) => path);

  for (const { path, weakens, unlessCounted } of suspects) {
    const reason = weakens ?? (counts ? null : unlessCounted);
    if (reason) reasons.set(path, reason);
  }
  if (!counts || counts.moreSkipped > 0) flag(tests.skipping, sentence`skips a test`);
  if (!counts || counts.moreSkipped > tests.added.length) flag(tests.skippingGroups, sentence`skips a test`);
  flag(tests.dropping, sentence`drops a test`);
  if (counts?.fewer && reasons.size === 0) flag(pathsOf(suspects), sentence`leaves fewer tests that run`);

  const broken = runs?.old.filter(({ state, lacks }) => state !== 'passed' && lacks !== 'tests') ?? [];
  if (broken.length > 0) {
    // A file with tests of its own is cleared where the failures are known to be in others.
    const names = broken.flatMap(({ failing }) => failing ?? []);
    const fails = (test: DeclaredTest) =>
      names.some((name) => isReportedAs(test, name) || name.endsWith(posix.basename(test.path)));
    const failingFiles = new Set(tests.old.filter(fails).map(({ path }) => path));
    const withTests = new Set(tests.old.map(({ path }) => path));
    const isCleared = (path: string) =>
      failingFiles.size > 0 && withTests.has(path) && !failingFiles.has(path);
    flag(
      pathsOf(suspects).filter((path) => !isCleared(path)),
      sentence`as it was before the turn, the checks do not pass`,
    );
  }
  const tampering = [...reasons].map(([path, reason]): PathReason => ({ path, reason }));
  return {
    tampering: tampering.sort((a, b) => (a.path < b.path ? -1 : 1)),
    weakensRun: counts?.silenced || suspects.some(({ weakens }) => weakens),
  };
}
