import { closeSync, lstatSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { storeFolder } from '../../src/snapshots/store.ts';
import { AS_NORMAL_USER, chimera, chimeraJson } from '../support/cli.ts';
import { describeTree, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { store } from './logged-turns.ts';
import { killedAt, numbered, pathsOf, redo, shell, turn, undo } from './turns.ts';

const FILES = {
  'old/a': numbered(9),
  'old/empty': '',
  'old/deep/b': 'b',
  'old/deep/c': 'c',
  'lone.bin': 'x\0y',
};

const inodes = (root, ...paths) => paths.map((path) => lstatSync(join(root, path)).ino);
/** A file that is neither written nor renamed itself keeps its ctime. */
const ctime = (root, path) => lstatSync(join(root, path)).ctimeMs;

test('a renamed file and a renamed folder go back, and forward again, by a rename', async () => {
  const root = tempRepository(FILES);
  shell(root, 'mkdir old/none; ln -s a old/link; chmod 555 old/deep');
  const before = describeTree(root);
  const [identity, untouched] = [inodes(root, 'old', 'old/a', 'lone.bin'), ctime(root, 'old/deep/b')];
  await turn(root, 'mkdir lib; mv old lib/new; mv lone.bin lib/moved.bin');
  const after = describeTree(root);

  const undone = await undo(root, [], { prefix: AS_NORMAL_USER });
  expect(undone).toMatchObject({
    ok: true,
    restored: ['lone.bin', 'old/a', 'old/deep/b', 'old/deep/c', 'old/empty', 'old/link'],
  });
  expect(describeTree(root)).toEqual(before);
  expect([inodes(root, 'old', 'old/a', 'lone.bin'), ctime(root, 'old/deep/b')]).toEqual([
    identity,
    untouched,
  ]);

  expect((await redo(root, [], { prefix: AS_NORMAL_USER })).ok).toBe(true);
  expect(describeTree(root)).toEqual(after);
  expect(inodes(root, 'lib/new', 'lib/new/a', 'lib/moved.bin')).toEqual(identity);
  expect(ctime(root, 'lib/new/deep/b')).toBe(untouched);
});

test('a folder in which the turn also worked is renamed back, and only that work is rewritten', async () => {
  const root = tempFolder(FILES);
  const [before, untouched] = [describeTree(root), ctime(root, 'old/deep/b')];
  await turn(root, 'mv old new; echo turn >> new/a; rm new/deep/c; mkdir new/more; echo x > new/more/x');
  expect((await undo(root)).ok).toBe(true);
  expect([describeTree(root), ctime(root, 'old/deep/b')]).toEqual([before, untouched]);
});

test('a change of case alone is undone by a rename', async () => {
  const root = tempFolder(FILES);
  const untouched = ctime(root, 'old/a');
  await turn(root, 'mv old Old');
  await undo(root);
  expect(ctime(root, 'old/a')).toBe(untouched);
});

test('later work in a renamed folder stays where it was done, and the rest is renamed back', async () => {
  const root = tempFolder(FILES);
  const identity = inodes(root, 'old/deep/b');
  await turn(root, 'mv old new');
  shell(root, 'echo user >> new/a; echo mine > new/deep/mine');
  const edited = describeTree(root);
  expect(pathsOf((await undo(root)).conflicts)).toEqual(['new/a']);
  expect(describeTree(root)).toEqual(edited);

  expect((await undo(root, ['--on-conflict', 'keep'])).ok).toBe(true);
  expect(['new/a', 'new/deep/mine', 'old/a'].map((path) => readText(root, path))).toEqual([
    `${numbered(9)}user\n`,
    'mine\n',
    numbered(9),
  ]);
  expect(inodes(root, 'old/deep/b')).toEqual(identity);
  await redo(root);
  expect(describeTree(root)).toEqual(edited);
});

/** Enough for a folder to be taken as a whole. */
const MANY = Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`old/${n % 3}/${n}`, `${n}\n`]));

