import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { chimeraJson } from '../support/cli.ts';
import { describeTree, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { NOTHING, numbered, pathsOf, redo, shell, turn, undo } from './turns.ts';

const app = createApp({ workspace: tempFolder() });
afterAll(() => app.close());

const setLine = (line, text, file = 'a') => `sed -i '${line}s/.*/${text}/' ${file}`;

test('U9: later edits elsewhere in the file, to its mode and to other files are kept, through undo and redo', async () => {
  const latin1 = (text) => Buffer.from(text, 'latin1');
  const text = (replaced) => latin1(numbered(20, { 10: 'caf\xe9', ...replaced }, '\r\n'));
  const root = tempFolder({ a: text(), other: 'old' });
  await turn(root, `LC_ALL=C ${setLine(2, 'turn\\r')}; mkdir made; echo turn > made/turn`);
  shell(root, `LC_ALL=C ${setLine(18, 'user\\r')}; chmod 700 a; echo user > other; echo user > made/user`);
  const edited = describeTree(root);

  const undone = await undo(root);
  expect(undone).toMatchObject({ code: 0, merged: ['a'], restored: [], removed: ['made/turn'] });
  expect(pathsOf(undone.kept)).toEqual(['made']);
  expect(readFileSync(join(root, 'a'))).toEqual(text({ 18: 'user' }));
  expect(statSync(join(root, 'a')).mode & 0o777).toBe(0o700);
  expect([readText(root, 'other'), readText(root, 'made/user')]).toEqual(['user\n', 'user\n']);
  await redo(root);
  expect(describeTree(root)).toEqual(edited);
});

describe('U10', () => {
  async function collide() {
    const root = tempFolder({ a: numbered(9), calm: 'old\n', '.env': 'KEY=1\n' });
    const before = describeTree(root);
    const { turn_id } = await turn(
      root,
      `${setLine(5, 'turn')}; for f in added calm .env; do echo turn > $f; done`,
    );
    shell(root, `${setLine(5, 'user')}; echo user >> added; echo KEY=3 > .env`);
    return { root, before, edited: describeTree(root), turn_id };
  }

  test('a collision changes nothing, and shows both sides unless they are secret', async () => {
    const { root, edited, turn_id } = await collide();
    const result = await undo(root);
    expect(result).toMatchObject({ code: 4, ok: false, restored: [], removed: [] });
    expect(result.conflicts).toEqual([
      { path: '.env', reason: expect.any(String) },
      { path: 'a', reason: expect.any(String), current: numbered(9, { 5: 'user' }), target: numbered(9) },
      { path: 'added', reason: expect.any(String), current: 'turn\nuser\n', target: null },
    ]);
    expect(describeTree(root)).toEqual(edited);
    expect(await app.receipt(turn_id)).toMatchObject({ undone: false, partly_undone: false });
  });

  test('keep undoes the rest; overwrite then finishes; redo gives the overwritten work back', async () => {
    const { root, before, edited, turn_id } = await collide();
    const kept = await undo(root, ['--on-conflict', 'keep']);
    expect(kept).toMatchObject({ code: 0, restored: ['calm'], conflicts: [] });
    expect(pathsOf(kept.kept)).toEqual(['.env', 'a', 'added']);
    expect(await app.receipt(turn_id)).toMatchObject({ undone: false, partly_undone: true });

    await undo(root, ['--on-conflict', 'overwrite']);
    expect(describeTree(root)).toEqual(before);
    expect(await app.receipt(turn_id)).toMatchObject({ undone: true });
    await redo(root);
    expect(describeTree(root)).toEqual(edited);
    expect(await app.receipt(turn_id)).toMatchObject({ undone: false, partly_undone: false });
  });

  test('a dry run gives the result of the real one and changes nothing', async () => {
    const { root, edited } = await collide();
    const preview = await undo(root, ['--dry-run', '--on-conflict', 'overwrite']);
    expect(describeTree(root)).toEqual(edited);
    expect(preview).toEqual(await undo(root, ['--on-conflict', 'overwrite']));
  });

  test('what a redo overwrote comes back with the next undo', async () => {
    const root = tempFolder({ a: 'old\n' });
    const { turn_id } = await turn(root, 'echo turn > a');
    await app.undo(turn_id, {});
    writeFiles(root, { a: 'user\n' });
    expect(pathsOf((await app.redo(turn_id, {})).conflicts)).toEqual(['a']);
    await app.redo(turn_id, { on_conflict: 'overwrite' });
    expect(readText(root, 'a')).toBe('turn\n');
    await app.undo(turn_id, {});
    expect(readText(root, 'a')).toBe('user\n');
    // This redo meets no conflict, and still replaces the user's work.
    await app.redo(turn_id, {});
    expect(readText(root, 'a')).toBe('turn\n');
    await app.undo(turn_id, {});
    expect(readText(root, 'a')).toBe('user\n');
  });

  test('the copy of what was overwritten outlives a store that is over its quota', async () => {
    const env = { CHIMERA_HOME: tempFolder() };
    const root = tempFolder({ a: 'old\n' });
    const { turn_id } = await turn(root, 'echo turn > a', { env });
    writeFiles(root, { a: 'user\n' });
    await undo(root, ['--on-conflict', 'overwrite'], { env });
    await turn(root, 'echo later > b', { env });
    writeFiles(env.CHIMERA_HOME, { 'config.jsonc': '{"store": {"quota_bytes": 1}}' });
    expect((await chimeraJson(['gc'], { cwd: root, env })).code).toBe(0);
    await redo(root, [turn_id], { env });
    expect(readText(root, 'a')).toBe('user\n');
  });
});

describe('U12', () => {
  async function threeTurns() {
    const root = tempFolder({ a: numbered(30) });
    const trees = [describeTree(root)];
    const ids = [];
    for (const script of [
      `${setLine(2, 'one')}; echo 1 > one`,
      `${setLine(15, 'two')}; echo 2 > two`,
      `${setLine(15, 'three')}; rm two`,
    ]) {
      ids.push((await turn(root, script)).turn_id);
      trees.push(describeTree(root));
    }
    return { root, ids, trees };
  }

  test('the first of three turns is undone alone, a second undo does nothing, and redo is exact', async () => {
    const { root, ids, trees } = await threeTurns();
    expect(await undo(root, [ids[0]])).toMatchObject({ merged: ['a'], removed: ['one'] });
    expect(readText(root, 'a')).toBe(numbered(30, { 15: 'three' }));
    // Even the turn's very own content is the user's, once they have put it there again.
    writeFiles(root, { one: '1\n' });
    expect(await undo(root, [ids[0]])).toMatchObject(NOTHING);
    await redo(root, [ids[0]]);
    expect(describeTree(root)).toEqual(trees[3]);
    expect(await redo(root, [ids[0]])).toMatchObject(NOTHING);
  });

  test('a turn and all later ones go back as one step, and come again one by one or together', async () => {
    const { root, ids, trees } = await threeTurns();
    expect(pathsOf((await app.undo(ids[1], {})).conflicts)).toEqual(['a']);
    shell(root, setLine(2, 'user'));
    const edited = describeTree(root);
    expect(pathsOf((await app.undo(ids[0], { and_later: true })).conflicts)).toEqual(['a']);
    expect(describeTree(root)).toEqual(edited);
    shell(root, setLine(2, 'one'));

    expect(await app.undo(ids[0], { and_later: true })).toMatchObject({ restored: ['a'], removed: ['one'] });
    expect(describeTree(root)).toEqual(trees[0]);
    await app.redo(ids[0], {});
    expect(describeTree(root)).toEqual(trees[1]);
    await app.redo(ids[1], { and_later: true });
    expect(describeTree(root)).toEqual(trees[3]);
  });
});

test('chosen paths are undone alone, with the folders that only they needed', async () => {
  const root = tempFolder({ a: 'a', 'gone/x': 'x', 'gone/y': 'y' });
  const before = describeTree(root);
  const { turn_id } = await turn(root, 'echo b > a; rm -r gone; mkdir -p new/deep; echo n > new/deep/n');
  expect(await undo(root, ['--path', './gone/x', '--path', 'new/deep/n'])).toMatchObject({
    restored: ['gone/x'],
    removed: ['new/deep/n'],
  });
  expect(Object.keys(describeTree(root))).toEqual(['a', 'gone', 'gone/x']);
  expect(await undo(root, ['--path', 'typo'])).toMatchObject({
    code: 2,
    error: { code: 'path_not_in_turn' },
  });
  await app.undo(turn_id, { paths: ['gone/', join(root, 'a')] });
  expect(describeTree(root)).toEqual(before);
  expect(await app.receipt(turn_id)).toMatchObject({ undone: true });
  await app.redo(turn_id, { paths: ['new'] });
  expect([readText(root, 'a'), readText(root, 'new/deep/n')]).toEqual(['a', 'n\n']);
});

test('chosen hunks are undone and redone by their place in the patch', async () => {
  const root = tempFolder({ a: numbered(50) });
  const { turn_id } = await turn(
    root,
    `${setLine(40, 'c')}; ${setLine(20, 'b')}; ${setLine(2, 'a\\nextra')}`,
  );
  const hunks = (...indices) => ({ hunks: indices.map((index) => ({ path: 'a', index })) });
  expect((await app.fileDiff(turn_id, 'a')).patch.match(/^@@/gm)).toHaveLength(3);
  shell(root, setLine(51, 'user'));

  await app.undo(turn_id, hunks(1));
  await app.undo(turn_id, hunks(1, 0));
  expect(readText(root, 'a')).toBe(numbered(50, { 40: 'c', 50: 'user' }));
  expect(await app.fileDiff(turn_id, 'a')).toMatchObject({ undone: false, undone_hunks: [0, 1] });
  await app.undo(turn_id, hunks(2));
  expect(await app.receipt(turn_id)).toMatchObject({ undone: true });
  await app.redo(turn_id, hunks(1));
  expect(readText(root, 'a')).toBe(numbered(50, { 20: 'b', 50: 'user' }));
  await app.undo(turn_id, {});
  expect(readText(root, 'a')).toBe(numbered(50, { 50: 'user' }));
  await app.redo(turn_id, {});
  expect(readText(root, 'a')).toBe(numbered(50, { 2: 'a\nextra', 20: 'b', 40: 'c', 50: 'user' }));
  await expect(app.undo(turn_id, hunks(3))).rejects.toMatchObject({ code: 'no_such_hunk' });
});

test('an ignored file that changed again is kept and blocks nothing, until it is asked for', async () => {
  const root = tempRepository({ '.gitignore': '*.log\n', a: 'old', 'dev.log': 'start\n' });
  await turn(root, 'echo new > a; echo during >> dev.log; echo during > new.log');
  shell(root, 'echo after | tee -a dev.log new.log');
  const result = await undo(root, ['--on-conflict', 'overwrite']);
  expect(result).toMatchObject({ code: 0, restored: ['a'] });
  expect(pathsOf(result.kept)).toEqual(['dev.log', 'new.log']);
  expect(readText(root, 'dev.log')).toBe('start\nduring\nafter\n');
  await undo(root, ['--on-conflict', 'overwrite', '--path', 'new.log']);
  expect(existsSync(join(root, 'new.log'))).toBe(false);
});

test('U15: turns started together in nested folders take turns, and each undo takes back its own', async () => {
  const root = tempFolder({ 'inner/a': 'a' });
  const inner = join(root, 'inner');
  const flag = join(tempFolder(), 'running');
  const alone = (script) => `mkdir ${flag}; ${script}; sleep 0.2; rmdir ${flag}`;
  const [first, second] = await Promise.all([
    turn(root, alone('echo 1 > inner/one')),
    turn(inner, alone('echo 2 > two')),
  ]);
  expect([pathsOf(first.changes), pathsOf(second.changes)]).toEqual([['inner/one'], ['two']]);
  await undo(root, [first.turn_id]);
  expect(Object.keys(describeTree(inner))).toEqual(['a', 'two']);
});
