import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { openSideCopies } from '../../src/checkouts/copies/copies.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { sideBySide, speedRow, timeMs } from '../measure.ts';
import { benchTree } from '../trees.ts';

const ATTEMPTS = [1, 2, 3];

export async function* measure(scratch: string) {
  const tree = await benchTree('JS');
  const ws = openSnapshots(tree);
  await ws.snapshot({ limits: {} });

  // From the live tree, as `cp` has it, until a process in each copy can read a file.
  async function sideCopies() {
    await using made = new AsyncDisposableStack();
    return await timeMs(async () => {
      const copies = made.use(await openSideCopies(ws, (await ws.snapshot({ limits: {} })).id));
      for (const _ of ATTEMPTS) {
        const { prefix, folder } = made.use(await copies.make());
        const [program, ...args] = [...prefix, 'cat', join(folder, '.git/HEAD')];
        execFileSync(program, args);
      }
    });
  }

  async function cp() {
    const targets = ATTEMPTS.map((attempt) => join(scratch, `copy-${attempt}`));
    const ms = await timeMs(() => targets.forEach((target) => execFileSync('cp', ['-a', tree, target])));
    execFileSync('rm', ['-rf', ...targets]);
    return ms;
  }

  // Neither pays for writing back what the other left in the page cache.
  const settled = (work: () => Promise<number>) => () => (execFileSync('sync', ['-f', scratch]), work());
  const [ours, theirs] = await sideBySide(3, settled(sideCopies), settled(cp));
  yield speedRow('P12', 'Copies for three race attempts, JS', ours, 'cp -a, three times', theirs, 2);
}
