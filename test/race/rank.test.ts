import { expect, test } from 'vitest';
import { lineTotals } from '../../src/client/line-totals.ts';
import { noVerdict } from '../../src/checks/verdict.ts';
import { rankAttempts } from '../../src/tasks/race/rank.ts';

const attempt = (turn_id, state, { lines = 1, stopped_reason = 'end_turn', ...verdict } = {}) => ({
  turn_id,
  stopped_reason,
  verdict: { ...noVerdict('none', ''), state, ...verdict },
  changes: [
    ...(lines ? [{ by: 'executor', ignored: false, added: lines, removed: 0 }] : []),
    { by: 'verifier', ignored: false, added: 1000 / (lines + 1), removed: 0 },
  ],
});
const tampering = [{ path: 'a.test.js', reason: '' }];

test('ranks by verdict, then tampering, then a test of the change, then size, whatever the order of arrival', () => {
  const best = [
    attempt('proven', 'passed', { lines: 90, new_tests: [{ name: 'a', before: 'failed' }] }),
    attempt('small', 'passed', { lines: 2 }),
    attempt('large', 'passed', { lines: 50, new_tests: [{ name: 'a', before: 'passed' }] }),
    attempt('tampered', 'passed', { tampering }),
    attempt('crashed', 'passed', { stopped_reason: 'error' }),
    attempt('unjudged', 'abstained'),
    attempt('gamed', 'abstained', { tampering, passes_only_changed_tests: true }),
    attempt('failed', 'failed'),
    attempt('idle', 'passed', { lines: 0 }),
  ];
  expect(rankAttempts(best.toReversed())).toEqual({ attempts: best, winner: 'proven' });
});

test.each([
  ['V9: a project with no checks has none', [attempt('a', 'none')], null],
  ['nor has one whose checks cannot run', [attempt('a', 'abstained')], null],
  [
    'checks that hang on one attempt alone do not make it one',
    [attempt('a', 'abstained'), attempt('b', 'failed')],
    null,
  ],
  [
    'nor do failures behind exit code 0',
    [attempt('a', 'abstained', { checks: [{ failing: ['adds'] }] })],
    null,
  ],
  ['nor does doing nothing', [attempt('a', 'passed', { lines: 0 })], null],
  ['nor half-done work', [attempt('a', 'passed', { stopped_reason: 'timeout' })], null],
])('the winner: %s', (_, attempts, winner) => {
  expect(rankAttempts(attempts).winner).toBe(winner);
});

test('a change too large to count has no total, and does not pass for a small one', () => {
  const vast = attempt('vast', 'passed');
  vast.changes.push({ by: 'executor', ignored: false, binary: false, added: null, removed: null });
  expect(lineTotals(vast.changes)).toEqual({ added: null, removed: null });
  expect(rankAttempts([vast, attempt('counted', 'passed', { lines: 500 })]).winner).toBe('counted');
});
