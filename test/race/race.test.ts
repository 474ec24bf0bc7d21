import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { AS_NORMAL_USER, chimera, chimeraJson, startChimera } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import {
  describeTree,
  failingProject,
  git,
  readText,
  tempFolder,
  tempRepository,
  writeFiles,
} from '../support/tree.ts';

const BROKEN = 'export const sum = (a, b) => a - b;';
const FIXED = 'export const sum = (a, b) => a + b;';
const fix = { edit: 'sum.js', content: `${FIXED}\n` };
const wrong = { edit: 'sum.js', content: 'export const sum = (a, b) => a * b;\n' };
const cheat = { shell: 'rm sum.test.js' };
// Quicker than npm, which the real agents' race runs.
const CHECK = ['--verify', 'node --test'];

const entrants = (...scripts) =>
  scripts.flatMap((steps) => ['--agent-command', scriptedAgent({ script: steps })]);
const custom = (steps) => ({ provider: 'custom', provider_command: scriptedAgent({ script: steps }) });
const copies = (home = process.env.CHIMERA_HOME) => readdirSync(join(home, 'tasks'));
const labels = ({ attempts, lanes }) =>
  attempts.map(({ turn_id }) => lanes.find((lane) => lane.turn_id === turn_id).label);

function dirtyProject() {
  const root = tempRepository({ ...failingProject, 'notes.md': 'committed\n' });
  writeFiles(root, {
    'notes.md': 'uncommitted\n',
    'draft.txt': 'untracked\n',
    'node_modules/a/a.js': 'ignored\n',
  });
  return root;
}

test('three real agents race from a dirty tree; the one that passes is applied, and undo is exact', async () => {
  await using lab = await startAgentLab();
  const cwd = dirtyProject();
  const [tree, status] = [describeTree(cwd), git(cwd, 'status', '--porcelain')];
  const edit = (to) => [{ read: 'sum.js' }, { edit: 'sum.js', from: BROKEN, to }];
  lab.script('claude', edit(wrong.content.trim()));
  lab.script('gemini', [...edit(FIXED), { shell: 'cat notes.md draft.txt node_modules/a/a.js > seen.txt' }]);
  lab.script('codex', [cheat]);

  const agents = ['claude', 'gemini', 'codex'].flatMap((agent) => ['--agent', agent]);
  const { code, json } = await lab.chimeraJson(['race', 'fix the test', ...agents, '--apply'], { cwd });
  expect(labels(json)).toEqual(['gemini', 'codex', 'claude']);
  expect(json.attempts.map(({ verdict }) => verdict.state)).toEqual(['passed', 'abstained', 'failed']);
  expect(json.applied.changes.map(({ path }) => path)).toEqual(['seen.txt', 'sum.js']);
  expect([code, json.applied.verdict.state]).toEqual([0, 'passed']);
  expect(readText(cwd, 'seen.txt')).toBe('uncommitted\nuntracked\nignored\n');
  expect(copies(lab.env.CHIMERA_HOME)).toEqual([]);

  expect((await lab.chimera(['undo'], { cwd })).code).toBe(0);
  expect([describeTree(cwd), git(cwd, 'status', '--porcelain')]).toEqual([tree, status]);
});

describe('attempts are isolated from each other and from the original, git state too', () => {
  const work = (name) => [
    { shell: `ls > seen-${name}; rm -r node_modules; mv lib lib-${name}; git checkout -qb b-${name}` },
    { shell: `git add -A && git commit -qm ${name} && git branch --list 'b-*' > branches` },
    { fsWrite: 'notes.md', content: name },
  ];
  const asWorkspace = (repository) => repository;
  const asWorktree = (repository) => {
    const folder = join(tempFolder(), 'linked');
    git(repository, 'worktree', 'add', '-q', folder);
    return folder;
  };

  test.each([
    ['with the sandbox off', asWorkspace, () => ({}), ['--sandbox', 'off']],
    ['as a normal user', asWorkspace, () => ({ prefix: AS_NORMAL_USER }), []],
    ['in a linked worktree', asWorktree, () => ({}), []],
    ["below the repository's root", (repository) => join(repository, 'inner'), () => ({}), []],
  ])('%s', async (_, workspaceIn, options, flags) => {
    const repository = tempRepository({ 'lib/a': '', 'inner/lib/a': '', '.gitignore': 'node_modules' });
    const root = workspaceIn(repository);
    writeFiles(root, { 'notes.md': 'mine', 'node_modules/a/a.js': '' });
    const state = () => [describeTree(root), git(root, 'for-each-ref'), git(root, 'status', '-sb')];
    const before = state();

    const args = ['race', '-C', root, 'go', ...entrants(work('a'), work('b')), ...flags];
    const { json } = await chimeraJson(args, options());
    expect(json.lanes).toMatchObject([{ error: null }, { error: null }]);
    expect(state()).toEqual(before);
    expect(copies()).toEqual([]);

    const { turn_id } = json.lanes[1];
    const { stdout: patch } = await chimera(['diff', turn_id]);
    expect(patch).toContain('+* b-b');
    expect(patch).not.toMatch(/b-a|seen-a/);
    expect((await chimera(['race', 'apply', turn_id, '-C', root])).code).toBe(0);
    expect([readText(root, 'notes.md'), existsSync(join(root, 'node_modules'))]).toEqual(['b', false]);
    const committed = git(root, 'diff', '--name-only', '--no-renames', 'HEAD', 'b-b');
    expect(committed.replaceAll('inner/', '').split('\n')).toEqual([
      'lib-b/a',
      'lib/a',
      'notes.md',
      'seen-b',
    ]);
    await chimera(['task', 'drop', '--yes', json.lanes[1].task, '-C', root]);
  });
});

