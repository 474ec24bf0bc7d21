import type { Verdict } from '../contract/verdict.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import type { ChosenChecks } from './pin.ts';
import { type CheckRun, joinReasons } from './run-checks.ts';
import { overallState } from './verdict.ts';

/** The state of all runs together. It is `passed` only if some check could show each package whose code changed. */
export function judgeCoverage(
  { touched }: ChosenChecks,
  runs: CheckRun[],
): Pick<Verdict, 'state' | 'reason' | 'unchecked'> {
  // A package in which no test is found is one without checks, and says nothing of the others.
  const isEmpty = ({ folder }: CheckRun) =>
    runs.every((run) => run.folder !== folder || run.lacks === 'tests');
  const telling = runs.every(isEmpty) ? runs : runs.filter((run) => !isEmpty(run));
  const anyTells = (indexes: number[]) => indexes.some((index) => telling.includes(runs[index]!));
  const unchecked = touched.filter(({ own }) => !anyTells(own));
  const unseen = unchecked.filter(({ hasCode, dependents }) => hasCode && !anyTells(dependents));
  const paths = (packages: typeof touched) => packages.map(({ path }) => path);
  const state = overallState(telling);
  const gap =
    unseen.length > 0 && sentence`No check covers the code that changed in ${paths(unseen).join(', ')}.`;
  return {
    state: state === 'passed' && gap ? 'abstained' : state,
    reason: joinSentences(joinReasons(telling), gap) || null,
    unchecked: paths(unchecked),
  };
}
