// The released program, built from the repository's history, writes each home here and gives each expected answer.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { CHECKOUT, chimeraJson, LAUNCHER, startChimera } from '../support/cli.ts';
import { script, scriptedAgent, scriptedRun } from '../support/scripted-agent.ts';
import { SERVER_TOKEN, startServer } from '../support/server.ts';
import { describeTree, failingProject, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { gitState, killing, numbered, shell } from '../undo/turns.ts';

const RELEASED = 'c52cf25';
let launcher;

beforeAll(() => {
  const folder = tempFolder();
  shell(
    CHECKOUT,
    `git archive ${RELEASED} bin src package.json tsconfig.json tsdown.config.ts | tar -xC ${folder}`,
  );
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
  execFileSync(process.execPath, [join(CHECKOUT, 'node_modules/.bin/tsdown'), '--log-level', 'error'], {
    cwd: folder,
  });
  launcher = join(folder, 'bin/chimera.js');
});

function place(files) {
  const [cwd, home] = [tempRepository(files), tempFolder()];
  const env = { CHIMERA_HOME: home };
  const runOld = ([command, ...args], more) =>
    spawnSync(process.execPath, [launcher, command, '--json', ...args], {
      cwd,
      encoding: 'utf8',
      env: { ...process.env, ...env, ...more },
    });
  const old = (...args) => JSON.parse(runOld(args).stdout);
  return {
    cwd,
    home,
    env,
    runOld,
    old,
    oldTurn: (script) => old('exec', '--no-verify', '--', 'bash', '-ec', script),
    now: async (...args) => (await chimeraJson(args, { cwd, env })).json,
  };
}

const entrants = (...scripts) => scripts.flatMap((script) => ['--agent-command', scriptedAgent({ script })]);

test('turns, partial undos, redos, a race and memory open whole, and still undo, redo and apply', async () => {
  const { cwd, home, env, old, oldTurn, now } = place({ a: numbered(30), b: 'old', c: 'old' });
  const [first, firstGit] = [describeTree(cwd), gitState(cwd)];
  const committed = oldTurn('echo turn > b; git commit -qam Turn; git tag v1');
  const hunks = oldTurn(`sed -i '2s/.*/top/; 28s/.*/bottom/' a; echo new > $'odd\\xff'`);
  const talk = old(
    ...scriptedRun([{ edit: 'c', content: 'agent' }, { say: 'Changed c.' }], '--verify', 'touch checked'),
  );
  const redone = oldTurn('mkdir made; echo made > made/file');
  const race = old(
    'race',
    'go',
    '--verify=true',
    ...entrants([{ edit: 'raced', content: 'won' }], [{ say: 'No.' }]),
  );
  const whole = [describeTree(cwd), gitState(cwd)];
  old('undo', committed.turn_id);
  old('undo', hunks.turn_id, '--hunk', 'a:1');
  old('undo', talk.turn_id, '--path', 'c');
  old('undo', redone.turn_id);
  old('redo', redone.turn_id);
  old('memory', 'add', 'Use tabs');
  const [log, facts, patch] = [old('log'), old('memory', 'list'), old('diff', hunks.turn_id)];
  expect(log.map(({ undone, partly_undone }) => (undone ? 'undone' : partly_undone))).toEqual([
    false,
    true,
    true,
    'undone',
  ]);

  expect(await now('log')).toMatchObject(log);
  expect([await now('memory', 'list'), await now('diff', hunks.turn_id)]).toMatchObject([facts, patch]);
  expect(readdirSync(join(home, 'backup-format-4')).sort()).toEqual(['chimera.db', 'races.db', 'undo.db']);
  expect([existsSync(join(home, 'undo.db')), old('log').error.code]).toEqual([false, 'newer_format']);
  const { client } = await startServer(cwd, { env });
  expect(await client.races.get(race.race_id)).toMatchObject(race);
  expect((await client.fileDiff(hunks.turn_id, 'a')).undone_hunks).toEqual([0]);
  expect(await client.sessions({ search: 'changed c' })).toMatchObject([
    { id: talk.session_id, workspace: cwd },
  ]);
  expect((await now('blame', 'a'))[27].turn_id).toBe(hunks.turn_id);
  const next = await now(...scriptedRun([{ echo: true }], '--session', talk.session_id));
  expect(next.answer).toMatch(/undid earlier changes[^\n]*: c\n/);

  for (const { turn_id } of [committed, hunks, talk]) expect((await now('redo', turn_id)).ok).toBe(true);
  expect([describeTree(cwd), gitState(cwd)]).toEqual(whole);
  expect((await now('race', 'apply', race.lanes[0].turn_id)).changes).toMatchObject([
    { path: 'raced', by: 'executor' },
  ]);
  expect((await now('undo', committed.turn_id, '--and-later')).ok).toBe(true);
  expect([describeTree(cwd), gitState(cwd)]).toEqual([first, firstGit]);

  // The backup is a home that the released program reads as it did.
  const restored = tempFolder();
  cpSync(home, restored, { recursive: true, filter: (path) => !/chimera\.db|check-copies/.test(path) });
  shell(home, `cp backup-format-4/{chimera,undo}.db ${restored}`);
  env.CHIMERA_HOME = restored;
  expect(old('log')).toEqual(log);
}, 240_000);

test('H1: an undo that the released program used up on another branch is not used up', async () => {
  const { cwd, old, oldTurn, now } = place({ a: 'old' });
  shell(cwd, 'git checkout -qb feature');
  oldTurn('echo turn > a');
  shell(cwd, 'git commit -qam Turn; git checkout -q main');
  old('undo');
  shell(cwd, 'git checkout -q feature');
  expect([old('show').undone, (await now('show')).undone, (await now('undo')).restored]).toEqual([
    true,
    false,
    ['a'],
  ]);
});

test('an undo and an apply that were killed before the upgrade are finished after it', async () => {
  const undoing = place({ a: 'old', b: 'old' });
  undoing.oldTurn('echo turn | tee a b');
  expect(undoing.runOld(['undo'], killing(5, undoing.cwd)).signal).toBe('SIGKILL');
  expect(await undoing.now('redo')).toMatchObject({ ok: true, restored: ['a', 'b'] });
  expect(Object.keys(describeTree(undoing.cwd))).toEqual(['a', 'b']);

  const { cwd, old, runOld, now } = place({ a: 'old', b: 'old' });
  const before = describeTree(cwd);
  const { lanes } = old(
    'race',
    'go',
    '--no-verify',
    ...entrants([{ shell: 'echo won | tee a b' }], [{ say: 'No.' }]),
  );
  expect(runOld(['race', 'apply', lanes[0].turn_id], killing(5, cwd)).signal).toBe('SIGKILL');
  expect([(await now('undo')).restored, describeTree(cwd)]).toEqual([['a', 'b'], before]);
});

test('the upgrade waits for an older Chimera, whose last turn is then there too', async () => {
  const { cwd, home, env, oldTurn } = place({});
  oldTurn('touch first');
  const server = spawn(process.execPath, [launcher, 'serve', '--json', '--port', '0'], {
    cwd,
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void server.kill('SIGKILL'));
  await once(server.stdout, 'data');

  const waiting = [1, 2].map(() => startChimera(['log', '--json'], { cwd, env }));
  for (const { output } of waiting)
    await expect.poll(() => output.stderr).toContain('Waiting for an older Chimera');
  oldTurn('touch second');
  expect(existsSync(join(home, 'backup-format-4'))).toBe(false);
  server.kill('SIGTERM');
  for (const { finished } of waiting) expect(JSON.parse((await finished).stdout)).toHaveLength(2);
});

test('a kill at any point of the upgrade loses nothing', async () => {
  const { cwd, home, old, oldTurn, now, env } = place({ a: 'old' });
  oldTurn('echo turn > a');
  old('undo');
  const log = old('log');
  const kill = `--import=${join(import.meta.dirname, 'kill-upgrade.entry.js')}`;
  let step = 1;
  for (; ; step++) {
    cpSync(home, (env.CHIMERA_HOME = tempFolder()), { recursive: true, preserveTimestamps: true });
    const { signal } = await startChimera(['log'], {
      cwd,
      env: { ...env, NODE_OPTIONS: kill, KILL_AT: `${step}` },
    }).finished;
    if (signal !== 'SIGKILL') break;
    expect(await now('log')).toMatchObject(log);
    expect([(await now('redo')).restored, readText(cwd, 'a')]).toEqual([['a'], 'turn\n']);
    writeFileSync(join(cwd, 'a'), 'old');
  }
  expect(step).toBeGreaterThan(6);
}, 240_000);

test('H12: a damaged undo.db is named, and with it moved away every turn is still there', async () => {
  const { home, oldTurn, now } = place({ a: 'old' });
  oldTurn('echo turn > a');
  const file = join(home, 'undo.db');
  writeFileSync(file, 'no database\n'.repeat(1000));
  expect((await now('log')).error).toMatchObject({
    code: 'bad_state',
    message: expect.stringContaining(`${file} is damaged`),
    fix: expect.stringContaining('All turns and snapshots stay'),
  });
  renameSync(file, join(tempFolder(), 'undo.db'));
  expect((await now('undo')).restored).toEqual(['a']);
});

/** Ids, times, paths and sentences differ from run to run, or are for people. They must only keep their type. */
const FREE = /^(id|.*_(id|ms|at|token)|workspace|posture|message|fix|reason|output)$/;
function contractOf(value, isFree = false) {
  if (value === null) return null;
  if (typeof value !== 'object') return isFree ? expect.any(value.constructor) : value;
  if (Array.isArray(value)) return value.map((each) => contractOf(each, isFree));
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [key, contractOf(each, isFree || FREE.test(key))]),
  );
}

