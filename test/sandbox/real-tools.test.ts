import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { AS_NORMAL_USER, CHECKOUT } from '../support/cli.ts';
import { IN_CHIMERA, ROWS, runOrdinaryWork } from '../support/ordinary-work.ts';

/** Root differs only in how the sandbox starts, so the rows of B3, B5 and B6 stand for all, unless `ALL_ROWS` is set. */
const AS_ROOT = process.env.ALL_ROWS ? Object.keys(ROWS) : ['pnpm', 'uv', 'git over https', 'pre-commit'];

test(
  'B2, B3, B5, B6: real tools do ordinary work with no flags, and nothing is blocked',
  { timeout: 600_000 },
  async () => {
    const results = await runOrdinaryWork([
      ...Object.keys(ROWS).map((row) => ({ row, wrapper: [...AS_NORMAL_USER, ...IN_CHIMERA] })),
      ...AS_ROOT.map((row) => ({ row, wrapper: IN_CHIMERA })),
    ]);
    for (const { row, works, output } of results) {
      expect.soft(works, `${row}:\n${output}`).toBe(true);
      expect.soft(output, row).toMatch(/^Sandbox +bubblewrap/m);
      expect.soft(output, row).not.toMatch(/^Blocked|^chimera: the sandbox/m);
    }
  },
);

test('the manual has each row', () => {
  const manual = readFileSync(join(CHECKOUT, 'docs/reference/ordinary-work.md'), 'utf8');
  expect(Object.keys(ROWS).filter((row) => !manual.includes(`\n| ${row} |`))).toEqual([]);
});
