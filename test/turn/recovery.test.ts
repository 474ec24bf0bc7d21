import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { storeFolder } from '../../src/snapshots/store.ts';
import { chimera, chimeraJson, startChimera } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import {
  describeTree,
  git,
  readText,
  removeTree,
  tempFolder,
  tempRepository,
  writeFiles,
} from '../support/tree.ts';
import { authors, cues, stage } from './stage.ts';

const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'notes.txt': 'notes\n', 'sub/c.txt': 'c\n' };

async function killAt(cue, name, args, cwd) {
  const { child, finished } = startChimera(args, { cwd });
  await cue.reached(name);
  await sleep(300);
  child.kill('SIGKILL');
  await finished;
}

function killInCommand(cwd, work = 'true') {
  const cue = cues();
  const command = ['sh', '-c', `${work}; ${cue.pause('working')}`];
  return killAt(cue, 'working', ['exec', '--allow-write', cue.folder, '--', ...command], cwd);
}

test('U13: a turn whose host was killed gets its receipt, and undo spares what the user did since', async () => {
  const cwd = tempRepository(files);
  const cue = cues();
  const steps = [
    { say: 'Working.' },
    { edit: 'a.txt', content: 'changed\n' },
    { shell: `rm b.txt; ${cue.pause('working')}` },
  ];
  await killAt(cue, 'working', scriptedRun(steps, '--allow-write', cue.folder), cwd);
  await sleep(400);
  writeFiles(cwd, { 'notes.txt': 'my notes\n', 'new.txt': 'mine\n' });
  git(cwd, 'commit', '-qm', 'Notes', 'notes.txt');

  const [receipt] = (await chimeraJson(['log'], { cwd })).json;
  expect(receipt).toMatchObject({
    stopped_reason: 'interrupted',
    answer: 'Working.',
    verdict: { state: 'abstained' },
  });
  expect(authors(receipt)).toEqual({
    'a.txt': 'executor',
    'b.txt': 'executor',
    'new.txt': 'unknown',
    'notes.txt': 'unknown',
  });
  expect((await chimeraJson(['undo'], { cwd })).json).toMatchObject({
    ok: true,
    restored: ['a.txt', 'b.txt'],
  });
  expect(git(cwd, 'status', '--porcelain')).toBe('?? new.txt');
  expect(git(cwd, 'log', '-1', '--format=%s')).toBe('Notes');
});

test('U13: a folder that the user renames after the kill stays where they put it', async () => {
  const cwd = tempRepository(files);
  await killInCommand(cwd);
  await sleep(400);
  git(cwd, 'mv', 'sub', 'mine');
  await chimeraJson(['undo'], { cwd });
  expect(readText(cwd, 'mine/c.txt')).toBe('c\n');
});

test('U13: a kill during checks in place leaves a turn that undoes whole', async () => {
  const cwd = tempRepository(files);
  const before = describeTree(cwd);
  const cue = cues();
  const verify = `touch report.txt; ${cue.pause('checks')}`;
  await killAt(
    cue,
    'checks',
    ['exec', '--allow-write', cue.folder, '--verify-in-place', '--verify', verify, '--', 'rm', 'a.txt'],
    cwd,
  );
  expect((await chimeraJson(['undo'], { cwd })).json).toMatchObject({
    ok: true,
    restored: ['a.txt'],
    removed: ['report.txt'],
  });
  expect(describeTree(cwd)).toEqual(before);
});

test('U13: the next turn, in a nested folder, is no part of the interrupted one', async () => {
  const cwd = tempRepository(files);
  await killInCommand(cwd, 'rm a.txt');
  await chimeraJson(['exec', '-C', 'sub', '--', 'rm', 'c.txt'], { cwd });
  expect(authors((await chimeraJson(['show'], { cwd })).json)).toEqual({ 'a.txt': 'executor' });
});

test('U13: an interrupted turn whose snapshot is gone says so, and does not block the workspace', async () => {
  const cwd = tempRepository(files);
  await killInCommand(cwd);
  removeTree(storeFolder(cwd));
  expect((await chimeraJson(['exec', '--', 'rm', 'a.txt'], { cwd })).code).toBe(0);
  expect((await chimeraJson(['log'], { cwd })).json[1]).toMatchObject({
    stopped_reason: 'interrupted',
    uncovered: [{ path: '.' }],
  });
});