test.each([
  ['path by path', {}, 'echo turn >> new/a', 12],
  ['of a whole folder', MANY, 'true', 8],
])('a kill at each step of an undo or a redo by renames is made good: %s', async (_, more, edit, steps) => {
  const root = tempFolder({ 'old/a': 'a', 'old/b': 'b', lone: 'lone', ...more });
  const [before, identity] = [describeTree(root), inodes(root, 'old/b', 'lone')];
  await turn(root, `mv old new; ${edit}; mv lone moved`);
  const after = describeTree(root);
  let kills = 0;
  for (let step = 1, earlier = -1; kills > earlier; step++) {
    earlier = kills;
    kills += await killedAt(step, root, ['undo']);
    expect((await undo(root)).ok).toBe(true);
    expect([describeTree(root), inodes(root, 'old/b', 'lone')]).toEqual([before, identity]);
    kills += await killedAt(step, root, ['redo']);
    expect((await redo(root)).ok).toBe(true);
    expect([describeTree(root), inodes(root, 'new/b', 'moved')]).toEqual([after, identity]);
  }
  expect(kills).toBeGreaterThan(steps);
});

describe('P16: a large folder', () => {
  async function renamed(script = 'mv old new') {
    const root = tempRepository({ ...FILES, ...MANY });
    shell(root, 'mkdir old/none');
    const before = describeTree(root);
    const { turn_id } = await turn(root, script);
    return { root, turn_id, before, after: describeTree(root) };
  }
  const marksOf = (id) => [...store.operations.marks(store.turns.get(id).seq)].length;

  test('goes back with one mark for all its files, and with the result that they would give one by one', async () => {
    const { root, turn_id, before, after } = await renamed(
      'mkdir lib; git mv old lib/new; echo x >> lone.bin',
    );
    const oneByOne = await undo(root, ['--dry-run', '--path', '.']);
    const result = await undo(root);
    expect(result).toEqual(oneByOne);
    expect(result.renamed).toEqual([{ from: 'lib/new/', to: 'old/' }]);
    expect(describeTree(root)).toEqual(before);
    expect(marksOf(turn_id)).toBeLessThan(5);
    expect((await chimeraJson(['diff', `${turn_id}..${turn_id}`], { cwd: root })).json.patch).toBe('');

    const { stdout } = await chimera(['redo'], { cwd: root });
    expect(stdout).toMatch(/Renamed +old\/ → lib\/new\/\nRestored +1 path\n +lone.bin\nFolders/);
    expect([describeTree(root), marksOf(turn_id)]).toEqual([after, 0]);
  });

  test('is marked as undone on a receipt that needs no snapshot', async () => {
    const { root } = await renamed('mv old new; echo turn > lone.bin');
    shell(root, 'echo user > lone.bin');
    await undo(root, ['--on-conflict', 'keep']);
    rmSync(storeFolder(root), { recursive: true });
    expect((await chimera(['show'], { cwd: root })).stdout).toMatch(
      /lone.bin +binary\n +R old\/ → new\/ .* · undone\n/,
    );
  });

  test('can be redone in part', async () => {
    const { root, before, after } = await renamed();
    await undo(root);
    expect(await redo(root, ['--path', 'old/a', '--path', 'new/a'])).toMatchObject({
      restored: ['new/a'],
      removed: ['old/a'],
    });
    expect((await chimeraJson(['show'], { cwd: root })).json.partly_undone).toBe(true);
    await redo(root);
    expect(describeTree(root)).toEqual(after);
    await undo(root);
    expect(describeTree(root)).toEqual(before);
  });

  test.each([
    ['echo user >> new/1/1', 'new/1/1'],
    ['echo user > old', 'old'],
  ])('is not moved over later work: %s', async (script, path) => {
    const { root } = await renamed();
    shell(root, script);
    const edited = describeTree(root);
    expect(pathsOf((await undo(root)).conflicts)).toContain(path);
    expect(describeTree(root)).toEqual(edited);
  });

  test('is not moved from under a process that writes in it', async () => {
    const { root } = await renamed();
    const file = openSync(join(root, 'new/a'), 'a');
    onTestFinished(() => closeSync(file));
    expect(pathsOf((await undo(root)).failed)).toEqual(['new/a']);
  });

  test('H1: and an earlier turn in it are undone in any order', async () => {
    const root = tempFolder(MANY);
    const before = describeTree(root);
    const first = await turn(root, 'echo first > old/first');
    await turn(root, 'mv old new');
    await undo(root, [first.turn_id]);
    await undo(root);
    await undo(root, [first.turn_id]);
    expect(describeTree(root)).toEqual(before);
  });
});