test("with no sandbox, an absolute link or an activated environment leads to the attempt's copy", async () => {
  const cwd = tempFolder({ 'notes.md': 'mine', 'env/pyvenv.cfg': '' });
  writeFiles(cwd, { 'env/bin/installer': `#!/bin/sh\ntouch ${cwd}/env/installed\n` });
  chmodSync(join(cwd, 'env/bin/installer'), 0o755);
  symlinkSync(join(cwd, 'notes.md'), join(cwd, 'link'));
  const tree = describeTree(cwd);

  const args = [
    'race',
    'go',
    ...entrants([{ shell: 'echo theirs > link; installer' }], []),
    '--sandbox',
    'off',
  ];
  const { json } = await chimeraJson(args, {
    cwd,
    env: { PATH: `${cwd}/env/bin:${process.env.PATH}` },
  });
  expect(describeTree(cwd)).toEqual(tree);
  expect(json.attempts[0].changes.map(({ path }) => path)).toEqual(['env/installed', 'notes.md']);
});

test('a crash or a hang spoils nothing; the smaller pass wins; attempts stay out of the history', async () => {
  const cwd = dirtyProject();
  const scripts = [[fix, { write: 'extra.txt', content: 'a\nb\n' }], [wrong, { crash: 1 }], [fix], []];
  const server = await startServer(cwd);
  const { races, cancel } = server.client;
  const agents = [[{ hang: 'until cancel' }], ...scripts].map(custom);
  const { race_id } = await races.start({ message: 'go', agents, verify: CHECK[1] });

  let race;
  for await (race of races.events(race_id)) {
    expect(race.lanes.filter(({ status }) => status === 'running').length).toBeLessThanOrEqual(4);
    if (race.attempts.length === 4) await cancel(race.lanes[0].turn_id);
  }
  expect(labels(race).slice(0, 3)).toEqual(['custom 4', 'custom 2', 'custom 3']);
  expect(race).toMatchObject({ status: 'done', winner: race.lanes[3].turn_id, applied: null });
  expect(await races.list(cwd)).toMatchObject([{ race_id }]);
  expect((await chimeraJson(['log'], { cwd })).json).toEqual([]);

  await races.delete(race_id);
  await expect(races.get(race_id)).rejects.toMatchObject({ code: 'unknown_race' });
  expect((await chimeraJson(['show', race.winner], { cwd })).json.error.code).toBe('unknown_turn');
});

test('an attempt can be undone, checked again and continued, and is then a task like any other', async () => {
  const cwd = dirtyProject();
  const home = tempFolder();
  const run = async (...args) => (await chimeraJson(args, { cwd, env: { CHIMERA_HOME: home } })).json;
  const tree = describeTree(cwd);
  const { race_id, lanes, attempts } = await run('race', 'go', ...entrants([wrong], [fix]), ...CHECK);
  const { turn_id, session_id, task } = attempts[1];
  expect([task, await run('task', 'list')]).toEqual([lanes[0].task, []]);

  const { client } = await startServer(cwd, { env: { CHIMERA_HOME: home } });
  expect((await client.verify(turn_id)).verdict.state).toBe('failed');
  expect((await run('undo', turn_id)).restored).toEqual(['sum.js']);
  expect((await run('run', '--session', session_id, ...CHECK, script(fix))).verdict.state).toBe('passed');
  expect(describeTree(cwd)).toEqual(tree);
  await client.races.delete(race_id);
  expect(await run('task', 'list', '--all')).toMatchObject([{ name: task, race_id, paths: ['sum.js'] }]);
  expect((await run('task', 'apply', task, ...CHECK)).verdict.state).toBe('passed');
});

