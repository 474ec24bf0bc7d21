import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { describeTree, readText, tempFolder, writeFiles } from '../support/tree.ts';

const [COMPOSED, DECOMPOSED] = ['NFC', 'NFD'].map((form) => 'café.txt'.normalize(form));
const FILES = { 'Readme.md': 'r', 'Src/a.js': 'a', 'Src/b.js': 'b', 'private/key': 'k', [COMPOSED]: 'c' };

let backing, mountPoint, driver;
let projects = 0;

// The mount is in a namespace of the driver's own, and goes when it does.
beforeAll(async () => {
  [backing, mountPoint] = [tempFolder(), tempFolder()];
  const script = join(import.meta.dirname, 'caseless.py');
  driver = spawn('unshare', ['-rm', '/usr/bin/python3', script, backing, mountPoint]);
  const failure = text(driver.stderr).then((complaint) => Promise.reject(new Error(complaint)));
  await Promise.race([once(driver.stdout, 'data'), failure]);
});
afterAll(() => void driver.kill('SIGKILL'));

/** `folder` is the plain one behind the mount. */
function project(files = FILES) {
  const name = `Project${projects++}`;
  const folder = join(backing, name);
  mkdirSync(folder);
  writeFiles(folder, files);
  const prefix = ['nsenter', '--preserve-credentials', '-U', '-m', '-t', String(driver.pid)];
  const run = async ([command, ...args], { spelt = name, env } = {}) =>
    (await chimeraJson([command, '-C', join(mountPoint, spelt), ...args], { prefix, env })).json;
  const exec = (script) => run(['exec', '--sandbox', 'off', '--', 'sh', '-c', script]);
  return { name, folder, run, exec };
}

const respell = (from, to) => `mv ${from} aside && mv aside ${to}`;

test('renames by case or Unicode form alone are undone and redone exactly', async () => {
  const { folder, run, exec } = project();
  const before = describeTree(folder);
  const renames = [respell('Readme.md', 'README.md'), respell('Src', 'src'), respell(COMPOSED, DECOMPOSED)];
  const { changes } = await exec(`${renames.join(' && ')} && echo edited > SRC/A.JS`);
  expect(changes.filter(({ kind }) => kind === 'added').map(({ path }) => path)).toEqual(
    ['README.md', DECOMPOSED, 'src/a.js', 'src/b.js'].sort(),
  );
  const after = describeTree(folder);

  expect(await run(['undo'])).toMatchObject({ ok: true });
  expect(describeTree(folder)).toEqual(before);
  expect(await run(['redo'])).toMatchObject({ ok: true });
  expect(describeTree(folder)).toEqual(after);
});

test('a renamed folder that has to stay is not emptied, and the advice lets undo finish', async () => {
  const { folder, run, exec } = project();
  await exec(respell('Src', 'src'));
  writeFiles(folder, { 'src/mine.js': 'mine' });
  const mine = describeTree(folder);

  const { ok, failed, removed, restored } = await run(['undo']);
  expect({ ok, removed, restored }).toEqual({ ok: false, removed: [], restored: [] });
  expect(failed[0].reason).toMatch(/^src is in the way: this file system takes it for Src\./);
  expect(describeTree(folder)).toEqual(mine);

  renameSync(join(folder, 'src'), join(folder, 'Src'));
  expect(await run(['undo'])).toMatchObject({ ok: true });
  expect(['a', 'b', 'mine'].map((name) => readText(folder, `Src/${name}.js`))).toEqual(['a', 'b', 'mine']);
});

test('a namesake behind a link that replaced a folder is in nobody’s way', async () => {
  const { folder, run, exec } = project({ 'Src/a.js': 'a', 'other/A.js': 'other' });
  const before = describeTree(folder);
  await exec('rm -r Src && ln -s other Src');
  expect(readText(folder, 'Src/A.js')).toBe('other');
  expect(await run(['undo'])).toMatchObject({ ok: true });
  expect(describeTree(folder)).toEqual(before);
});

test("a deleted file does not come back over the user's namesake", async () => {
  const { folder, run, exec } = project();
  await exec(`rm ${COMPOSED}`);
  writeFiles(folder, { [DECOMPOSED]: 'mine' });
  const { failed } = await run(['undo', '--on-conflict', 'overwrite']);
  expect(failed).toEqual([
    { path: COMPOSED, reason: expect.stringContaining(`${DECOMPOSED} is in the way`) },
  ]);
  expect(readText(folder, DECOMPOSED)).toBe('mine');
});

test('another spelling passes no guard, and a write under one is undone as the agent’s', async () => {
  const { name, folder, run } = project({ ...FILES, 'opencode.json': '{}' });
  const before = describeTree(folder);
  const guarded = ['PRIVATE/key', 'LOCKED.txt', 'OpenCode.json', '.MCP.json', '.Claude/Hooks/start'];
  const steps = [...guarded, 'SRC/A.JS', 'src/new.js'].map((path) => ({ fsWrite: path, content: 'x' }));
  const region = ['--write-region', '!private', '--write-region', '!locked.txt'];
  const { changes } = await run(scriptedRun([{ tool: 'Look' }, ...steps], '--sandbox', 'off', ...region));
  expect(changes).toMatchObject([
    { path: 'Src/a.js', by: 'executor', reported: true },
    { path: 'Src/new.js', by: 'executor', reported: true },
  ]);

  expect(await run(['undo'], { spelt: name.toLowerCase() })).toMatchObject({ ok: true });
  expect(describeTree(folder)).toEqual(before);
});

test('credentials stay hidden under another spelling', async () => {
  const home = project({ '.ssh/config': 'Host secret', 'work/a': 'a' });
  const { answer } = await home.run(scriptedRun([{ fsRead: '../.SSH/Config' }], '--sandbox', 'off'), {
    spelt: `${home.name}/work`,
    env: { HOME: join(mountPoint, home.name) },
  });
  expect(answer).toMatch(/refused.*It holds credentials/);
});
