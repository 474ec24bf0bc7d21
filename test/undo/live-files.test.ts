import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { chimera } from '../support/cli.ts';
import { describeTree, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { NOTHING, pathsOf, redo, shell, turn, undo } from './turns.ts';

const SERVER = `
  const db = new (require('node:sqlite').DatabaseSync)('dev.db');
  db.exec('PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS rows (n)');
  const log = fs.openSync('dev.log', 'a');
  const server = http.createServer((request, response) => {
    db.exec('INSERT INTO rows VALUES (1)');
    fs.writeSync(log, 'request\\n');
    response.end();
  }).listen(0, '127.0.0.1', () => console.log(server.address().port));`;

async function startServer(cwd) {
  const server = spawn(process.execPath, ['-e', SERVER], { cwd });
  onTestFinished(() => server.kill('SIGKILL'));
  const url = `http://127.0.0.1:${Number((await once(server.stdout, 'data'))[0].toString())}`;
  const crash = () => (server.kill('SIGKILL'), once(server, 'exit'));
  return { pid: server.pid, url, crash, request: `${process.execPath} -e 'fetch("${url}")'` };
}

const sql = (statement) =>
  `${process.execPath} -e "const db = new (require('node:sqlite').DatabaseSync)('dev.db'); db.exec('${statement}'); db.close()"`;

function rowsIn(root) {
  using db = new DatabaseSync(join(root, 'dev.db'));
  return db.prepare('SELECT count(*) AS rows FROM rows').get().rows;
}

test.each([
  ['ignored', 'dev.*\n'],
  ['not ignored', ''],
])('U20: a server holds a database and a log, %s, through the turn and the undo', async (_, ignored) => {
  const root = tempRepository({ '.gitignore': ignored, 'app.js': 'old' });
  const server = await startServer(root);
  await turn(root, `echo new > app.js; ${server.request}`);
  await fetch(server.url);

  const result = await undo(root);
  expect(result).toMatchObject({ code: 4, restored: ['app.js'], conflicts: [] });
  expect(result.failed).toContainEqual({
    path: 'dev.db-wal',
    reason: expect.stringContaining(`pid ${server.pid}`),
  });
  expect(pathsOf(ignored ? result.kept : result.failed)).toContain('dev.log');
  await fetch(server.url);
  await server.crash();
  expect((await undo(root, ['--on-conflict', 'keep'])).code).toBe(0);
  expect([rowsIn(root), readText(root, 'dev.log')]).toEqual([3, 'request\n'.repeat(3)]);
});

test.each([0, 1000])(
  'a database among %i files goes back only with a log that the turn never saw',
  async (files) => {
    const root = tempFolder({ 'dev.log': '' });
    shell(root, sql('PRAGMA journal_mode = WAL; CREATE TABLE rows (n)'));
    const before = describeTree(root);
    await turn(
      root,
      `${sql('INSERT INTO rows VALUES (1)')}; mkdir new; cd new; seq ${files} | xargs -r touch`,
    );
    const server = await startServer(root);
    await fetch(server.url);
    await server.crash();
    shell(root, ': > dev.log');
    const crashed = describeTree(root);

    expect(pathsOf((await undo(root)).conflicts)).toContain('dev.db');
    expect(describeTree(root)).toEqual(crashed);
    await undo(root, ['--on-conflict', 'overwrite', '--path', 'dev.db', '--path', 'new']);
    expect(describeTree(root)).toEqual(before);
  },
);

test('a log that appears after the undo survives a second undo, and stops a redo', async () => {
  const root = tempFolder();
  shell(root, sql('PRAGMA journal_mode = WAL; CREATE TABLE rows (n)'));
  await turn(root, sql('INSERT INTO rows VALUES (1)'));
  await undo(root);
  const server = await startServer(root);
  await fetch(server.url);
  await server.crash();
  const crashed = describeTree(root);

  expect(await undo(root, ['--on-conflict', 'overwrite'])).toMatchObject(NOTHING);
  expect(pathsOf((await redo(root)).conflicts)).toContain('dev.db');
  expect(describeTree(root)).toEqual(crashed);
});

test('a file open for writing is left, a file open for reading is not, and a second undo finishes', async () => {
  const root = tempFolder({ written: 'old', read: 'old' });
  const before = describeTree(root);
  await turn(root, 'echo new | tee written read');
  const open = [openSync(join(root, 'written'), 'a'), openSync(join(root, 'read'), 'r')];
  expect(await undo(root)).toMatchObject({
    code: 4,
    restored: ['read'],
    failed: [{ path: 'written', reason: expect.stringContaining(`pid ${process.pid}`) }],
  });
  open.forEach((fd) => closeSync(fd));
  expect(await undo(root)).toMatchObject({ code: 0, restored: ['written'] });
  expect(describeTree(root)).toEqual(before);
});

test('a save just after the last check of a file is kept, whether undo replaces or removes the file', async () => {
  const saves = {
    'in place': (file) => `echo mine >> ${file}`,
    'by rename': (file) => `(cat ${file}; echo mine) > new; mv new ${file}`,
    'opened, and written later': (file) =>
      `exec 3>> ${file}; (until [ -e go ]; do sleep 0.02; done; echo mine >&3) &`,
  };
  const cases = Object.values(saves).flatMap((save) => ['edited', 'added'].map((file) => [file, save(file)]));
  await Promise.all(
    cases.map(async ([file, SAVE]) => {
      const root = tempFolder({ edited: 'old\n' });
      await turn(root, 'echo agent | tee edited added');
      const NODE_OPTIONS = `--import=${join(import.meta.dirname, 'save-at.entry.js')}`;
      const result = await undo(root, [], { env: { NODE_OPTIONS, SAVE, SAVE_AT: join(root, file) } });
      shell(root, 'touch go');
      expect(result.failed, SAVE).toEqual([{ path: file, reason: 'It changed just now. Try again.' }]);
      await expect.poll(() => readText(root, file)).toBe('agent\nmine\n');
      expect(Object.keys(describeTree(root)).filter((name) => name.includes('.'))).toEqual([]);
    }),
  );
});

/** Leaves a folder in which undo was killed just after it had moved a save of `file` aside. */
async function killedAfterSave(file) {
  const root = tempFolder({ edited: 'old\n' });
  await turn(root, `echo agent > ${file}`);
  const env = {
    NODE_OPTIONS: `--import=${join(import.meta.dirname, 'save-at.entry.js')}`,
    SAVE: `echo mine >> ${file}`,
    SAVE_AT: join(root, file),
    KILL_AFTER_SAVE: '1',
  };
  expect((await chimera(['undo'], { cwd: root, env })).signal).toBe('SIGKILL');
  return root;
}

test.each(['edited', 'added'])(
  'a save of %s that a killed undo had moved aside goes back to its place',
  async (file) => {
    const root = await killedAfterSave(file);
    await turn(root, 'true');
    const texts = Object.fromEntries(readdirSync(root).map((name) => [name, readText(root, name)]));
    expect(texts).toEqual({ edited: 'old\n', [file]: 'agent\nmine\n' });
  },
);

test('such a save is kept beside a later one', async () => {
  await Promise.all(
    ['edited', 'n'.repeat(250)].map(async (file) => {
      const root = await killedAfterSave(file);
      shell(root, `echo later > ${file}`);
      await turn(root, 'true');
      const others = readdirSync(root).filter((name) => name !== 'edited' && name !== file);
      expect(others).toEqual([expect.stringMatching(/^(\w+\.)?saved-\w+$/)]);
      expect([readText(root, file), readText(root, others[0])]).toEqual(['later\n', 'agent\nmine\n']);
    }),
  );
});

test('a file that is mapped for writing is left, though no descriptor is open', async () => {
  const root = tempFolder({ mapped: 'old' });
  await turn(root, 'echo new > mapped');
  const map = `import ctypes, os, sys
fd = os.open('mapped', os.O_RDWR)
ctypes.CDLL(None).mmap(None, ctypes.c_size_t(4), 3, 1, fd, ctypes.c_long(0))
os.close(fd)
print(flush=True)
sys.stdin.read()`;
  const mapper = spawn('/usr/bin/python3', ['-c', map], { cwd: root });
  onTestFinished(() => mapper.kill());
  await once(mapper.stdout, 'data');
  expect((await undo(root)).failed).toEqual([
    { path: 'mapped', reason: expect.stringContaining('Another program has mapped open for writing') },
  ]);
});
