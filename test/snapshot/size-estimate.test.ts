import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  noteGrowth,
  readSizeEstimate,
  restartSizeEstimate,
  storesFolder,
} from '../../src/snapshots/gc/size-estimate.ts';

test('the estimate adds up each line once, when it is whole, and starts again after gc', () => {
  mkdirSync(storesFolder(), { recursive: true });
  const file = join(storesFolder(), 'ledger');
  writeFileSync(file, '1000 5\n2000 20\n3000 3');
  expect(readSizeEstimate()).toEqual({ sinceMs: 1000, bytes: 25 });
  appendFileSync(file, '00\n');
  noteGrowth(4000);
  expect(readSizeEstimate()).toEqual({ sinceMs: 1000, bytes: 4325 });

  // A line that was read is not parsed again, so this change goes unseen.
  writeFileSync(file, '1000 5\n2000 90\n', { flag: 'r+' });
  expect(readSizeEstimate().bytes).toBe(4325);

  restartSizeEstimate(7);
  for (let count = 0; count < 10; count++) noteGrowth(1);
  expect(readSizeEstimate().bytes).toBe(17);
});
