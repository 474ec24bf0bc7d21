import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { storeFiles } from '../snapshot/support.ts';
import { chimera, chimeraJson, startChimera } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { cues, stage } from '../turn/stage.ts';
import { numbered, redo, shell, turn, undo } from '../undo/turns.ts';

const json = async (cwd, ...args) => (await chimeraJson(args, { cwd })).json;
/** The added and removed lines of a patch. */
const lines = ({ patch }) => patch.match(/^[-+](?![-+]{2}).*/gm) ?? [];
const setLine = (file, number, text) => `sed -i '${number}s/.*/${text}/' ${file}`;

test("H5: a turn's patch leaves out what the user edited while the agent thought, and names it", async () => {
  const { workspace, cue, start, client } = await stage({ a: 'old\n', mine: 'old\n' });
  const { turn_id } = await start([{ edit: 'a', content: 'agent\n' }, ...cue.think('thinking')]);
  await cue.reached('thinking');
  // Past the margin that a tool call's end is given.
  await expect
    .poll(async () => (writeFiles(workspace, { mine: 'user\n' }), (await client.log())[0].changes.at(-1)))
    .toMatchObject({ path: 'mine', by: 'unknown' });
  cue.give('thinking-go');
  await Array.fromAsync(client.events(turn_id));

  const own = await json(workspace, 'diff');
  expect([lines(own), own.omitted]).toEqual([['-old', '+agent'], [{ path: 'mine', reason: 'others' }]]);
  expect((await chimera(['diff'], { cwd: workspace })).stderr).toMatch(/--all[^]*mine/);
  expect(lines(await json(workspace, 'diff', '--all'))).toEqual(['-old', '+agent', '-old', '+user']);
});

test("H5: so does one file's patch, where both edited that file, and blame gives the user's line no turn", async () => {
  const { workspace, cue, start, client } = await stage({ a: numbered(9) });
  const { turn_id } = await start([
    { shell: setLine('a', 1, 'agent') },
    ...cue.think('thinking'),
    { shell: setLine('a', 5, 'agent') },
  ]);
  await cue.reached('thinking');
  shell(workspace, setLine('a', 9, 'user'));
  cue.give('thinking-go');
  await Array.fromAsync(client.events(turn_id));

  const own = await json(workspace, 'diff');
  expect([lines(own), own.omitted]).toEqual([
    ['-line 1', '+agent', '-line 5', '+agent'],
    [{ path: 'a', reason: 'others' }],
  ]);
  expect((await json(workspace, 'blame', 'a')).flatMap((line) => (line.turn_id ? line.line : []))).toEqual([
    1, 5,
  ]);
});

