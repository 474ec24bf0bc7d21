import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { UndoResult } from '../../src/contract/undo.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { describeTree, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';

const turn = async (cwd, command) => (await chimeraJson(['exec', '--', 'sh', '-c', command], { cwd })).json;

test('log is newest first, show takes the start of an id, and --and-later goes back to before a turn', async () => {
  const cwd = tempFolder({ 'a.txt': 'start\n' });
  const start = describeTree(cwd);
  const first = await turn(cwd, 'echo one > a.txt');
  const second = await turn(cwd, 'echo two > a.txt; touch b');
  expect((await chimeraJson(['log'], { cwd })).json).toEqual([second, first]);
  expect((await chimeraJson(['log', '-n', '1'], { cwd })).json).toEqual([second]);
  expect((await chimeraJson(['show', first.turn_id.slice(0, 6)], { cwd })).json).toEqual(first);

  expect((await chimera(['undo', first.turn_id, '--and-later'], { cwd })).code).toBe(0);
  expect(describeTree(cwd)).toEqual(start);
  expect((await chimera(['log'], { cwd })).stdout).toMatch(/2 files +\[undone\] .*\n.*1 file +\[undone\] /);
});

test('diff gives bytes that git applies, and names on stderr what it leaves out', async () => {
  const files = {
    '.gitignore': 'out\n',
    'latin.txt': Buffer.from('caf\xe9\r\n', 'latin1'),
    '.env': 'KEY=old-value\n',
  };
  const [cwd, copy] = [tempRepository(files), tempRepository(files)];
  await turn(cwd, String.raw`printf 'th\351\r\n' >> latin.txt; echo built > out; echo KEY=new-value > .env`);

  const { stdout, stderr } = await chimera(['diff'], { cwd });
  expect(stdout).not.toMatch(/new-value|built/);
  expect(stderr).toMatch(/\.env[^]*out/);

  const all = ['diff', '--include-ignored', '--include-secrets'];
  const prefix = ['sh', '-c', '"$@" | git -C "$0" apply', copy];
  expect((await chimera(all, { cwd, prefix })).code).toBe(0);
  expect(describeTree(copy)).toEqual(describeTree(cwd));

  const { patch, encoding } = (await chimeraJson(all, { cwd })).json;
  execFileSync('git', ['apply', '--reverse'], { cwd: copy, input: Buffer.from(patch, encoding) });
  expect(readText(copy, '.env')).toBe(files['.env']);
});

test('a conflict is exit 4 with the result, and changes nothing until the user chooses', async () => {
  const cwd = tempFolder({ 'a.txt': 'start\n' });
  await turn(cwd, 'echo turn > a.txt');
  writeFiles(cwd, { 'a.txt': 'mine\n' });

  const { code, json } = await chimeraJson(['undo'], { cwd });
  expect(code).toBe(4);
  expect(UndoResult.parse(json)).toMatchObject({ ok: false, conflicts: [{ path: 'a.txt' }] });
  const preview = await chimera(['undo', '--on-conflict', 'overwrite', '--dry-run'], { cwd });
  expect(preview.stdout).toContain('nothing was changed');
  expect(readText(cwd, 'a.txt')).toBe('mine\n');

  expect((await chimera(['undo', '--on-conflict', 'overwrite'], { cwd })).code).toBe(0);
  expect(readText(cwd, 'a.txt')).toBe('start\n');
  expect((await chimera(['redo'], { cwd })).code).toBe(0);
  expect(readText(cwd, 'a.txt')).toBe('mine\n');
});

test('--path starts at the current folder, else at the workspace, and --hunk counts from 1', async () => {
  const lines = Array.from({ length: 30 }, (_, index) => `line ${index}\n`).join('');
  const root = tempRepository({ 'sub/long.txt': lines });
  const cwd = join(root, 'sub');
  await turn(root, "touch x sub/x sub/y; sed -i '1s/^/top /;$s/^/end /' sub/long.txt");

  expect((await chimeraJson(['undo', '--path', 'x', '--path', 'sub/y'], { cwd })).json.removed).toEqual([
    'sub/x',
    'sub/y',
  ]);
  await chimera(['undo', '--hunk', 'long.txt:2'], { cwd });
  expect(readText(cwd, 'long.txt')).toBe(`top ${lines}`);
  expect((await chimera(['show'], { cwd })).stdout).toMatch(
    /M sub\/long.txt +\+2 -2 · undone in part\n +A sub\/x +undone\n +A sub\/y +undone\n +A x\n/,
  );
  expect((await chimeraJson(['undo', '--path', '../..'], { cwd })).json.error.code).toBe('bad_path');
  await chimera(['undo', '--path', '.'], { cwd });
  expect(existsSync(join(root, 'x'))).toBe(true);
  await chimera(['undo', '--path', '.'], { cwd: root });
  expect(existsSync(join(root, 'x'))).toBe(false);
});

test('an ignored folder that is one entry is undone when all its files are, however many folders are', async () => {
  const cwd = tempRepository({ '.gitignore': 'out\n' });
  await turn(
    cwd,
    'touch source; mkdir -p out/most/a out/most/b; touch out/last; cd out/most; touch $(seq 1000)',
  );
  const shown = async () => (await chimeraJson(['show'], { cwd })).json.changes[0];
  await chimera(['undo', '--path', 'out/most'], { cwd });
  expect(await shown()).toMatchObject({ path: 'out', count: 1001, undone: 'some' });
  await chimera(['undo', '--path', 'out'], { cwd });
  expect((await shown()).undone).toBe('all');
});

test('an undo that finds nothing names the folder or the earlier turn that has something', async () => {
  const cwd = tempFolder({ 'posts/a.md': 'a' });
  const { turn_id } = await turn(cwd, 'rm posts/a.md');
  await turn(cwd, 'true');
  expect((await chimera(['undo'], { cwd: join(cwd, 'posts') })).stderr).toContain(`-C ${cwd}`);
  expect((await chimera(['undo'], { cwd })).stdout).toContain(`chimera undo ${turn_id.slice(0, 8)}`);
  const { error } = (await chimeraJson(['undo', turn_id, '--hunk', 'posts/a.md:4'], { cwd })).json;
  expect(error.message).toMatch(/^The patch of posts.a.md has only \d hunks?\.$/);
});
