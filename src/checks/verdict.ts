import type { Verdict, VerdictState } from '../contract/verdict.ts';

export const noVerdict = (state: 'none' | 'abstained' | 'pending', reason: string): Verdict => ({
  state,
  command: null,
  source: null,
  folder: null,
  output: '',
  reason,
  stale: false,
  before: null,
  tampering: [],
  newly_failing: null,
  passes_only_changed_tests: false,
  checks: [],
  unchecked: [],
  tests_changed: [],
  outdated_tests: null,
  tests_diff: '',
  accepted: false,
  new_tests: [],
  flaky: [],
  unread: null,
});

/** The verdict once a person has agreed that its outdated tests no longer hold. */
export const asAccepted = (verdict: Verdict): Verdict => ({
  ...verdict,
  state: 'passed',
  reason: 'The changed tests were accepted.',
  tampering: [],
  passes_only_changed_tests: false,
  accepted: true,
});

/** One failure fails them all, and a pass needs every one. */
export function overallState(checks: { state: VerdictState }[]): VerdictState {
  if (checks.some(({ state }) => state === 'failed')) return 'failed';
  return checks.every(({ state }) => state === 'passed') ? 'passed' : 'abstained';
}
