import { randomBytes } from 'node:crypto';
import {
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ifPresent } from '../../src/platform/real-path.ts';
import { collectGarbage } from '../../src/snapshots/gc/gc.ts';
import { Objects } from '../../src/snapshots/objects/objects.ts';
import { indexFile, SnapshotStore, storeFolder } from '../../src/snapshots/store.ts';
import { forgetSnapshots, openSnapshots } from '../../src/snapshots/snapshots.ts';
import { describeTree, git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { copyOf, inChild, manyFiles, openCopySnapshots, sh, snapshot, storeFiles } from './support.ts';

const flipByte = (file) => {
  const bytes = readFileSync(file);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(file, bytes);
};

/** A new process takes a snapshot and writes it out, so that no cache can hide a loss. */
function expectWholeSnapshot(root) {
  const copy = tempFolder();
  expect(inChild(root, [{ snapshot: {} }, { writeOut: copy }]).results[1]).toBeNull();
  expect(describeTree(copy)).toEqual(describeTree(root));
  return copy;
}

test.each([
  ['removed', rmSync],
  ['cut short', (file) => truncateSync(file, 1000)],
  ['changed', flipByte],
])('U14: a pack that was %s is reported, and the next snapshot is whole', async (_, damage) => {
  const root = tempFolder({ ...manyFiles(), big: randomBytes(500_000) });
  const { id } = await snapshot(root);
  storeFiles(root, 'packs').forEach((file) => damage(file));
  await expect(openSnapshots(root).readFile(id, 'big')).rejects.toMatchObject({ code: 'damaged_object' });
  expectWholeSnapshot(root);
});

test.each(['packs', 'links'])('U14: lost %s are noticed before a turn relies on them', async (kind) => {
  const root = tempRepository(manyFiles());
  await snapshot(root);
  rmSync(join(storeFolder(root), kind), { recursive: true });
  expect(git(expectWholeSnapshot(root), 'fsck', '--strict')).toBe('');
});

test('new links spare the next snapshot a listing of all, and hide no loss of an earlier one', async () => {
  const root = tempRepository(manyFiles());
  const commit = (message) => git(root, 'commit', '-q', '--allow-empty', '-m', message);
  await snapshot(root);
  const queries = vi.spyOn(SnapshotStore.prototype, 'rows');
  onTestFinished(() => queries.mockRestore());
  const listings = () => queries.mock.calls.filter(([sql]) => sql.includes('FROM links')).length;
  for (const message of ['one', 'two', 'three']) {
    commit(message);
    await snapshot(root);
  }
  expect(listings()).toBe(0);

  // The loss comes after this snapshot's check, and before its new link.
  commit('four');
  const { linksChangedAt } = Objects.prototype;
  vi.spyOn(Objects.prototype, 'linksChangedAt').mockImplementationOnce(function () {
    const time = linksChangedAt.call(this);
    rmSync(storeFiles(root, 'links')[0]);
    return time;
  });
  await snapshot(root);
  await snapshot(root);
  expect(listings()).toBe(1);
  expect(git(expectWholeSnapshot(root), 'fsck', '--strict')).toBe('');
});

test('U14: a pack that is put back serves again', async () => {
  const root = tempFolder({ file: 'old' });
  const { id } = await snapshot(root);
  const [pack] = storeFiles(root, 'packs');
  renameSync(pack, `${root}.pack`);
  writeFiles(root, { file: 'new' });
  await snapshot(root);
  renameSync(`${root}.pack`, pack);
  expect(String(await openSnapshots(root).readFile(id, 'file'))).toBe('old');
});

test('copies share the open store of their workspace, and its last user closes it', async () => {
  const root = tempFolder({ file: '' });
  const index = indexFile(storeFolder(root));
  const timesOpen = () =>
    readdirSync('/proc/self/fd').filter(
      (fd) => ifPresent(() => readlinkSync(`/proc/self/fd/${fd}`)) === index,
    ).length;
  const [last, ...others] = [1, 2, 3].map(() => openCopySnapshots(root, tempFolder({ file: 'copy' })));
  const [{ id }] = await Promise.all([last, ...others].map((copy) => copy.snapshot({ limits: {} })));
  expect(timesOpen()).toBe(1);
  others.forEach(forgetSnapshots);
  expect(String(await last.readFile(id, 'file'))).toBe('copy');
  forgetSnapshots(last);
  expect(timesOpen()).toBe(0);
});

test('a store that was removed under a running process starts afresh', async () => {
  const root = tempFolder(manyFiles());
  const ws = openSnapshots(root);
  ws.pin('turn', [(await snapshot(root)).id]);
  rmSync(process.env.CHIMERA_HOME, { recursive: true });
  expect(ws.isPinned('turn')).toBe(false);
  expect(describeTree(await copyOf(ws, (await snapshot(root)).id))).toEqual(describeTree(root));
});

test.each([
  ['damaged_store', (file) => writeFileSync(file, randomBytes(statSync(file).size))],
  [
    'newer_format',
    (file) => {
      using db = new DatabaseSync(file);
      db.exec('PRAGMA user_version = 99');
    },
  ],
])('an index that cannot be used is refused as %s', async (code, spoil) => {
  const root = tempFolder({ file: '' });
  inChild(root, [{ snapshot: {} }]);
  spoil(indexFile(storeFolder(root)));
  await expect(snapshot(root)).rejects.toMatchObject({ kind: 'usage', code });
});

test('U14: on a full disk there is no snapshot and no loss, and room is enough to go on', () => {
  const root = tempFolder({ file: 'precious' });
  const [first, last] = [tempFolder(), tempFolder()];
  const prefix = [
    'unshare',
    '-rm',
    'sh',
    '-c',
    'mount -t tmpfs -o size=2m none "$CHIMERA_HOME" && exec "$@"',
    'sh',
  ];
  const { results } = inChild(
    root,
    [
      { snapshot: {} },
      { sh: 'head -c 40M /dev/urandom | split -b 1M - big' },
      { snapshot: {} },
      { sh: 'rm big*; echo changed > file; cat /dev/zero > "$CHIMERA_HOME/filler" 2> /dev/null || true' },
      { snapshot: {} },
      { writeOut: first },
      { sh: 'rm "$CHIMERA_HOME/filler"' },
      { snapshot: {} },
      { writeOut: last },
    ],
    { prefix },
  );
  expect([results[2].error.code, results[4].error.code]).toEqual(['disk_full', 'disk_full']);
  expect(readFileSync(join(first, 'file'), 'utf8')).toBe('precious');
  expect(describeTree(last)).toEqual(describeTree(root));
});

test('U13: a kill at each step of a snapshot loses nothing', async () => {
  const root = tempRepository({ file: '0' });
  const ws = openSnapshots(root);
  const { id } = await snapshot(root);
  const original = describeTree(root);
  ws.pin('earlier', [id]);
  let step = 0;
  for (let killed = true; killed;) {
    writeFiles(root, { file: `${++step}`, large: randomBytes(1_100_000) });
    git(root, 'add', 'file');
    ({ killed } = inChild(root, [{ snapshot: {} }, { pin: `turn ${step}` }], {
      env: { KILL_AT: `${step}` },
    }));
    const copy = await copyOf(ws, (await snapshot(root)).id);
    expect(describeTree(copy)).toEqual(describeTree(root));
    expect(git(copy, 'show', ':file')).toBe(`${step}`);
  }
  expect(step).toBeGreaterThan(12);
  await collectGarbage({});
  expect(describeTree(await copyOf(ws, id))).toEqual(original);
});

test('U13: a kill at each step of gc loses nothing', async () => {
  const root = tempFolder({ kept: randomBytes(100_000), dropped: randomBytes(100_000) });
  inChild(root, [{ snapshot: {} }, { pin: 'old' }, { sh: 'rm dropped' }, { snapshot: {} }, { pin: 'new' }]);
  const start = process.env.CHIMERA_HOME;
  let step = 0;
  for (let killed = true; killed;) {
    process.env.CHIMERA_HOME = `${start}-${++step}`;
    sh(root, `cp -a ${start} ${process.env.CHIMERA_HOME}`);
    ({ killed } = inChild(root, [{ gc: { quota_bytes: 1 } }], { env: { KILL_AT: `${step}` } }));
    const ws = openSnapshots(root);
    expect(ws.isPinned('new')).toBe(true);
    await collectGarbage({ quota_bytes: 1 });
    expect(storeFiles(root, 'packs').reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(
      110_000,
    );
    const packs = storeFiles(root, 'packs');
    expect(describeTree(await copyOf(ws, (await snapshot(root)).id))).toEqual(describeTree(root));
    // Nothing had to be stored again.
    expect(storeFiles(root, 'packs')).toEqual(packs);
  }
  expect(step).toBeGreaterThan(10);
});