describe('the diff of several turns', () => {
  async function conversation() {
    const { workspace, run, client } = await stage({ a: numbered(9), b: 'old\n' });
    const one = await run([{ shell: `${setLine('a', 1, 'one')}; echo one > new` }]);
    shell(workspace, `${setLine('a', 2, 'user')}; echo user >> new; echo user > b`);
    const other = await turn(workspace, setLine('a', 5, 'other'));
    const two = await run([{ shell: `${setLine('a', 9, 'two')}; echo two >> new` }], {
      session_id: one.session_id,
    });
    const ofSession = (...flags) =>
      json(workspace, 'diff', '--session', one.session_id.slice(0, 8), ...flags);
    return { workspace, client, one, other, two, ofSession };
  }

  test("holds a conversation's own lines alone, also in a file that others edited; --all adds theirs", async () => {
    const { workspace, client, one, two, ofSession } = await conversation();
    const own = await ofSession();
    expect(lines(own)).toEqual(['-line 1', '+one', '-line 9', '+two', '+one', '+two']);
    expect(own).toMatchObject({
      turn_id: two.turn_id,
      session_id: one.session_id,
      omitted: ['a', 'b', 'new'].map((path) => ({ path, reason: 'others' })),
    });
    expect(lines(await ofSession('--all'))).toEqual(
      expect.arrayContaining(['+user', '+other', '+one', '+two']),
    );
    expect((await ofSession('--stat')).changes).toMatchObject([
      { path: 'a', added: 2, removed: 2 },
      { path: 'new', kind: 'added', added: 2 },
    ]);
    const subject = { session: one.session_id };
    expect(await (await client.patch(subject)).text()).toBe(own.patch);
    expect(lines(await client.fileDiff(subject, 'a'))).toEqual(lines(own).slice(0, 4));

    execFileSync('git', ['apply', '-R', '--include=a'], { cwd: workspace, input: own.patch });
    expect(readText(workspace, 'a')).toBe(numbered(9, { 2: 'user', 5: 'other' }));
  });

  test('leaves out what was undone, by a turn or by a hunk, and what the user took back', async () => {
    const { workspace, two, ofSession } = await conversation();
    await undo(workspace, [two.turn_id, '--hunk', 'a:1']);
    expect(lines(await ofSession())).toEqual(['-line 1', '+one', '+one', '+two']);
    await undo(workspace, [two.turn_id]);
    expect(lines(await ofSession())).toEqual(['-line 1', '+one', '+one']);
    await redo(workspace, [two.turn_id]);
    shell(workspace, `${setLine('a', 1, 'line 1')}; rm new`);
    expect(lines(await ofSession())).toEqual(['-line 9', '+two']);
  });

  test('of a range holds every turn in it, both ends included', async () => {
    const { workspace, client, one, other, two } = await conversation();
    const range = await json(workspace, 'diff', `${one.turn_id.slice(0, 6)}..${other.turn_id}`);
    expect(lines(range)).toEqual(['-line 1', '+one', '-line 5', '+other', '+one']);
    expect(await (await client.patch({ from: one.turn_id, to: other.turn_id })).text()).toBe(range.patch);
    expect(lines(await json(workspace, 'diff', `${other.turn_id}..`))).toEqual([
      '-line 5',
      '+other',
      '-line 9',
      '+two',
      '+two',
    ]);
    expect((await json(workspace, 'diff', `${two.turn_id}..${one.turn_id}`)).error.code).toBe('bad_range');
  });
});

test('blame and log --path follow a file through edits, undo and redo', async () => {
  const root = tempRepository({ 'src/a': numbered(7), 'src-b': '' });
  const one = await turn(root, setLine('src/a', 2, 'one'));
  shell(root, `sed -i '1i user' src/a`);
  await turn(root, 'echo elsewhere > src-b');
  const two = await turn(join(root, 'src'), `${setLine('a', 3, 'two')}; echo two >> a`);
  const authors = async () =>
    (await json(join(root, 'src'), 'blame', 'a')).flatMap(({ line, turn_id }) =>
      turn_id ? [[line, turn_id]] : [],
    );
  expect(await authors()).toEqual([
    [3, two.turn_id],
    [9, two.turn_id],
  ]);
  shell(root, setLine('src/a', 6, 'user'));
  await undo(root, [two.turn_id]);
  expect(await authors()).toEqual([[3, one.turn_id]]);
  await redo(root, [two.turn_id]);
  expect((await json(root, 'blame', 'src/a')).slice(1, 3)).toEqual([
    { line: 2, text: 'line 1', turn_id: null, session_id: null, agent: null },
    { line: 3, text: 'two', turn_id: two.turn_id, session_id: two.session_id, agent: 'command' },
  ]);
  for (const path of ['src', 'src/', 'src/a'])
    expect(await json(root, 'log', '--path', path)).toMatchObject([
      { turn_id: two.turn_id },
      { turn_id: one.turn_id },
    ]);
});

test('blame follows a file that a turn renamed and edited, and back through an undo', async () => {
  const root = tempRepository({ 'old/a': numbered(9) });
  const one = await turn(root, setLine('old/a', 2, 'one'));
  const two = await turn(root, `mv old new; ${setLine('new/a', 8, 'two')}`);
  const authors = async (path) =>
    (await json(root, 'blame', path)).flatMap(({ line, turn_id }) => (turn_id ? [[line, turn_id]] : []));
  const both = [
    [2, one.turn_id],
    [8, two.turn_id],
  ];
  expect(await authors('new/a')).toEqual(both);
  await undo(root);
  expect(await authors('old/a')).toEqual([both[0]]);
  await redo(root);
  expect(await authors('new/a')).toEqual(both);
});

