// Restoring deleted tags among as many others, in each form that git stores them.
// Four times as many must not take much over four times as long.
import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { NEW_GIT } from '../../scripts/steps.js';
import { formatMs, type Row } from '../measure.ts';
import { commandUsage } from '../usage.ts';

const [FEW, MANY] = [8000, 32_000];
const LIMIT = 5;
const GIT = `${join(NEW_GIT, 'bin/git')} -c user.name=Bench -c user.email=bench@example.com -c core.fsync=none`;

const FORMS = {
  loose: { format: 'files', store: ':' },
  packed: { format: 'files', store: `${GIT} pack-refs --all` },
  reftable: { format: 'reftable', store: ':' },
};

async function undoUsage(scratch: string, count: number, { format, store }: (typeof FORMS)['loose']) {
  const cwd = mkdtempSync(join(scratch, 'tags-'));
  const shell = (script: string) =>
    execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8', maxBuffer: Infinity });
  const update = (line: string) => `seq -f '${line}' ${count} | ${GIT} update-ref --stdin`;
  shell(`${GIT} init -qb main --ref-format=${format}; ${GIT} commit -qm Start --allow-empty`);
  shell(`${update('create refs/tags/v%g HEAD')}; ${update('create refs/tags/stays%g HEAD')}; ${store}`);
  const before = shell(`${GIT} for-each-ref`);
  await commandUsage(cwd, [
    'exec',
    '--no-verify',
    '--sandbox',
    'off',
    '--',
    'sh',
    '-ec',
    update('delete refs/tags/v%g'),
  ]);
  const undo = await commandUsage(cwd, ['undo']);
  if (shell(`${GIT} for-each-ref`) !== before) throw new Error('The tags did not come back.');
  return { undo, redo: await commandUsage(cwd, ['redo']) };
}

export async function* measure(scratch: string): AsyncGenerator<Row> {
  for (const [name, form] of Object.entries(FORMS)) {
    const runs = [await undoUsage(scratch, FEW, form), await undoUsage(scratch, MANY, form)];
    for (const command of ['undo', 'redo'] as const) {
      const [few, many] = runs.map((run) => run[command]);
      yield {
        id: 'R',
        work: `\`chimera ${command}\` of ${MANY.toLocaleString('en')} deleted tags, ${name}`,
        chimera: formatMs(many.ms),
        rival: `of ${FEW.toLocaleString('en')}: ${formatMs(few.ms)}`,
        result: `${(many.ms / few.ms).toFixed(1)}x its time, ${(many.cpuMs / few.cpuMs).toFixed(1)}x its CPU time`,
        target: `≤ ${LIMIT}x its time`,
        met: many.ms <= LIMIT * few.ms,
      };
    }
  }
}