test('a script for the released program gets the same exit codes and fields', () => {
  const sum = (body) => `export const sum = (a, b) => ${body};\n`;
  const commands = [
    ['show'],
    scriptedRun([{ edit: 'sum.js', content: sum('a + b') }, { say: 'Fixed.' }], '--verify', 'node --test'),
    ['diff'],
    ['exec', '--verify', 'false', '--write-region', 'src', '--', 'sed', '-i', 's/+/*/', 'sum.js'],
    ['undo', '--path', 'sum.js'],
    ['redo'],
    ['exec', '--no-verify', '--', 'sh', '-c', 'git commit -qam Turn; exit 7'],
    ['undo'],
    ['log'],
    ['run', '--no-such-option'],
  ];
  // Both runs then make the same commits.
  for (const name of ['GIT_AUTHOR_DATE', 'GIT_COMMITTER_DATE']) vi.stubEnv(name, '1700000000 +0000');
  const [released, present] = [launcher, LAUNCHER].map((program) => {
    const { cwd, env } = place(failingProject);
    return commands.map(([command, ...args]) => {
      const options = { cwd, env: { ...process.env, ...env } };
      const { status, stdout } = spawnSync(process.execPath, [program, command, '--json', ...args], options);
      return { status, json: JSON.parse(stdout) };
    });
  });
  vi.unstubAllEnvs();
  expect(released.map(({ status }) => status)).toEqual([2, 0, 0, 1, 0, 0, 3, 0, 0, 2]);
  expect(present).toMatchObject(contractOf(released));
});

test('the released client runs a turn on this server, reads it and undoes it', async () => {
  const { createClient } = await import(join(launcher, '../../dist/client/index.js'));
  const { cwd, env } = place({ a: 'old\n' });
  const client = createClient({ url: (await startServer(cwd, { env })).url, token: SERVER_TOKEN });
  const message = script({ edit: 'a', content: 'new\n' }, { say: 'Done.' });
  const events = new Set();
  const receipt = await client.runTurn(
    { message, provider: 'custom', provider_command: scriptedAgent(), verify: 'true' },
    ({ event }) => events.add(event),
  );
  expect([...events].filter((name) => name !== 'notice').join(' ')).toBe(
    'session features tool edit token changes verified done',
  );
  expect(receipt).toMatchObject({ answer: 'Done.', verdict: { state: 'passed' }, changes: [{ path: 'a' }] });
  expect(await (await client.patch(receipt.turn_id)).text()).toContain('-old\n+new\n');
  expect(await client.undo(receipt.revert_token)).toMatchObject({ ok: true, restored: ['a'] });
});
