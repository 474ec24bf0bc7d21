// What the network filter costs, against Anthropic's sandbox runtime, which filters too and keeps no snapshot.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { LAUNCHER } from '../../test/support/cli.ts';
import { failingProject, git, writeFiles } from '../../test/support/tree.ts';
import { sideBySide, speedRow, timeMs } from '../measure.ts';
import { installSrt } from '../srt.ts';

const SETTINGS = {
  network: { allowedDomains: ['registry.npmjs.org'], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
};

export async function* measure(scratch: string) {
  const [cwd, HOME] = [join(scratch, 'project'), join(scratch, 'home')];
  writeFiles(cwd, failingProject);
  writeFiles(HOME, { '.srt-settings.json': JSON.stringify(SETTINGS) });
  git(cwd, 'init', '-q');
  const run = (...args: string[]) =>
    execFileSync(process.execPath, args, {
      cwd,
      env: { ...process.env, HOME },
      encoding: 'utf8',
      stdio: 'pipe',
    });
  if (!JSON.parse(run(LAUNCHER, 'exec', '--json', '--', 'true')).network)
    throw new Error('The filter is off.');

  const contenders = [
    [LAUNCHER, 'exec', '--', 'true'],
    [installSrt(), 'true'],
  ].map((args) => () => timeMs(() => run(...args)));
  await sideBySide(2, ...contenders);
  const [ours, theirs] = await sideBySide(21, ...contenders);
  yield speedRow('P20', '`chimera exec -- true`, with the network filter', ours, '`srt true`', theirs, 1.3);
}
