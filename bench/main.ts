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
console.log('| Row | Work | Chimera | Rival | Result | Target |\n| --- | --- | --- | --- | --- | --- |');
for (const { id, work, chimera, rival, result, target, met } of rows) {
  const verdict = target === null ? 'none' : `${target}: ${met ? 'met' : 'MISSED'}`;
  console.log(`| ${[id, work, chimera, rival, result, verdict].join(' | ')} |`);
}
