import { expect, test } from 'vitest';
import { Trees } from '../../src/snapshots/trees.ts';

test('looking in turn into three versions of a vast folder reads each once', () => {
  const record = Buffer.from(JSON.stringify(Array(60_000).fill({})));
  const reads = [];
  const trees = new Trees({ read: (hash) => (reads.push(hash), record) });
  for (const hash of 'abcabcabc') trees.children({ type: 'folder', hash });
  expect(reads).toEqual(['a', 'b', 'c']);
});

test('as snapshots are taken, a record that is in use stays cached and one that is not goes', () => {
  const reads = [];
  const trees = new Trees({ read: (hash) => (reads.push(hash), Buffer.from('[]')) });
  const look = (hash) => trees.children({ type: 'folder', hash });
  look('stale');
  for (let snapshot = 0; snapshot < 40; snapshot++) {
    look('current');
    trees.remember(`manifest ${snapshot}`, { roots: {}, repositories: [] });
  }
  look('stale');
  expect(reads).toEqual(['stale', 'current', 'stale']);
});
