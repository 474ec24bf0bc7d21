import type { Verdict, VerdictState } from '../contract/verdict.ts';

export const noVerdict = (state: 'none' | 'abstained', reason: string): Verdict => ({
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
});

/** One failure fails them all, and a pass needs every one. */
export function overallState(checks: { state: VerdictState }[]): VerdictState {
  if (checks.some(({ state }) => state === 'failed')) return 'failed';
  return checks.every(({ state }) => state === 'passed') ? 'passed' : 'abstained';
}
