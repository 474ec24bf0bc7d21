import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { AS_NORMAL_USER, chimera } from '../support/cli.ts';
import { describeTree, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { numbered, pathsOf, redo, shell, turn, undo } from './turns.ts';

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

/** Whether the command got as far as its `step`th write, and was killed there. */
async function killedAt(step, command, root) {
  const env = {
    NODE_OPTIONS: `--import=${join(import.meta.dirname, 'kill-at.entry.ts')}`,
    KILL_AT: `${step}`,
    KILL_IN: root,
  };
  return (await chimera([command], { cwd: root, env })).signal === 'SIGKILL';
}

test('a kill at each step of an undo or a redo by renames is made good', async () => {
  const root = tempFolder({ 'old/a': 'a', 'old/b': 'b', lone: 'lone' });
  const [before, identity] = [describeTree(root), inodes(root, 'old/b', 'lone')];
  await turn(root, 'mv old new; echo turn >> new/a; mv lone moved');
  const after = describeTree(root);
  let kills = 0;
  for (let step = 1, earlier = -1; kills > earlier; step++) {
    earlier = kills;
    kills += await killedAt(step, 'undo', root);
    expect((await undo(root)).ok).toBe(true);
    expect([describeTree(root), inodes(root, 'old/b', 'lone')]).toEqual([before, identity]);
    kills += await killedAt(step, 'redo', root);
    expect((await redo(root)).ok).toBe(true);
    expect([describeTree(root), inodes(root, 'new/b', 'moved')]).toEqual([after, identity]);
  }
  expect(kills).toBeGreaterThan(12);
}, 120_000);