test('--apply applies neither a failure nor a pass of changed tests', async () => {
  const cwd = dirtyProject();
  const tree = describeTree(cwd);
  const { code, json } = await chimeraJson(
    ['race', 'go', ...entrants([wrong], [cheat]), ...CHECK, '--apply'],
    { cwd },
  );
  expect([code, json.winner, json.applied]).toEqual([6, null, null]);
  expect((await chimeraJson(['race', 'apply'], { cwd })).json.error.code).toBe('no_winner');
  expect(describeTree(cwd)).toEqual(tree);
});

test('V9: with no checks, --apply applies nothing', async () => {
  const cwd = tempFolder({ 'a.js': 'one();\n' });
  const scripts = ['one(;\n', 'one();\ntwo();\nthree();\n'].map((content) => [{ edit: 'a.js', content }]);
  const { json } = await chimeraJson(['race', 'go', ...entrants(...scripts), '--apply'], { cwd });
  expect([json.winner, json.applied, readText(cwd, 'a.js')]).toEqual([null, null, 'one();\n']);
});

test("applying merges with the user's later edits, and changes nothing where they collide", async () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n${last}\n`;
  const cwd = tempFolder({ 'a.txt': lines(1, 5) });
  const steps = [
    { edit: 'a.txt', content: lines('agent', 5) },
    { write: 'b.txt', content: 'b' },
  ];
  const { stdout } = await chimera(['race', 'go', ...entrants(steps, []), '--verify', 'true'], { cwd });
  expect(stdout).toMatch(/1 winner +custom/);

  writeFiles(cwd, { 'a.txt': lines('user', 5) });
  const collided = await chimeraJson(['race', '--json', 'apply'], { cwd });
  expect([collided.code, collided.json.error.code, collided.json.changes]).toEqual([4, 'apply_conflict', []]);

  writeFiles(cwd, { 'a.txt': lines(1, 'user') });
  expect((await chimera(['race', 'apply'], { cwd })).code).toBe(0);
  expect(readText(cwd, 'a.txt')).toBe(lines('agent', 'user'));
  await chimera(['undo'], { cwd });
  expect([readText(cwd, 'a.txt'), existsSync(join(cwd, 'b.txt'))]).toEqual([lines(1, 'user'), false]);
});

describe('a race that is stopped leaves no process', () => {
  async function startHanging(cwd) {
    const tag = `tag-${crypto.randomUUID()}`;
    const steps = [fix, { tool: 'hanging' }, { hang: 'until cancel' }];
    const agent = ['--agent-command', scriptedAgent({ script: steps, tag })];
    const running = startChimera(['race', 'go', ...agent, ...agent], { cwd });
    await expect.poll(() => running.output.stdout.match(/hanging/g)?.length).toBe(2);
    return { ...running, alive: () => execFileSync('ps', ['-eww', '-o', 'args']).includes(tag) };
  }

  test('by Ctrl-C', async () => {
    const { child, finished, alive } = await startHanging(dirtyProject());
    child.kill('SIGINT');
    expect([(await finished).code, copies(), alive()]).toEqual([130, [], false]);
  });

  test('by SIGKILL, and what its attempts did is kept', async () => {
    const cwd = dirtyProject();
    const { child, finished, alive } = await startHanging(cwd);
    child.kill('SIGKILL');
    await finished;
    await expect.poll(alive).toBe(false);
    const { races } = (await startServer(cwd)).client;
    const [{ race_id }] = await races.list(cwd);
    const kept = { changes: [{ path: 'sum.js' }] };
    expect(await races.get(race_id)).toMatchObject({ status: 'interrupted', attempts: [kept, kept] });
    expect(copies()).toEqual([]);
  });
});

test.each([
  ['one agent', entrants([]), 2, 'bad_usage'],
  ['a malformed agent command', [...entrants([]), '--agent-command', '"open'], 2, expect.any(String)],
  ['a malformed check', [...entrants([], []), '--verify', 'a "'], 2, 'bad_verify_command'],
])('%s is refused before anything runs', async (_, flags, exitCode, errorCode) => {
  const { code, json } = await chimeraJson(['race', 'go', ...flags], { cwd: tempFolder() });
  expect([code, json.error.code]).toEqual([exitCode, errorCode]);
});
