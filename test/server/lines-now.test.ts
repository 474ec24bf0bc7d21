import { expect, test } from 'vitest';
import { linesNow } from '../../src/server/follow-lines.ts';

const text = (letters) => [...letters].map((letter) => `${letter}\n`).join('');

test.each([
  ['unchanged', 'abcde', [2, 3, false]],
  ['lines added above', 'xyabcde', [4, 5, false]],
  ['a line added just above', 'axbcde', [3, 4, false]],
  ['a line added just below', 'abcxde', [2, 3, false]],
  ['a line removed above', 'bcde', [1, 2, false]],
  ['a line added inside', 'abxcde', [2, 4, true]],
  ['the first replaced by three', 'axyzcde', [2, 5, true]],
  ['replaced with their neighbours', 'xye', [1, 2, true]],
  ['removed', 'ade', [2, 2, true]],
  ['the file emptied', '', [1, 1, true]],
])('C7: lines 2 and 3 are followed: %s', (_, current, [start, end, changed]) => {
  expect(linesNow(text('abcde'), text(current), { start: 2, end: 3 })).toEqual({ start, end, changed });
});
