import { existsSync, linkSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { unknownDuringExecution } from '../../src/turns/inference/file-authors.ts';
import { chimeraJson, WITHOUT_WRITE_LOG } from '../support/cli.ts';
import { describeTree, git, readText, tempRepository, writeFiles } from '../support/tree.ts';
import { authors, stage as stageWith } from './stage.ts';

// These are the rules for where there is no write log.
const stage = (files) => stageWith(files, { prefix: WITHOUT_WRITE_LOG });

const files = {
  'a.txt': 'a\n',
  'notes.txt': 'notes\n',
  'old/x.txt': 'x\n',
  'mine/y.txt': 'y\n',
  'mine/sub/z.txt': 'z\n',
  '.gitignore': '*.log\n.env\n',
  '.env': 'PORT=1\n',
};

test('U21: what the user does while the agent thinks is unknown, and undo keeps it until told all', async () => {
  const { workspace, cue, client, run } = await stage(files);
  const turn = run([
    { shell: 'echo b > a.txt; rm old/x.txt; sleep 0.05' },
    ...cue.think('thinking'),
    { say: 'Done.' },
  ]);
  await cue.reached('thinking');
  await sleep(1000);
  writeFiles(workspace, { 'notes.txt': 'my notes\n', 'new.txt': 'mine\n' });
  rmSync(join(workspace, 'mine/y.txt'));
  cue.give('thinking-go');
  const receipt = await turn;
  expect(authors(receipt)).toEqual({
    'a.txt': 'executor',
    'old/x.txt': 'executor',
    'notes.txt': 'unknown',
    'new.txt': 'unknown',
    'mine/y.txt': 'unknown',
  });

  const result = await client.undo(receipt.revert_token);
  expect(result).toMatchObject({ ok: true, restored: ['a.txt', 'old/x.txt'] });
  expect(result.kept.map(({ path }) => path)).toEqual(['mine/y.txt', 'new.txt', 'notes.txt']);
  expect(readText(workspace, 'notes.txt')).toBe('my notes\n');

  expect((await client.undo(receipt.revert_token, { all: true })).ok).toBe(true);
  expect(git(workspace, 'status', '--porcelain')).toBe('');
});

test.each([
  'mv old renamed',
  'mv old renamed; touch renamed/new.txt',
  'mkdir lib; mv old lib/; mv mine old',
  'rm -r old; mv mine old',
  'mv OUTSIDE/inner taken',
])('U1: the files of a folder that a command moves are its own: %s', async (command) => {
  const { workspace, cue, client, run } = await stage({ ...files, 'mine/x.txt': 'other\n' });
  writeFiles(cue.folder, { 'inner/deep/z.txt': 'z\n' });
  const before = describeTree(workspace);
  const receipt = await run([{ shell: command.replace('OUTSIDE', cue.folder) }], { sandbox: 'off' });
  expect(new Set(Object.values(authors(receipt)))).toEqual(new Set(['executor']));
  await client.undo(receipt.revert_token);
  expect(describeTree(workspace)).toEqual(before);
});

test("U21: the user's rename and commit stay theirs when the agent then works on top of them", async () => {
  const { workspace, cue, client, run } = await stage(files);
  const turn = run([
    ...cue.think('thinking'),
    { shell: 'echo new > old/new.txt; touch mine/kept/new.txt; git add old' },
  ]);
  await cue.reached('thinking');
  writeFiles(workspace, { 'notes.txt': 'my notes\n' });
  git(workspace, 'commit', '-qm', 'Notes', 'notes.txt');
  renameSync(join(workspace, 'mine/sub'), join(workspace, 'mine/kept'));
  await sleep(1000);
  cue.give('thinking-go');
  await client.undo((await turn).revert_token);
  expect(git(workspace, 'log', '-1', '--format=%s')).toBe('Notes');
  expect(readText(workspace, 'mine/kept/z.txt')).toBe('z\n');
  expect(existsSync(join(workspace, 'old/new.txt'))).toBe(false);
});

test("U21: the user's commit under the agent's own, and a repository that the user made, stay", async () => {
  const { workspace, cue, client, run } = await stage(files);
  const turn = run([
    ...cue.think('thinking'),
    { shell: 'echo b > a.txt; git commit -qam Agent; git init -q old' },
  ]);
  await cue.reached('thinking');
  // A reflog counts in seconds.
  await sleep(1200);
  git(workspace, 'commit', '-qm', 'User', '--allow-empty');
  git(workspace, 'init', '-q', 'mine');
  await sleep(1200);
  cue.give('thinking-go');
  const { kept } = await client.undo((await turn).revert_token);
  expect(kept.map(({ path }) => path)).toEqual(['.git', 'mine/.git']);
  expect(git(workspace, 'log', '--format=%s')).toContain('User');
  expect(['mine', 'old'].filter((path) => existsSync(join(workspace, path, '.git')))).toEqual(['mine']);
});

test("U21: the user's git config, hooks and worktree stay theirs, and the agent's go", async () => {
  const { workspace, cue, client, run } = await stage(files);
  writeFiles(workspace, { '.git/info/exclude': 'mine\n' });
  const steps = [
    { shell: 'echo planted > .git/hooks/pre-push' },
    ...cue.think('thinking'),
    { write: '.git/commondir', content: '.' },
  ];
  const heard = Promise.withResolvers();
  const turn = run(steps, { sandbox: 'off' }, ({ data }) => data.status === 'completed' && heard.resolve());
  await Promise.all([cue.reached('thinking'), heard.promise]);
  await sleep(200);
  git(workspace, 'config', 'alias.s', 'status');
  git(workspace, 'worktree', 'add', '-q', '--detach', cue.path('worktree'));
  writeFiles(workspace, { '.git/hooks/pre-commit': 'mine' });
  rmSync(join(workspace, '.git/info/exclude'));
  cue.give('thinking-go');
  const { revert_token, uncovered } = await turn;
  expect(uncovered).toEqual([]);
  const present = () =>
    ['hooks/pre-push', 'commondir', 'hooks/pre-commit', 'info/exclude'].filter((name) =>
      existsSync(join(workspace, '.git', name)),
    );

  const { kept } = await client.undo(revert_token);
  expect(kept.map(({ path }) => path)).toEqual(['.git/config', '.git/hooks/pre-commit', '.git/info/exclude']);
  expect([present(), git(workspace, 'config', 'alias.s')]).toEqual([['hooks/pre-commit'], 'status']);
  await client.undo(revert_token, { all: true });
  expect(present()).toEqual(['info/exclude']);
  expect(readText(workspace, '.git/config')).not.toContain('alias');
});

test.each([
  ['', ['.git/config', '.git/hooks/pre-commit']],
  ['git config core.fsmonitor planted', ['.git/hooks/pre-commit']],
])(
  "U21: git settings that the sandbox guards are the user's even during a command %s",
  async (then, stay) => {
    const { workspace, cue, client, run } = await stage(files);
    const turn = run([{ shell: `${cue.pause('command')}; ${then}` }], { sandbox: 'require' });
    await cue.reached('command');
    git(workspace, 'remote', 'add', 'mine', '../mine');
    writeFiles(workspace, { '.git/hooks/pre-commit': 'mine' });
    cue.give('command-go');
    const { kept } = await client.undo((await turn).revert_token);
    expect(kept.map(({ path }) => path)).toEqual(stay);
    expect(readText(workspace, '.git/config')).not.toContain('planted');
  },
);

test('a guarded hook that the agent wrote through a hard link goes back', async () => {
  const { workspace, client, run } = await stage({ hook: 'mine\n' });
  linkSync(join(workspace, 'hook'), join(workspace, '.git/hooks/pre-commit'));
  const { revert_token } = await run([{ shell: 'echo planted >> hook' }], { sandbox: 'require' });
  expect(await client.undo(revert_token)).toMatchObject({ ok: true, kept: [] });
  expect(readText(workspace, '.git/hooks/pre-commit')).toBe('mine\n');
});

test('U21: a save while a permission request waits is not the work of the call that asked', async () => {
  const { workspace, client, run } = await stage(files);
  const pending = {
    sessionUpdate: 'tool_call',
    toolCallId: 'one',
    title: 'Run',
    kind: 'execute',
    status: 'pending',
  };
  const steps = [
    { update: pending },
    { ask: 'Run', kind: 'execute', allowed: [{ shell: 'echo b > a.txt', silent: true }] },
    { update: { ...pending, sessionUpdate: 'tool_call_update', status: 'completed' } },
  ];
  let turnId;
  const receipt = await run(steps, { permissions: 'ask' }, async ({ event, data }) => {
    turnId ??= data.turn_id;
    if (event !== 'permission' || data.answer !== 'pending') return;
    await sleep(100);
    writeFiles(workspace, { 'notes.txt': 'my notes\n' });
    await sleep(100);
    await client.answer(turnId, data.id, true);
  });
  expect(authors(receipt)).toEqual({ 'a.txt': 'executor', 'notes.txt': 'unknown' });
});

test('U21: a save and a commit while the tests run in place are kept, and the verdict is stale', async () => {
  const { workspace, cue, client, run } = await stage(files);
  const turn = run([{ edit: 'a.txt', content: 'b\n' }], {
    verify: `echo ran > test.log; ${cue.pause('checks')}`,
    verify_in_place: true,
  });
  await cue.reached('checks');
  writeFiles(workspace, { 'notes.txt': 'my notes\n', '.env': 'PORT=2\n' });
  git(workspace, 'commit', '-qm', 'Notes', 'notes.txt');
  git(workspace, 'remote', 'add', 'mine', '../mine');
  cue.give('checks-go');
  const receipt = await turn;
  expect(authors(receipt)).toEqual({
    '.env': 'unknown',
    'a.txt': 'executor',
    'notes.txt': 'unknown',
    'test.log': 'verifier',
  });
  expect(receipt.verdict).toMatchObject({ state: 'passed', stale: true });

  expect(await client.undo(receipt.revert_token)).toMatchObject({
    ok: true,
    restored: ['a.txt'],
    removed: ['test.log'],
  });
  expect(readText(workspace, 'notes.txt')).toBe('my notes\n');
  expect([git(workspace, 'log', '-1', '--format=%s'), git(workspace, 'remote')]).toEqual(['Notes', 'mine']);
});

test('all that changes under an agent that reports no tool calls is its own', async () => {
  const { run } = await stage(files);
  const receipt = await run([
    { write: 'a.txt', content: 'b\n' },
    { fsWrite: 'b.txt', content: 'b\n' },
  ]);
  expect(receipt.changes).toMatchObject([
    { path: 'a.txt', by: 'executor', reported: false },
    { path: 'b.txt', by: 'executor', reported: true },
  ]);
});

test("a deletion stays the executor's when a later save moves its folder's time", () => {
  const evidence = { mentioned: new Set(), windows: [{ from: 1000, to: 2000, blind: true }] };
  const deleted = { path: 'src/a.ts', kind: 'deleted', changedAtMs: 5000 };
  const saved = { path: 'src/b.ts', kind: 'added', changedAtMs: 5000 };
  const trees = { before: (path) => (path === 'src/new' ? null : {}), after: () => ({}), sinceMs: 0 };
  expect(unknownDuringExecution([deleted, saved], evidence, trees)).toEqual(['src/b.ts']);
  const inNewFolder = { ...saved, path: 'src/new/b.ts' };
  expect(unknownDuringExecution([deleted, inNewFolder], evidence, trees)).toEqual(['src/new/b.ts']);
  expect(unknownDuringExecution([deleted], evidence, trees)).toEqual(['src/a.ts']);
});

test('A10: a late write through fs/* or a reported one joins its turn; a silent one is the user’s', async () => {
  const lines = 'one\n2\n3\n4\n5\n6\n7\neight\n';
  const { workspace, cue, client, run } = await stage({ ...files, 'long.txt': lines });
  const late = [
    { waitFor: cue.path('go') },
    { write: 'silent.txt', content: 'silent\n' },
    { fsWrite: 'long.txt', content: lines.replace('one', 'mine').replace('eight', 'late') },
    { edit: 'reported.txt', content: 'late\n' },
  ];
  const first = await run([{ edit: 'a.txt', content: 'b\n' }, { late }], { verify: 'true' });
  expect(first.verdict).toMatchObject({ state: 'passed', stale: false });
  writeFiles(workspace, { 'long.txt': lines.replace('one', 'mine') });
  cue.give('go');

  await expect
    .poll(async () => authors(await client.receipt(first.turn_id)))
    .toEqual({ 'a.txt': 'executor', 'long.txt': 'late', 'reported.txt': 'late' });
  expect((await client.receipt(first.turn_id)).verdict.stale).toBe(true);
  expect((await client.undo(first.revert_token)).ok).toBe(true);
  expect(readText(workspace, 'long.txt')).toBe(lines.replace('one', 'mine'));
  expect(['a.txt', 'silent.txt', 'reported.txt'].filter((path) => existsSync(join(workspace, path)))).toEqual(
    ['a.txt', 'silent.txt'],
  );
});

test('A10: a write that lands while the checks run is late too', async () => {
  const { workspace, cue, client, run } = await stage(files);
  const late = [
    { waitFor: cue.path('checks') },
    { fsWrite: 'notes.txt', content: 'late\n' },
    { write: cue.path('checks-go') },
  ];
  const receipt = await run([{ edit: 'a.txt', content: 'b\n' }, { late }], { verify: cue.pause('checks') });
  expect(authors(receipt)).toEqual({ 'a.txt': 'executor', 'notes.txt': 'late' });
  expect(receipt.verdict.stale).toBe(true);
  await client.undo(receipt.revert_token);
  expect(git(workspace, 'status', '--porcelain')).toBe('');
});

test("A10: a late write waits for another conversation's turn, and is no part of it", async () => {
  const { workspace, cue, client, run } = await stage(files);
  const late = [
    { waitFor: cue.path('other') },
    { write: cue.path('other-go') },
    { fsWrite: 'late.txt', content: 'late\n' },
  ];
  const first = await run([{ late }]);
  const second = await run([{ shell: `${cue.pause('other')}; sleep 0.3; echo b > a.txt` }]);
  expect(authors(second)).toEqual({ 'a.txt': 'executor' });
  await expect.poll(async () => authors(await client.receipt(first.turn_id))).toEqual({ 'late.txt': 'late' });
  expect(readText(workspace, 'late.txt')).toBe('late\n');
});

test("A10: a late report does not claim what another conversation's turn wrote meanwhile", async () => {
  const { workspace, cue, server, client, run } = await stage(files);
  const late = [
    { waitFor: cue.path('other') },
    { tool: 'Edit', kind: 'edit', paths: ['a.txt'] },
    { ask: 'Too late' },
    { write: cue.path('other-go') },
    { fsWrite: 'late.txt' },
  ];
  const first = await run([{ late }]);
  await run([{ shell: `${cue.pause('other')}; echo b > a.txt` }]);
  await expect.poll(async () => authors(await client.receipt(first.turn_id))).toEqual({ 'late.txt': 'late' });
  await client.undo(first.revert_token);
  expect(readText(workspace, 'a.txt')).toBe('b\n');
  // The refused request is on the receipt, and the log still ends with it.
  expect((await client.receipt(first.turn_id)).permissions).toMatchObject([{ answer: 'denied' }]);
  const log = await (await server.request('GET', `/api/code/turns/${first.turn_id}/events`)).text();
  expect(log.match(/^event: .*/gm).at(-1)).toBe('event: done');
});

test('A10: a report that comes after the undo does not make the undo a late write', async () => {
  const { workspace, cue, client, run } = await stage(files);
  const late = [
    { waitFor: cue.path('go') },
    { tool: 'Edit', kind: 'edit', paths: ['a.txt'] },
    { fsWrite: 'notes.txt' },
    { write: cue.path('tried') },
  ];
  const { turn_id, revert_token } = await run([{ edit: 'a.txt', content: 'b\n' }, { late }]);
  await client.undo(revert_token);
  cue.give('go');
  await cue.reached('tried');
  expect(authors(await client.receipt(turn_id))).toEqual({ 'a.txt': 'executor' });
  await client.redo(revert_token);
  expect(readText(workspace, 'a.txt')).toBe('b\n');
});

test('over 1,000 changes, ignored folders collapse, and undo still covers every file', async () => {
  const cwd = tempRepository({ '.gitignore': 'node_modules/\n', 'app/a.txt': 'a\n' });
  const command =
    'mkdir -p app/node_modules/x; cd app/node_modules/x; touch $(seq 1200); echo b > ../../a.txt';
  const { json } = await chimeraJson(['exec', '--', 'sh', '-c', command], { cwd });
  expect(json.changes).toMatchObject([
    { path: 'app/a.txt' },
    { path: 'app/node_modules', kind: 'added', ignored: true, count: 1200 },
  ]);
  expect((await chimeraJson(['undo'], { cwd })).code).toBe(0);
  expect(existsSync(join(cwd, 'app/node_modules'))).toBe(false);
});
