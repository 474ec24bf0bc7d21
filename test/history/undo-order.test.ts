import { existsSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { inTerminal } from '../support/terminal.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { NOTHING, redo, shell, turn, undo } from '../undo/turns.ts';

const show = async (cwd, ...args) => (await chimeraJson(['show', ...args], { cwd })).json;

describe('H1', () => {
  test.each([
    ['nothing', 'echo turn > a', { ...NOTHING, turns: [] }, false],
    ['only an ignored file', 'echo turn > a; touch x.log', { removed: ['x.log'] }, true],
  ])('an undo on another branch moves %s, and uses up nothing else', async (_, script, first, undone) => {
    const root = tempRepository({ a: 'old', '.gitignore': '*.log' });
    const before = describeTree(root);
    shell(root, 'git checkout -qb feature');
    await turn(root, script);
    shell(root, 'git commit -qam Turn; git checkout -q main');
    expect(await undo(root)).toMatchObject(first);
    expect(await show(root)).toMatchObject({ undone, partly_undone: false });
    shell(root, 'git checkout -q feature');
    expect(await undo(root)).toMatchObject({ code: 0, restored: ['a'] });
    expect([describeTree(root), (await show(root)).undone]).toEqual([before, true]);
  });

  test('undoing a turn does not bring back a file whose own turn is undone, and redo in that order does not either', async () => {
    const root = tempFolder({ a: 'old', b: 'old' });
    const before = describeTree(root);
    const one = await turn(root, 'echo one > a; mkdir made; echo one > made/file');
    const two = await turn(root, 'echo two > b; rm -r made');
    const after = describeTree(root);
    for (const { turn_id } of [one, two]) expect((await undo(root, [turn_id])).code).toBe(0);
    expect(describeTree(root)).toEqual(before);
    for (const { turn_id } of [two, one]) expect((await redo(root, [turn_id])).code).toBe(0);
    expect(describeTree(root)).toEqual(after);
  });
});

describe('H2', () => {
  const age = (root, paths) => shell(root, `touch -d '1 hour ago' ${paths}`);
  const projects = {
    'an ignored output': [
      { '.gitignore': 'out.txt' },
      'OUT := $(firstword out.txt)\n$(OUT): in.txt\n\tcp in.txt $@\n',
      'out.txt',
    ],
    'a tracked target': [{}, 'OUT = out.txt\n$(OUT): in.txt\n\tcp in.txt $@\n', 'out.txt'],
    'a target that variables spell': [{}, 'DIR := $(CURDIR)\n$(DIR)/made: in.txt\n\tcp in.txt $@\n', 'made'],
    'the target of a pattern': [{}, 'all: in.html\n%.html: %.txt\n\tcp $< $@\n', 'in.html'],
  };

  test.each(Object.keys(projects))(
    'make builds %s again after an undo has put the old one back',
    async (name) => {
      const [files, Makefile, output] = projects[name];
      const root = tempRepository({ ...files, Makefile, 'in.txt': 'old' });
      shell(root, 'make; git add -A; git commit -q --allow-empty -m Built');
      age(root, output);
      writeFiles(root, { 'in.txt': 'edited' });
      await turn(root, 'make');
      expect([(await undo(root)).restored, readText(root, output)]).toEqual([[output], 'old']);
      shell(root, 'make');
      expect(readText(root, output)).toBe('edited');
    },
  );

  test('a restored source is newer than what was built from the turn, also outside the workspace', async () => {
    const [root, built] = [tempRepository({ 'in.txt': 'old' }), join(tempFolder(), 'out')];
    age(root, 'in.txt');
    await turn(root, 'echo turn > in.txt');
    shell(root, `cp in.txt ${built}`);
    await undo(root);
    expect(statSync(join(root, 'in.txt')).mtimeMs).toBeGreaterThan(statSync(built).mtimeMs);
  });

  test.each(['config.h', 'src/target/x.c'])(
    '%s is source, though it is ignored or lies where output does',
    async (source) => {
      const root = tempRepository({
        '.gitignore': 'config.h\napp',
        Makefile: `app: ${source}\n\tcp $< $@\n`,
        [source]: 'old',
      });
      age(root, source);
      await turn(root, `printf turn > ${source}`);
      shell(root, 'make');
      await undo(root);
      shell(root, 'make');
      expect(readText(root, 'app')).toBe('old');
    },
  );

  test('a redone output does not hide an edit made since the undo', async () => {
    const root = tempFolder({ Makefile: 'out.txt: in.txt\n\tcp in.txt $@\n', 'in.txt': 'old' });
    await turn(root, 'make');
    await undo(root);
    writeFiles(root, { 'in.txt': 'edited' });
    await redo(root);
    shell(root, 'make');
    expect(readText(root, 'out.txt')).toBe('edited');
  });
});

test('H8: going back names the later turns of a workspace inside or around this one', async () => {
  const root = tempRepository({ a: 'old', 'pkg/b': 'old' });
  const pkg = join(root, 'pkg');
  const outer = await turn(root, 'echo turn > a');
  const inner = await turn(pkg, 'echo turn > b');
  const elsewhere = await turn(root, 'touch c');
  const around = await turn(root, 'touch pkg/d');
  const named = async (cwd, { turn_id }) => (await undo(cwd, [turn_id, '--and-later', '--dry-run'])).kept;
  const naming = (path, { turn_id }) => ({
    path,
    reason: expect.stringContaining(`chimera undo ${turn_id.slice(0, 8)}`),
  });
  expect(await named(root, outer)).toEqual([naming('pkg', inner)]);
  expect(await named(pkg, inner)).toEqual([naming(root, around)]);
  expect(await named(root, elsewhere)).toEqual([]);
  await undo(root, [inner.turn_id]);
  expect(await named(root, outer)).toEqual([]);
});

describe('H9', () => {
  function project() {
    const parent = tempFolder({ 'old/a': 'old', 'old/pkg/b': 'old' });
    const [old, renamed] = [join(parent, 'old'), join(parent, 'new')];
    shell(old, 'git init -q; git add -A; git commit -qm Start');
    return { old, renamed, rename: () => renameSync(old, renamed) };
  }

  test('history follows a renamed workspace: undo, redo, checks, the conversation, and a workspace inside it', async () => {
    const { old, renamed, rename } = project();
    const start = git(old, 'rev-parse', 'HEAD');
    const inner = await turn(join(old, 'pkg'), 'echo turn > b');
    const { json: first } = await chimeraJson(
      scriptedRun([{ shell: 'echo turn > a; git commit -qm Turn a' }], '--verify', 'test -e a'),
      { cwd: old },
    );
    rename();
    expect(await undo(renamed)).toMatchObject({ code: 0, restored: ['a'] });
    expect([git(renamed, 'rev-parse', 'HEAD'), existsSync(old)]).toEqual([start, false]);
    expect(await redo(renamed)).toMatchObject({ code: 0, restored: ['a'] });
    expect(await undo(renamed, [inner.turn_id])).toMatchObject({ code: 0, restored: ['b'] });
    const { client } = await startServer(renamed);
    expect(await client.verify(first.turn_id)).toMatchObject({
      workspace: renamed,
      verdict: { state: 'passed' },
    });
    const { json: next } = await chimeraJson(scriptedRun([{ say: 'hi' }], '--continue'), { cwd: renamed });
    expect(next).toMatchObject({ session_id: first.session_id, workspace: renamed, error: null });
    expect(await client.workspaces()).not.toContainEqual(expect.objectContaining({ path: old }));
  });

  test('a new folder under the old name keeps its own turns, and the renamed one takes only its own along', async () => {
    const { old, renamed, rename } = project();
    const first = await turn(old, 'echo first > a');
    rename();
    writeFiles(old, { a: 'other' });
    const second = await turn(old, 'echo second > a');
    const ids = async (cwd) => (await chimeraJson(['log'], { cwd })).json.map(({ turn_id }) => turn_id);
    expect([await ids(renamed), await ids(old)]).toEqual([[first.turn_id], [second.turn_id]]);
    for (const cwd of [renamed, old]) await undo(cwd);
    expect([readText(renamed, 'a'), readText(old, 'a')]).toEqual(['old', 'other']);
  });

  test('an undo in a new folder under the old name, or through a server that saw no rename, reaches only the renamed one', async () => {
    const { old, renamed, rename } = project();
    const { revert_token } = await turn(old, 'rm a');
    const { client } = await startServer(tempFolder());
    rename();
    writeFiles(old, { other: '' });
    expect((await client.undo(revert_token)).restored).toEqual(['a']);
    expect([readText(renamed, 'a'), (await undo(old)).error.code, existsSync(join(old, 'a'))]).toEqual([
      'old',
      'no_turns',
      false,
    ]);
  });

  test('a repository that now stands where the one around the workspace stood is left alone', async () => {
    const { old, renamed, rename } = project();
    await turn(join(old, 'pkg'), 'echo turn > b; git commit -qam Turn');
    rename();
    shell(renamed, `cp -a . ${old}`);
    const head = git(old, 'rev-parse', 'HEAD');
    expect(await undo(join(renamed, 'pkg'))).toMatchObject({
      restored: ['b'],
      kept: [{ reason: expect.stringContaining('has moved') }],
    });
    expect([git(old, 'rev-parse', 'HEAD'), readText(old, 'pkg/b')]).toEqual([head, 'turn\n']);
  });

  test('a copy has no history, and takes none from its original', async () => {
    const { old, renamed } = project();
    await turn(old, 'echo turn > a');
    shell(old, `cp -a . ${renamed}`);
    expect((await undo(renamed)).error.code).toBe('no_turns');
    expect((await undo(old)).restored).toEqual(['a']);
  });
});

describe('H13', () => {
  async function threeTurns() {
    const root = tempFolder({ a: 'old' });
    const before = describeTree(root);
    const turns = [
      await turn(root, 'echo one > a'),
      await turn(root, 'touch dropped'),
      await turn(root, 'touch theirs'),
    ];
    await undo(root, [turns[1].turn_id]);
    return { root, before, after: describeTree(root), turns };
  }

  test('with nobody there, the undo lists the other conversations, and one redo returns just what it took', async () => {
    const { root, before, after, turns } = await threeTurns();
    const { stdout } = await chimera(['undo', turns[0].turn_id, '--and-later'], { cwd: root });
    expect(stdout).toMatch(new RegExp(`${turns[2].turn_id.slice(0, 8)} .*touch theirs[^]*chimera redo`));
    expect(describeTree(root)).toEqual(before);
    const redone = await redo(root);
    expect(redone.turns.map(({ turn_id }) => turn_id)).toEqual([turns[0].turn_id, turns[2].turn_id]);
    expect(describeTree(root)).toEqual(after);
  });

  test('a plain redo takes back the latest undo, whichever turns that was of', async () => {
    const { root, before, after, turns } = await threeTurns();
    await undo(root);
    await undo(root, [turns[0].turn_id, '--and-later']);
    expect(describeTree(root)).toEqual(before);
    expect([(await redo(root)).restored, (await redo(root)).restored]).toEqual([['a'], ['theirs']]);
    expect(describeTree(root)).toEqual(after);
  });

  test('at a terminal they are named first, and only a yes undoes them', async () => {
    const { root, before, after, turns } = await threeTurns();
    for (const [answer, ending, tree] of [
      ['n', /Nothing was undone[^]*\[exit 130\]/, after],
      ['y', /Undone[^]*\[exit 0\]/, before],
    ]) {
      const terminal = inTerminal(['undo', turns[0].turn_id, '--and-later'], { cwd: root });
      await terminal.shows(/touch theirs[^]*Undo them too\?/);
      terminal.type(answer);
      await terminal.shows(ending);
      expect(describeTree(root)).toEqual(tree);
    }
  });
});
