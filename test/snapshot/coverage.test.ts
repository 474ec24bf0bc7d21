import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, lstatSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { contentHash } from '../../src/snapshots/objects/hash.ts';
import { nameFromBytes, nameToBytes } from '../../src/snapshots/names.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { AS_NORMAL_USER } from '../support/cli.ts';
import { describeTree, tempFolder, tempRepository } from '../support/tree.ts';
import {
  copyOf,
  inChild,
  kindsOf,
  manyFiles,
  openCopySnapshots,
  sh,
  snapshot,
  storeFiles,
  turn,
} from './support.ts';

const MIB = 1 << 20;
const packedBytes = (root) => storeFiles(root, 'packs').reduce((sum, file) => sum + statSync(file).size, 0);

test('U1, U2: every kind of entry comes back exactly', async () => {
  const sizes = [0, 1, MIB - 1, MIB, MIB + 1, 2 * MIB, 30 * MIB + 5];
  const root = tempFolder({
    ...Object.fromEntries(sizes.map((size) => [`sized/${size}`, randomBytes(size)])),
    'crlf.txt': '\ufeffone\r\ntwo\r\n',
    'latin1.txt': Buffer.from('caf\xe9\n', 'latin1'),
    'run.sh': '',
  });
  sh(
    root,
    'chmod 4750 run.sh; mkdir -p empty/inner; chmod 500 empty; ln -s nowhere dangling; ln -s /etc outside; ln crlf.txt twin',
  );
  const ws = openSnapshots(root);
  const { id, uncovered } = await snapshot(root);
  const copy = await copyOf(ws, id);
  expect(uncovered).toEqual([]);
  expect(describeTree(copy)).toEqual(describeTree(root));
  expect(statSync(join(copy, 'run.sh')).mtimeMs).toBeCloseTo(statSync(join(root, 'run.sh')).mtimeMs, 1);
  for (const size of sizes)
    expect(ws.entry(id, `sized/${size}`).hash).toBe(
      await contentHash([readFileSync(join(root, `sized/${size}`))]),
    );
});

test('U1, U6: changes of content, mode, target and kind are all seen', async () => {
  const root = tempFolder({
    edit: 'a\n',
    mode: '',
    gone: '',
    'was-file': '',
    'was-folder/inner': '',
    same: 'x',
  });
  sh(root, 'ln -s edit link');
  const outside = tempFolder({ inner: 'outside' });
  const { ws, after, kinds } = await turn(
    root,
    `echo b >> edit; chmod +x mode; rm gone was-file; mkdir was-file empty; touch was-file/new same
     ln -sf same link; rm -r was-folder; ln -s ${outside} was-folder`,
  );
  expect(kinds).toEqual({
    edit: 'modified',
    gone: 'deleted',
    link: 'modified',
    mode: 'modified',
    'was-file': 'deleted',
    'was-file/new': 'added',
    'was-folder': 'added',
    'was-folder/inner': 'deleted',
  });
  expect(ws.entry(await ws.snapshotPaths(after, ['was-folder/inner']), 'was-folder/inner')).toBeNull();
});

test.each([
  ['a small tree', {}],
  ['a swept tree', manyFiles()],
])('U5: a same-size edit with its mtime put back is seen in %s', async (_, files) => {
  const root = tempFolder({ ...files, 'deep/file': '0', times: '' });
  const ws = openSnapshots(root);
  for (let round = 1; round < 10; round++) {
    const { kinds, after } = await turn(root, `printf ${round} > deep/file; touch -r times deep/file`);
    expect(kinds).toEqual({ 'deep/file': 'modified' });
    expect(String(await ws.readFile(after, 'deep/file'))).toBe(String(round));
  }
});