test('blame reads nothing from before the oldest line', async () => {
  const root = tempFolder({ a: 'user\n' });
  await turn(root, 'echo one > a');
  const oldPacks = storeFiles(root, 'packs');
  await turn(root, 'echo two > a');
  const three = await turn(root, 'echo three > a');
  const four = await turn(root, 'echo four >> a');
  for (const pack of oldPacks) rmSync(pack);
  expect(await json(root, 'blame', 'a')).toMatchObject([
    { turn_id: three.turn_id },
    { turn_id: four.turn_id },
  ]);
});

test('blame gives a turn no line that it only checked out, and masks secrets', async () => {
  const root = tempRepository({ a: 'first\n', '.gitignore': '.env' });
  shell(
    root,
    'git checkout -qb theirs; echo user >> a; git commit -qam User; git checkout -q main; echo API_KEY=sk-1234567890abcdef > .env',
  );
  await turn(root, 'git checkout -q theirs');
  const { turn_id } = await turn(root, 'git checkout -qb mine; cat .env >> a; git add a');
  expect(await json(root, 'blame', 'a')).toMatchObject([
    { turn_id: null },
    { turn_id: null },
    { turn_id, text: 'API_KEY=[masked]' },
  ]);
});

test('blame refuses what it cannot or must not show, and prints no escape', async () => {
  const root = tempFolder({ '.env': 'KEY=1', binary: '\0', 'folder/a': '\x1b[2Jtext\r\n' });
  symlinkSync(join(tempFolder({ a: 'outside' }), 'a'), join(root, 'link'));
  const codes = [];
  for (const path of ['.env', 'binary', 'folder', 'missing', 'link', '../other'])
    codes.push((await json(root, 'blame', path)).error.code);
  expect(codes).toEqual([
    'secret_file',
    'not_a_text_file',
    'not_a_text_file',
    'no_such_file',
    'no_such_file',
    'bad_path',
  ]);
  const { stdout } = await chimera(['blame', 'folder/a'], { cwd: root });
  expect([stdout.includes('text'), stdout.includes('\x1b')]).toEqual([true, false]);
});

test('a running turn is listed, read so far, named by a busy error, and cancelled from another process', async () => {
  const [cwd, cue] = [tempRepository({ a: 'old\n' }), cues()];
  expect([await json(cwd, 'status'), (await json(cwd, 'cancel')).error.code]).toEqual([
    [],
    'nothing_running',
  ]);
  const earlier = await turn(cwd, 'true');
  const running = startChimera(
    scriptedRun(
      [{ edit: 'a', content: 'so far\n' }, { shell: cue.pause('working') }],
      '--allow-write',
      cue.folder,
    ),
    { cwd },
  );
  await cue.reached('working');

  const [status] = await json(cwd, 'status');
  expect(status).toMatchObject({
    phase: 'working',
    agent: 'custom',
    message: expect.stringContaining('so far'),
  });
  const { turn_id, session_id } = status;
  expect(await json(cwd, 'log')).toMatchObject([
    { turn_id, running: true, changes: [{ path: 'a', by: 'executor' }] },
    { turn_id: earlier.turn_id },
  ]);
  expect((await chimera(['log'], { cwd })).stdout).toMatch(/running +1 file/);
  expect(lines(await json(cwd, 'diff'))).toEqual(['-old', '+so far']);
  expect(await json(cwd, 'sessions')).toMatchObject([
    { id: session_id, status: 'running' },
    { id: earlier.session_id },
  ]);
  expect((await json(cwd, 'exec', '--wait', '0', 'true')).error).toMatchObject({
    code: 'workspace_busy',
    message: expect.stringContaining(turn_id),
  });

  expect(await json(cwd, 'cancel')).toMatchObject({
    turn_id,
    stopped_reason: 'cancelled',
    changes: [{ path: 'a' }],
  });
  expect([(await running.finished).code, await json(cwd, 'status')]).toEqual([130, []]);
});
