import { globSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { isSettled } from '../../src/snapshots/scan/timestamps.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';
import { bytesRead, inChild, sh, snapshot } from './support.ts';

let template;
beforeAll(() => {
  template = tempRepository({ small: 'content' });
  sh(
    template,
    `git config core.compression 0; head -c 34M /dev/zero > large; git add large; git commit -qm Large
     git rm -q large; git repack -adq`,
  );
});

/** A repository with a large pack, after its first snapshot. */
async function repository({ isOld = true } = {}) {
  const root = tempFolder();
  sh(root, `cp -a ${template}/. .`);
  const [pack] = globSync('.git/objects/pack/*.pack', { cwd: root });
  const stat = () => statSync(join(root, pack));
  if (!isOld) sh(root, `touch ${pack}`);
  else {
    await expect.poll(() => isSettled(stat().mtimeMs, stat().size, Date.now())).toBe(true);
    // Another process has read it, so this one has only its stamp to go by.
    inChild(root, [{ snapshot: {} }]);
  }
  return { root, pack, stat, before: (await snapshot(root)).id };
}

test.each([{ isOld: true }, { isOld: false }])(
  'P15: a pack that git has only touched is read neither then, nor by the next process: %j',
  async (age) => {
    const { root, stat } = await repository(age);
    const { mtimeMs } = stat();
    sh(root, 'cp small copy; git add copy; git commit -qm Copy');
    expect(stat().mtimeMs).toBeGreaterThan(mtimeMs);
    const start = bytesRead();
    await snapshot(root);
    await new (openSnapshots(root).constructor)(root).snapshot({ limits: {} });
    expect(bytesRead() - start).toBeLessThan(5e6);
  },
);

const OVERWRITE = 'printf X | dd of=$PACK bs=1 seek=20000000 conv=notrunc';

test.each([
  OVERWRITE,
  `${OVERWRITE}; touch $PACK; cat $PACK > /dev/null`,
  `ln $PACK twin; PACK=twin; ${OVERWRITE}; touch twin; rm twin`,
  `python3 -c "import mmap; f = open('$PACK', 'r+b'); mmap.mmap(f.fileno(), 0)[20000000] = 7"; touch $PACK`,
])('P15: a pack that was really written to is noticed, also after a touch: %s', async (script) => {
  const { root, pack, before } = await repository();
  sh(root, `touch ${pack}`);
  await snapshot(root);
  sh(root, `PACK=${pack}; chmod u+w $PACK; ${script}; chmod u-w ${pack}`);
  const { id } = await snapshot(root);
  expect(await openSnapshots(root).diff(before, id)).toMatchObject([{ path: pack, git: true }]);
});

test('P15: a write to a pack that was new when it was read is noticed', async () => {
  const { root, pack, before } = await repository({ isOld: false });
  sh(root, `PACK=${pack}; chmod u+w $PACK; ${OVERWRITE}; touch $PACK; chmod u-w $PACK`);
  expect(await openSnapshots(root).diff(before, (await snapshot(root)).id)).toMatchObject([{ path: pack }]);
});