test('U19: any bytes round-trip as a name', async () => {
  await fc.assert(
    fc.property(
      fc.oneof(
        fc.uint8Array(),
        fc.string({ unit: 'binary' }).map((text) => Buffer.from(text)),
      ),
      (bytes) => {
        const name = JSON.parse(JSON.stringify(nameFromBytes(Buffer.from(bytes))));
        expect(nameToBytes(name)).toEqual(Buffer.from(bytes));
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

test('U19: odd names are kept apart, and their changes are seen', async () => {
  const root = tempFolder(manyFiles());
  const names = `$'\\xff' $'\\xfe' $'\\xef\\xbf\\xbd' $'a\\nb' 'back\\slash' __proto__ ' ' ...`;
  sh(
    root,
    `mkdir $'d\\xfe' $'d\\xff' odd; for n in ${names}; do echo "$n" | tee -- "odd/$n" $'d\\xff'/"$n"; done; ln -s $'\\xfd' link`,
  );
  const tree = describeTree(root);
  const { ws, before, kinds } = await turn(root, `echo more | tee -a odd/$'\\xfe' $'d\\xff'/$'a\\nb'`);
  expect(kinds).toEqual({ 'odd/\udcfe': 'modified', 'd\udcff/a\nb': 'modified' });
  expect(describeTree(await copyOf(ws, before))).toEqual(tree);
});

test('U19: a FIFO and a socket are named as uncovered, also where git expects a file', async () => {
  const root = tempRepository({ file: '' });
  sh(root, 'mkfifo pipe .gitignore .git/commondir');
  await using server = createServer().listen(join(root, 'socket'));
  await once(server, 'listening');
  const { uncovered, kinds } = await turn(root, 'touch new');
  expect(kinds).toEqual({ new: 'added' });
  expect(uncovered).toEqual([
    { path: '.git/commondir', reason: 'is a named pipe' },
    { path: '.gitignore', reason: 'is a named pipe' },
    { path: 'pipe', reason: 'is a named pipe' },
    { path: 'socket', reason: 'is a socket' },
  ]);
});

test('U19: what becomes unreadable or readable never looks deleted or added', () => {
  const root = tempFolder({ file: 'x', 'closed/a': '', 'unsearchable/b': '' });
  const snapshotAndCompare = [{ snapshot: {} }, { compare: null }];
  const { results } = inChild(
    root,
    [
      { snapshot: {} },
      { sh: 'chmod 0 file closed; chmod 444 unsearchable' },
      ...snapshotAndCompare,
      { sh: 'chmod 755 file closed unsearchable' },
      ...snapshotAndCompare,
    ],
    { prefix: AS_NORMAL_USER },
  );
  const reason = 'cannot be read: permission denied';
  expect(results[2].uncovered).toEqual(
    ['closed', 'file', 'unsearchable/b'].map((path) => ({ path, reason })),
  );
  expect(kindsOf(results[3])).toEqual({ file: 'modified' });
  expect(results[5].uncovered).toEqual([]);
  expect(kindsOf(results[6])).toEqual({ file: 'modified' });
});

test('a path too long for the system is uncovered', async () => {
  const root = tempFolder();
  sh(root, `for i in $(seq 20); do mkdir ${'x'.repeat(250)}; cd ${'x'.repeat(250)}; done; touch file`);
  expect((await snapshot(root)).uncovered).toEqual([
    expect.objectContaining({ reason: 'its path is too long for this system' }),
  ]);
});

test('a copy, a rename and an append store no bytes twice', async () => {
  const root = tempFolder({ big: randomBytes(20 * MIB), small: randomBytes(300_000) });
  sh(root, 'cp big big2; cp small small2');
  await snapshot(root);
  const first = packedBytes(root);
  expect(first).toBeLessThan(20 * MIB + 320_000);
  await turn(root, 'mkdir to; mv big to/moved; cp small to/copied; echo more >> big2');
  expect(packedBytes(root) - first).toBeLessThan(5000);
});

test('a snapshot with no change stores nothing', async () => {
  const root = tempRepository(manyFiles());
  const { id } = await snapshot(root);
  const packs = storeFiles(root, 'packs');
  expect((await snapshot(root)).id).toBe(id);
  expect(storeFiles(root, 'packs')).toEqual(packs);
});

test('files that are written during a snapshot are whole or uncovered', async () => {
  const root = tempFolder({ log: '', churn: Buffer.alloc(8 * MIB) });
  const program = `
    const fs = require('fs'), fd = fs.openSync('churn', 'r+'), end = Date.now() + 60000;
    for (let n = 1; Date.now() < end; n++) {
      // The count at the start is written last, so it never runs ahead of the one at the end.
      const count = Buffer.alloc(8); count.writeDoubleLE(n);
      fs.writeSync(fd, count, 0, 8, ${8 * MIB - 8}); fs.writeSync(fd, count, 0, 8, 0);
      fs.appendFileSync('log', 'line\\n');
      fs.writeFileSync('fleeting', 'x'); fs.unlinkSync('fleeting');
      if (n === 1) console.log('started');
    }`;
  const writer = spawn(process.execPath, ['-e', program], { cwd: root });
  onTestFinished(() => void writer.kill('SIGKILL'));
  await once(writer.stdout, 'data');
  const ws = openSnapshots(root);
  for (let round = 0; round < 5; round++) {
    const { id, uncovered } = await snapshot(root);
    expect(String(await ws.readFile(id, 'log')).replaceAll('line\n', '.')).toMatch(/^\.+$/);
    const churn = await ws.readFile(id, 'churn');
    if (churn) expect(churn.readDoubleLE(8 * MIB - 8) - churn.readDoubleLE(0)).toBeLessThanOrEqual(1);
    else expect(uncovered).toContainEqual({ path: 'churn', reason: 'kept changing while it was read' });
  }
});

test('a turn that removes the workspace itself still has its changes', async () => {
  const root = tempFolder({ 'a/b': '' });
  expect((await turn(root, `cd /; rm -r ${root}`)).kinds).toEqual({ 'a/b': 'deleted' });
  await expect(snapshot(root)).rejects.toMatchObject({ code: 'workspace_unreadable' });
});

test('CHIMERA_HOME inside the workspace is left out and named', async () => {
  const root = tempFolder({ file: '' });
  process.env.CHIMERA_HOME = join(root, 'state/chimera');
  const { kinds, uncovered } = await turn(root, 'echo x > file');
  expect(kinds).toEqual({ file: 'modified' });
  expect(uncovered).toEqual([{ path: 'state/chimera', reason: "holds Chimera's own state" }]);
});

test('only its owner can read the store', async () => {
  const root = tempFolder({ ...manyFiles(), '.env': 'KEY=1' });
  await snapshot(root);
  expect(sh(process.env.CHIMERA_HOME, 'find snapshots -name checklist')).not.toBe('');
  expect(sh(process.env.CHIMERA_HOME, 'find snapshots -perm /077')).toBe('');
});

test('snapshotPaths reads the named paths and no others', async () => {
  const root = tempFolder({ a: '1', b: '1', 'dir/c': '1', gone: '' });
  const ws = openSnapshots(root);
  const { id } = await snapshot(root);
  sh(root, 'echo 2 | tee a b dir/c dir/d; rm gone; mkdir -p x/y; touch x/y/z x/other');
  const next = await ws.snapshotPaths(id, ['a', 'dir', 'gone', 'x/y/z', '../escape']);
  expect(kindsOf(await ws.compare(id, next))).toEqual({
    a: 'modified',
    'dir/c': 'modified',
    'dir/d': 'added',
    gone: 'deleted',
    'x/y/z': 'added',
  });
  expect(await ws.snapshotPaths(id, [])).toBe(id);
});

test('a side copy is read into the store of its original, which it does not disturb', async () => {
  const root = tempRepository({ ...manyFiles(), file: 'old' });
  const ws = openSnapshots(root);
  const { id } = await snapshot(root);
  const folder = await copyOf(ws, id);
  writeFileSync(join(folder, 'file'), 'new');
  const attempt = await openCopySnapshots(root, folder).snapshot({ limits: {} });
  sh(root, `rm -rf ${folder}`);
  expect((await ws.diff(id, attempt.id)).map(({ path }) => path)).toEqual(['file']);
  expect(String(await ws.readFile(attempt.id, 'file'))).toBe('new');
  expect((await snapshot(root)).id).toBe(id);
});

test("a fresh copy's first snapshot reads only what was adapted, and its next sees a disguised edit", async () => {
  const root = tempRepository({ ...manyFiles(), adapted: 'old', edited: 'old' });
  sh(root, 'touch -d 2020-01-01 adapted edited');
  const ws = openSnapshots(root);
  const { id } = await snapshot(root);
  const folder = await copyOf(ws, id);
  const changed = async (from, to) => (await ws.diff(from.id, to.id)).map(({ path }) => path);
  writeFileSync(join(folder, 'adapted'), 'new');
  const copy = openCopySnapshots(root, folder);
  const first = await copy.snapshot({ limits: {}, writtenFrom: id });
  expect(await changed({ id }, first)).toEqual(['adapted']);
  expect(await changed(first, await openCopySnapshots(root, folder).snapshot({ limits: {} }))).toEqual([]);
  sh(folder, 'printf new > edited; touch -d 2020-01-01 edited');
  expect(await changed(first, await copy.snapshot({ limits: {} }))).toEqual(['edited']);
  // The caller vouches for the copy, so the same edit beforehand shows that the file is not read.
  const trusting = await openCopySnapshots(root, folder).snapshot({ limits: {}, writtenFrom: id });
  expect(await changed({ id }, trusting)).toEqual(['adapted']);
});

test('secret files are found by name, outside .git and node_modules', async () => {
  const root = tempFolder({
    '.env': '',
    '.env.example': '',
    'a/b/id_rsa': '',
    'node_modules/x/.env': '',
    'a/c.ts': '',
  });
  const { id } = await snapshot(root);
  expect(openSnapshots(root).secretFiles(id)).toEqual(['.env', 'a/b/id_rsa']);
});

test('a cancelled snapshot leaves nothing behind, and the next one works', async () => {
  const root = tempFolder();
  sh(root, 'truncate -s 4G sparse');
  const controller = new AbortController();
  const cancelled = snapshot(root, {}, { signal: controller.signal, onProgress: () => controller.abort() });
  await expect(cancelled).rejects.toMatchObject({ name: 'AbortError' });
  expect(storeFiles(root, 'packs')).toEqual([]);
  sh(root, 'echo small > sparse');
  const copy = await copyOf(openSnapshots(root), (await snapshot(root)).id);
  expect(existsSync(join(copy, 'sparse')) && lstatSync(join(copy, 'sparse')).size).toBe(6);
});
