// `npm run bench [-- SUITE…]`. Each file in suites/ exports `measure(scratch)`, which yields rows.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import type { Row } from './measure.ts';

const known = readdirSync(join(import.meta.dirname, 'suites')).map((file) => basename(file, '.ts'));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = chosen.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no suite "${unknown}". Choose from: ${known.join(', ')}`);
  process.exit(2);
}

process.env.PATH = dirname(process.execPath) + delimiter + process.env.PATH;
const rows: Row[] = [];
for (const name of chosen) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), `chimera-bench-${name}-`)));
  process.env.CHIMERA_HOME = join(scratch, 'chimera');
  mkdirSync(process.env.CHIMERA_HOME);
  // A process for each: one that an earlier suite has grown forks slowly, and git's turn has the most forks.
  const suite = fork(join(import.meta.dirname, 'suite.ts'), [name, scratch]);
  suite.on('message', (row: Row) => rows.push(row));
  const [code] = await once(suite, 'close');
  rmSync(scratch, { recursive: true, force: true });
  if (code !== 0) process.exit(1);
}

rows.sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
console.log(`\nNode ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);

function printTable(title: string, head: string[], lines: string[][]) {
  if (lines.length === 0) return;
  const table = [head, head.map(() => '---'), ...lines].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`## ${title}\n\n${table.join('\n')}\n`);
}

// The tables of docs/performance.md.
const {
  back = [],
  targets = [],
  others = [],
} = Object.groupBy(rows, ({ id, target }) =>
  id === 'Back' ? 'back' : target === null ? 'others' : 'targets',
);
const HEAD = ['Row', 'Work', 'Chimera', 'Rival', 'Result'];
const cells = ({ id, work, chimera, rival, result }: Row) => [id, work, chimera, rival, result];
printTable(
  'Targets',
  [...HEAD, 'Target'],
  targets.map((row) => [...cells(row), `${row.target}: ${row.met ? 'met' : 'MISSED'}`]),
);
printTable('Other cases, and where rivals win', HEAD, others.map(cells));
printTable(
  'What comes back',
  ['What the turn hit, or you did since', 'Chimera', 'Git', 'The simplest method that works'],
  back.map((row) => cells(row).slice(1)),
);
