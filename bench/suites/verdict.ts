// What a verdict adds to a turn, beyond the time of the suite itself.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { failingProject, writeFiles } from '../../test/support/tree.ts';
import { chimera, execArgs } from '../commands.ts';
import { formatMs, type Row, sideBySide, timeMs } from '../measure.ts';
import { benchTree } from '../trees.ts';

const RUNS = 11;
const MOST_MS = 150;
/** The copy is scanned after the checks, which must not slow the next contender. */
const SETTLE_MS = 400;

export async function* measure(): AsyncGenerator<Row> {
  const tree = benchTree('JS');
  const manifest = JSON.parse(readFileSync(join(tree, 'package.json'), 'utf8'));
  writeFiles(tree, {
    'package.json': JSON.stringify({
      ...manifest,
      type: 'module',
      scripts: { test: 'node --test sum.test.js' },
    }),
    'sum.js': 'export const sum = (a, b) => a + b;\n',
    'sum.test.js': failingProject['sum.test.js'],
  });
  const edit = ['sh', '-c', 'echo "// more" >> sum.js'];
  function checked() {
    const { verdict } = JSON.parse(chimera(tree, ['exec', '--json', '--', ...edit]));
    if (verdict.state !== 'passed') throw new Error(`The verdict is ${verdict.state}: ${verdict.reason}`);
  }
  const contenders = [
    checked,
    () => chimera(tree, execArgs(edit, '--json')),
    () => execFileSync('npm', ['test'], { cwd: tree, stdio: 'pipe' }),
  ].map((work) => () => sleep(SETTLE_MS).then(() => timeMs(work)));
  try {
    const [firstMs] = await sideBySide(1, ...contenders);
    const [checkedMs, uncheckedMs, suiteMs] = await sideBySide(RUNS, ...contenders);
    const row = (work: string, ms: number) => ({
      id: 'P17',
      work,
      chimera: formatMs(ms),
      rival: `\`--no-verify\`, then \`npm test\`: ${formatMs(uncheckedMs + suiteMs)}`,
      result: `adds ${formatMs(ms - uncheckedMs - suiteMs)}`,
    });
    yield {
      ...row('A turn with a passing suite, JS, after the first', checkedMs),
      target: `adds ≤ ${MOST_MS} ms`,
      met: checkedMs - uncheckedMs - suiteMs <= MOST_MS,
    };
    yield {
      ...row('The first such turn, with its snapshot and the copy for checks', firstMs),
      target: null,
      met: null,
    };
  } finally {
    benchTree('JS');
  }
}
