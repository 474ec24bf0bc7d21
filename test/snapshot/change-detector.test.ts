import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { storeFolder } from '../../src/snapshots/store.ts';
import { isSettled } from '../../src/snapshots/scan/timestamps.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';
import { bytesRead, inChild, kindsOf, manyFiles, openCopySnapshots, sh, snapshot, turn } from './support.ts';

/** Waits until no stamp under `root` is too recent to be trusted. */
async function settled() {
  const now = Date.now();
  await expect.poll(() => isSettled(now + 0.5, 0, Date.now())).toBe(true);
}

const path = fc
  .array(fc.constantFrom('0', '1', '2', 'x'), { minLength: 1, maxLength: 3 })
  .map((names) => `many/${names.join('/')}`);
const step = fc.oneof(
  fc
    .tuple(
      fc.constantFrom('echo $RANDOM >', 'mkdir -p', 'chmod 750', 'chmod 755', 'ln -sfn nowhere', 'touch'),
      path,
    )
    .map((words) => words.join(' ')),
  fc.tuple(fc.constantFrom('mv -T', 'ln -T'), path, path).map((words) => words.join(' ')),
  path.map((folder) => `for f in ${folder}/*.txt; do echo $RANDOM > $f; break; done`),
  path.map((folder) => `for f in ${folder}/*.txt; do rm $f; break; done`),
);

test('after any edits, a swept snapshot equals one read from nothing', async () => {
  const root = tempFolder(manyFiles(800));
  const ws = openSnapshots(root);
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 5 }), fc.boolean(), async (steps, waits) => {
      sh(root, steps.map((line) => `(${line}) || true`).join('\n'));
      if (waits) await settled();
      expect((await ws.snapshot({ limits: {} })).id).toBe(
        (await openCopySnapshots(root, root).snapshot({ limits: {} })).id,
      );
    }),
    { seed: 7, numRuns: 50, endOnFailure: true },
  );
});

test('a folder that is moved away and back is not taken for its stand-in', async () => {
  const root = tempFolder(manyFiles());
  await settled();
  const { id } = await snapshot(root);
  inChild(root, [
    { sh: 'mv many/0 away; mkdir -p many/0/0; touch many/0/0/other; sleep 0.1' },
    { snapshot: {} },
  ]);
  sh(root, 'rm -r many/0; mv away many/0');
  expect(await openSnapshots(root).diff(id, (await snapshot(root)).id)).toEqual([]);
});

test('P16: the files of a renamed folder are not read again, and an edit among them is seen', async () => {
  const root = tempFolder({ ...manyFiles(), 'many/0/large': '' });
  sh(root, 'truncate -s 20M many/0/large');
  const changedAt = Date.now();
  await expect.poll(() => isSettled(changedAt + 0.5, 21e6, Date.now())).toBe(true);
  const { id } = await snapshot(root);
  const before = bytesRead();
  sh(root, 'mkdir new; mv many/0 new/place; echo FILE 0 > new/place/0/0.txt');
  const after = await snapshot(root);
  expect(bytesRead() - before).toBeLessThan(5e6);
  expect(after.id).toBe((await openCopySnapshots(root, root).snapshot({ limits: {} })).id);
  const edited = (await openSnapshots(root).compare(id, after.id)).filter(({ moved }) => !moved);
  expect(kindsOf(edited)).toEqual({ 'many/0/0/0.txt': 'deleted', 'new/place/0/0.txt': 'added' });
});

test("git's objects are copied once their folder is moved out of .git", async () => {
  const root = tempRepository({ 'a.txt': 'a' });
  await settled();
  const { ws, after, changes } = await turn(root, 'mv .git/objects kept');
  const { path } = changes.find(({ path }) => /^kept\/\w\w\//.test(path));
  const content = readFileSync(join(root, path));
  sh(root, `chmod u+w ${path}; echo overwritten > ${path}`);
  expect(await ws.readFile(after, path)).toEqual(content);
});

test('a write through a hard link from outside is seen', async () => {
  const root = tempFolder(manyFiles());
  const outside = tempFolder();
  sh(root, `ln many/0/0/0.txt ${outside}/twin`);
  await settled();
  expect((await turn(root, `echo FILE 0 > ${outside}/twin`)).kinds).toEqual({ 'many/0/0/0.txt': 'modified' });
});

test('U5: a file as recent as the snapshot is read again, and an older one is not', async () => {
  const root = tempFolder({ ...manyFiles(), 'deep/file': 'x'.repeat(1000) });
  const createdAt = Date.now();
  sh(root, 'truncate -s 20M deep/file');
  async function readAfterSnapshotAt(now) {
    const clock = vi.spyOn(Date, 'now').mockReturnValue(now);
    await snapshot(root);
    const before = bytesRead();
    await snapshot(root);
    clock.mockRestore();
    return bytesRead() - before;
  }
  expect(await readAfterSnapshotAt(createdAt)).toBeGreaterThan(20e6);
  expect(await readAfterSnapshotAt(createdAt + 600_000)).toBeLessThan(1e6);
});

test('a new process scans a large tree on threads, also past a damaged stat cache', async () => {
  const root = tempFolder(manyFiles(15_000));
  await snapshot(root);
  const editedTurn = (script) =>
    kindsOf(
      inChild(root, [{ snapshot: {} }, { sh: script }, { snapshot: {} }, { compare: null }]).results[3],
    );
  expect(editedTurn('echo x > many/0/0/0.txt; rm many/6/4/34.txt')).toEqual({
    'many/0/0/0.txt': 'modified',
    'many/6/4/34.txt': 'deleted',
  });
  const file = join(storeFolder(root), 'checklist');
  writeFileSync(file, readFileSync(file).fill(0, 0, 4096));
  expect(editedTurn('echo y > many/0/0/0.txt')).toEqual({ 'many/0/0/0.txt': 'modified' });
});

test('overlapping calls and processes each get a true snapshot', async () => {
  const root = tempFolder(manyFiles());
  const ws = openSnapshots(root);
  const [first, second] = await Promise.all([snapshot(root), snapshot(root)]);
  expect(second.id).toBe(first.id);
  inChild(root, [{ sh: 'echo x > many/0/0/0.txt' }, { snapshot: {} }]);
  expect(kindsOf(await ws.compare(first.id, (await snapshot(root)).id))).toEqual({
    'many/0/0/0.txt': 'modified',
  });
});
