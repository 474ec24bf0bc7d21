import { execFileSync } from 'node:child_process';
import { basename, join } from 'node:path';
import { keepAsSpare, removeSpares, stageCopy } from '../../src/checkouts/copies/staged-copy.ts';
import { storeName } from '../../src/platform/folder-identity.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { sideBySide, speedRow, timeMs } from '../measure.ts';
import { benchTree } from '../trees.ts';

const ATTEMPTS = [1, 2, 3];

export async function* measure(scratch: string) {
  const tree = await benchTree('JS');
  const ws = openSnapshots(tree);
  const origin = { workspace: tree, store: storeName(tree) };
  await ws.snapshot({ limits: {} });

  // From the live tree, as `cp` has it. Each folder then becomes a spare, as that of an attempt does.
  async function copies() {
    const holders = ATTEMPTS.map((attempt) => join(scratch, `attempt-${attempt}`));
    const ms = await timeMs(async () => {
      const { id } = await ws.snapshot({ limits: {} });
      await Promise.all(
        holders.map(async (holder) => {
          await using copy = await stageCopy(origin, id, { limits: {}, inHolder: basename(tree) });
          copy.place(holder);
        }),
      );
    });
    for (const holder of holders) keepAsSpare(origin, holder);
    return ms;
  }
  const firstCopies = () => removeSpares(Infinity).then(copies);

  async function cp() {
    const targets = ATTEMPTS.map((attempt) => join(scratch, `copy-${attempt}`));
    const ms = await timeMs(() => targets.forEach((target) => execFileSync('cp', ['-a', tree, target])));
    execFileSync('rm', ['-rf', ...targets]);
    return ms;
  }

  // Neither pays for writing back what the other left in the page cache.
  const settled = (work: () => Promise<number>) => () => (execFileSync('sync', ['-f', scratch]), work());
  const [first, later, theirs] = await sideBySide(3, settled(firstCopies), settled(copies), settled(cp));
  yield speedRow(
    'P12',
    'Copies for three race attempts, JS, after the first race',
    later,
    'cp -a, three times',
    theirs,
    2,
  );
  yield speedRow('P12', 'The same, for the first race', first, 'cp -a, three times', theirs, null);
}