test('U14: a turn that fills the disk of the store ends with a receipt, and is undone once there is room', async () => {
  const cwd = tempRepository(files);
  const before = describeTree(cwd);
  const steps = [
    'mount -t tmpfs -o size=4m none "$CHIMERA_HOME"',
    '"$@" --sandbox off -- sh -c \'rm a.txt; head -c 9000000 /dev/urandom > big; cp big "$FILLER"; true\'',
    'echo $?',
    'mount -o remount,size=64m "$CHIMERA_HOME"',
    '"$1" "$2" undo --json',
  ];
  const home = tempFolder();
  const { stdout } = await chimera(['exec', '--json'], {
    cwd,
    env: { CHIMERA_HOME: home, FILLER: join(home, 'filler') },
    prefix: ['unshare', '-rm', 'sh', '-c', steps.join('; '), 'sh'],
  });
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ stopped_reason: 'error', error: { code: 'disk_full' } }, 3, { ok: true }]);
  expect(describeTree(cwd)).toEqual(before);
});

test("a reader of another process's turn sees it end when that process is killed", async () => {
  const cwd = tempRepository(files);
  const cue = cues();
  const { client } = await startServer(cwd);
  const { child } = startChimera(
    scriptedRun([{ say: 'Hello.' }, ...cue.think('thinking')], '--allow-write', cue.folder),
    { cwd },
  );
  await cue.reached('thinking');
  const [{ id, status }] = await client.sessions();
  expect(status).toBe('running');
  const names = [];
  for await (const { event } of client.events((await client.session(id)).turns[0].turn_id)) {
    if (event === 'token') child.kill('SIGKILL');
    if (event !== 'features') names.push(event);
  }
  expect(names).toEqual(['session', 'token', 'changes', 'error', 'verified', 'done']);
});

test('a turn of another process can be cancelled', async () => {
  const cwd = tempRepository(files);
  const cue = cues();
  const { client } = await startServer(cwd);
  const turn = chimeraJson(scriptedRun(cue.think('thinking'), '--allow-write', cue.folder), { cwd });
  await cue.reached('thinking');
  const [{ id }] = await client.sessions();
  await client.cancel((await client.session(id)).turns[0].turn_id);
  expect(await turn).toMatchObject({ code: 130, json: { stopped_reason: 'cancelled' } });
});

test.each([
  ['an undo', ['undo'], /undo came before/],
  ['a new turn', ['exec', '--no-verify', '--', 'true'], /new message came before/],
])(
  '%s from another process stops slow checks in place, after the changes have shown',
  async (_, args, reason) => {
    const { workspace, cue, run } = await stage(files);
    const names = [];
    const turn = run(
      [{ edit: 'a.txt', content: 'changed\n' }],
      { verify: cue.pause('checks'), verify_in_place: true },
      ({ event }) => names.push(event),
    );
    await cue.reached('checks');
    await expect.poll(() => names).toContain('changes');
    expect((await chimeraJson(args, { cwd: workspace })).code).toBe(0);
    expect(await turn).toMatchObject({
      stopped_reason: 'end_turn',
      verdict: { state: 'abstained', reason: expect.stringMatching(reason) },
    });
  },
);

test('a preview of the undo leaves the checks running', async () => {
  const { workspace, cue, run } = await stage(files);
  const turn = run([{ edit: 'a.txt', content: 'changed\n' }], { verify: cue.pause('checks') });
  await cue.reached('checks');
  expect((await chimeraJson(['undo', '--dry-run'], { cwd: workspace })).json.restored).toEqual(['a.txt']);
  cue.give('checks-go');
  expect((await turn).verdict.state).toBe('passed');
  expect(readText(workspace, 'a.txt')).toBe('changed\n');
});

test('a turn that runs out of time is stopped, and can be undone', async () => {
  const cwd = tempRepository(files);
  const { code, json } = await chimeraJson(
    ['exec', '--timeout', '3', '--', 'sh', '-c', 'rm a.txt; sleep 100'],
    { cwd },
  );
  expect({ code, ...json }).toMatchObject({ code: 3, stopped_reason: 'timeout', error: { code: 'timeout' } });
  expect((await chimeraJson(['undo'], { cwd })).json.restored).toEqual(['a.txt']);
});
