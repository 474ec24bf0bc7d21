import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';

const PROGRAM = `
  import { setTimeout as sleep } from 'node:timers/promises';
  import { returnFreeMemorySoon } from '${import.meta.resolve('../../src/platform/free-memory.ts')}';
  const megabytes = () => process.memoryUsage.rss() >> 20;
  let blocks = Array.from({ length: 2000 }, () => Buffer.alloc(64 << 10, 1));
  blocks = blocks.filter((_, index) => index % 50 === 49);
  for (let round = 0; round < 3; round++) await sleep(50, gc());
  const before = megabytes();
  returnFreeMemorySoon();
  await sleep(2500);
  console.log(JSON.stringify({ returned: before - megabytes(), kept: blocks.length }));`;

test('memory that was freed between blocks in use goes back to the system', () => {
  const args = ['--expose-gc', '--input-type=module', '-e', PROGRAM];
  const { returned, kept } = JSON.parse(execFileSync(process.execPath, args));
  expect(kept).toBe(40);
  expect(returned).toBeGreaterThan(80);
});
