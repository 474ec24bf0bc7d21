import { expect, test } from 'vitest';
import { checkGlob } from '../../src/platform/glob-limits.ts';

test.each([
  '{src/**,test/**,docs/**,lib/**,bin/**}',
  '{**/*.ts,**/*.tsx,**/*.js,**/*.jsx,**/*.json}',
  `{${[...'abcdefghijkl'].map((name) => `${name}/**/*.{js,ts}`)}}`,
  '**/@(*.a|*.b|*.c|*.d|*.e)',
  '**/?(*.)+(spec|test).[jt]s?(x)',
  'app/(auth)/[...slug]/**',
  'notes {draft/a)b',
])('the usual glob %s is taken', (glob) => {
  expect(checkGlob(glob, 'The glob')).toBe(glob);
});

test.each([
  ['*a*a*a*a{,}*a*a*a*a{,}*a*a*ab', 'wildcards in one name'],
  ['{{a},a}'.repeat(40), 'alternatives'],
  ['@(a|a)'.repeat(40), 'alternatives'],
  ['?(a)'.repeat(40), 'alternatives'],
  ['!(b)a'.repeat(10), 'wildcards in one name'],
  ['{**/a/,}'.repeat(5), 'of **'],
])('groups hide no excess, case %#', (glob, excess) => {
  expect(() => checkGlob(glob, 'The glob')).toThrow(excess);
});
