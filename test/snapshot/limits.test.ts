import { expect, test } from 'vitest';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { tempFolder } from '../support/tree.ts';
import { kindsOf, manyFiles, sh, snapshot, storeFiles, turn } from './support.ts';

test('U16: the home folder and / are refused', async () => {
  for (const root of [process.env.HOME, '/'])
    await expect(snapshot(root)).rejects.toMatchObject({
      kind: 'usage',
      code: 'workspace_too_broad',
      fix: expect.stringContaining('-C DIR'),
    });
});

test('U16: a 40 GB data set is refused before it is read, and the fix that is named works', async () => {
  const root = tempFolder({ 'src/main.py': '' });
  sh(root, 'mkdir -p "data/raw [v2]"; truncate -s 1GB "data/raw [v2]"/part{1..40}');
  const error = await snapshot(root).catch((refusal) => refusal);
  expect(error).toMatchObject({ kind: 'usage', code: 'workspace_too_large' });
  expect(error.message).toContain('data/raw [v2] (40 GB)');
  expect(error.fix).toContain('snapshot.max_bytes');
  expect(storeFiles(root, 'packs')).toEqual([]);
  const limits = JSON.parse(/\{.*\}/.exec(error.fix)[0]);
  expect((await snapshot(root, limits)).uncovered).toEqual([
    { path: 'data/raw [v2]', reason: 'left out by snapshot.exclude' },
  ]);
});

test('U16: one 40 GB file is named as uncovered, and its removal is still reported', async () => {
  const root = tempFolder();
  sh(root, 'truncate -s 40GB data.bin');
  expect((await snapshot(root)).uncovered).toEqual([
    { path: 'data.bin', reason: 'is larger than 5 GB (snapshot.max_file_bytes)' },
  ]);
  expect((await turn(root, 'true')).kinds).toEqual({});
  expect((await turn(root, 'rm data.bin')).kinds).toEqual({ 'data.bin': 'deleted' });
});

test('too many files are refused with the largest folders', async () => {
  const root = tempFolder({ ...manyFiles(100), 'src/a': '' });
  await expect(snapshot(root, { max_files: 50 })).rejects.toMatchObject({
    message:
      'The workspace holds 145 files, and a snapshot takes up to 50 files. Largest: many (143 files), src (2 files).',
    fix: expect.stringContaining('snapshot.max_files'),
  });
});

test.each([
  ['max_files', 20, 'mkdir flood; touch flood/{1..30}'],
  ['max_bytes', 1000, 'mkdir flood; truncate -s 600 flood/{1,2}'],
])('a turn that passes %s still has its snapshot, less the excess', async (setting, limit, flood) => {
  const root = tempFolder({ file: '' });
  const { kinds, uncovered } = await turn(root, `${flood}; echo x > file; mkdir small; touch small/new`, {
    [setting]: limit,
  });
  expect(kinds).toEqual({ file: 'modified', 'small/new': 'added' });
  expect(uncovered).toEqual([{ path: 'flood', reason: expect.stringContaining(`snapshot.${setting}`) }]);
});

test.each([
  [{ exclude: ['a/b/', '**/*.iso'] }, ['a/b', 'disk.iso']],
  [{ max_file_bytes: 50 }, ['disk.iso']],
  [{ max_depth: 3 }, ['a/b/c/d']],
])('what %j covers or uncovers between two snapshots is no change', async (limits, paths) => {
  const root = tempFolder({ ...manyFiles(), 'a/b/c/d/file': '', 'disk.iso': 'x'.repeat(100) });
  const ws = openSnapshots(root);
  const [whole, limited, wholeAgain] = [
    await snapshot(root),
    await snapshot(root, limits),
    await snapshot(root),
  ];
  expect(limited.uncovered.map(({ path }) => path)).toEqual(paths);
  expect(await ws.compare(whole.id, limited.id)).toEqual([]);
  expect(await ws.compare(limited.id, wholeAgain.id)).toEqual([]);
  expect(wholeAgain).toEqual(whole);
});

test('a file that grows past the limit is modified, not deleted', async () => {
  const root = tempFolder({ log: 'small' });
  const { ws, before, after, changes } = await turn(root, 'seq 100 >> log', { max_file_bytes: 50 });
  expect(changes).toMatchObject([{ path: 'log', kind: 'modified', added: null }]);
  expect(kindsOf(await ws.compare(after, before))).toEqual({ log: 'modified' });
});
