import { hash } from 'node:crypto';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SeenHashes, newSeenTable } from '../../src/snapshots/objects/seen-hashes.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { chimeraJson } from '../support/cli.ts';
import { describeTree, tempFolder } from '../support/tree.ts';
import { sh, snapshot, storeFiles, turn } from './support.ts';

// Each content is there twice, far apart, so that both threads meet it.
const twins = () =>
  Object.fromEntries(
    Array.from({ length: 10_000 }, (_, index) => [
      `${index % 50}/${index}`,
      hash('sha512', String((index * 7) % 4999)),
    ]),
  );

test('files that are read during the scan, on two threads, all come back', async () => {
  const root = tempFolder(twins());
  await expect(snapshot(root, { max_files: 9000 })).rejects.toThrow('holds 10,050 files');
  expect(storeFiles(root, 'packs')).toEqual([]);

  const copy = join(tempFolder(), 'copy');
  await openSnapshots(root).writeOut((await snapshot(root)).id, copy);
  expect(describeTree(copy)).toEqual(describeTree(root));
});

test('with more cores, three threads share the files, named from within the workspace', async () => {
  const cwd = tempFolder(twins());
  const before = describeTree(cwd);
  const hook = join(
    tempFolder({ 'cores.cjs': "require('os').availableParallelism = () => 4;" }),
    'cores.cjs',
  );
  const options = { cwd, env: { NODE_OPTIONS: `--require=${hook}` } };
  const { json } = await chimeraJson(['exec', '--no-verify', '--', 'rm', '-r', '0', '49'], options);
  expect([json.changes.length, json.uncovered]).toEqual([400, []]);
  expect((await chimeraJson(['undo'], options)).json.ok).toBe(true);
  expect(describeTree(cwd)).toEqual(before);
});

test('a hash is claimed once, and never taken for one that begins alike or finds no room', () => {
  const table = newSeenTable();
  const [seen, otherLane] = [new SeenHashes(table), new SeenHashes(table)];
  const alike = Array.from({ length: 100 }, (_, index) => index.toString(16).padStart(64, '0'));
  expect(alike.filter((name) => !seen.claim(name))).toEqual([]);
  expect(alike.filter((name) => seen.claim(name))).toEqual([]);
  expect(otherLane.claim(alike[1])).toBe(false);
});

test('a turn that adds too much keeps the rest, though threads had begun to read the excess', async () => {
  const root = tempFolder({ 'a.txt': 'a' });
  const { ws, after, uncovered, kinds } = await turn(
    root,
    () => {
      renameSync(tempFolder(twins()), join(root, 'flood'));
      writeFileSync(join(root, 'z.txt'), 'z');
    },
    { max_files: 9000 },
  );
  expect(uncovered.map(({ path }) => path)).toEqual(['flood']);
  expect(kinds['z.txt']).toBe('added');
  expect(String(await ws.readFile(after, 'z.txt'))).toBe('z');
});

test('a snapshot that is cancelled while its threads read leaves no pack', async () => {
  const root = tempFolder();
  await snapshot(root);
  const packs = storeFiles(root, 'packs');
  renameSync(tempFolder(twins()), join(root, 'twins'));
  // It holds the snapshot open for seconds.
  sh(root, 'head -c 3M /dev/urandom > vast && truncate -s 4G vast');
  const cancel = new AbortController();
  using _ = setInterval(() => storeFiles(root, 'packs').length > packs.length && cancel.abort(), 1);
  await expect(snapshot(root, {}, { signal: cancel.signal })).rejects.toThrow('aborted');
  expect(storeFiles(root, 'packs')).toEqual(packs);
});
