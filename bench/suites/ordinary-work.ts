// The same ordinary work under Chimera, and under `srt` from Anthropic's sandbox runtime.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RUNNERS } from '../../scripts/steps.js';
import { AS_NORMAL_USER } from '../../test/support/cli.ts';
import { IN_CHIMERA, ROWS, runOrdinaryWork } from '../../test/support/ordinary-work.ts';
import { GIT_HOST } from '../../test/support/stand-ins.ts';
import { installSrt } from '../srt.ts';

/** With no settings `srt` allows no write and no host. It gets these folders, and the two hosts with their address. */
const WRITABLE = { 'the project': ['.', '/tmp'], 'the home folder too': ['.', '/tmp', '~'] };
const network = { allowedDomains: ['packages.test', GIT_HOST, '127.0.0.1'], deniedDomains: [] };

export async function* measure(scratch: string) {
  const srt = installSrt();
  process.env.RUNNERS = RUNNERS;

  async function under(name: string, wrapper: string[]) {
    // Not in /tmp, where `srt` could write the home folder too.
    const folder = execFileSync('mktemp', ['-d', '-p', '/var/tmp'], { encoding: 'utf8' }).trim();
    const runs = Object.keys(ROWS).map((row) => ({
      row,
      wrapper: [...AS_NORMAL_USER, ...wrapper],
      limitMs: row === 'a dev server' ? 15_000 : undefined,
    }));
    const results = await runOrdinaryWork(runs, folder).finally(() => execFileSync('rm', ['-rf', folder]));
    for (const { row, works, output } of results)
      if (!works) console.error(`${name}, ${row}:\n${output.slice(-600)}`);
    return results.map(({ works }: { works: boolean }) => (works ? 'works' : 'fails'));
  }
  const theirs = [];
  for (const [name, allowWrite] of Object.entries(WRITABLE)) {
    const settings = join(scratch, 'srt.json');
    writeFileSync(
      settings,
      JSON.stringify({ network, filesystem: { denyRead: [], allowWrite, denyWrite: [] } }),
    );
    theirs.push({ name, results: await under('srt', [srt, '--settings', settings, '-c']) });
  }
  const ours = await under('Chimera', IN_CHIMERA);
  for (const [index, work] of Object.keys(ROWS).entries()) {
    const [chimera, rival] = [
      ours[index],
      theirs.map(({ name, results }) => `\`srt\` with ${name}: ${results[index]}`).join('; '),
    ];
    yield { id: 'B', work, chimera, rival, result: chimera, target: 'works', met: chimera === 'works' };
  }
}
