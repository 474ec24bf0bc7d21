import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cacheByLookups } from '../../src/platform/cache-by-lookups.ts';
import { smallFileText } from '../../src/platform/real-path.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';

test('a result is computed again when what it read changes, and only then', () => {
  const folder = tempFolder();
  let runs = 0;
  const current = cacheByLookups(() => [++runs, smallFileText(join(folder, 'a/b'))]);
  const after = (files) => (writeFiles(folder, files), current());
  expect([{}, { other: '' }, { 'a/b': '1' }, { 'a/c': '' }, { 'a/b': '2' }].map(after)).toEqual([
    [1, ''],
    [1, ''],
    [2, '1'],
    [2, '1'],
    [3, '2'],
  ]);
});
