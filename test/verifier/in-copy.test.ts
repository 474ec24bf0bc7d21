import { execSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { takeMountedCopy } from '../../src/checkouts/copies/mounted-copy.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { AS_NORMAL_USER, chimera, chimeraJson, startChimera } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { inTerminal } from '../support/terminal.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { authors, cues, stage } from '../turn/stage.ts';

const FILES = { 'a.txt': 'old\n', 'b.txt': 'old\n', '.gitignore': 'cache/\n' };
const edit = (content) => [{ edit: 'a.txt', content }];
const verdictOf = async (command, cwd) =>
  (await chimeraJson(['exec', '--', 'sh', '-c', command], { cwd })).json.verdict;
const configured = (config) => ({ CHIMERA_HOME: tempFolder({ 'config.jsonc': JSON.stringify(config) }) });

test('V10: the next turn starts while the checks run, and each verdict is about its own turn', async () => {
  const { workspace, cue, client, run, start } = await stage(FILES);
  const verify = `${cue.pause('checks')}; cat a.txt; grep -q good a.txt`;
  const first = await start([{ say: 'Done.' }, ...edit('bad\n')], { verify });
  await cue.reached('checks');
  expect(await client.receipt(first.turn_id)).toMatchObject({
    answer: 'Done.',
    changes: [{ path: 'a.txt' }],
    verdict: { state: 'pending', command: verify },
  });
  expect(await client.status()).toMatchObject([{ turn_id: first.turn_id, phase: 'checking' }]);

  const notices = [];
  const second = run(edit('good\n'), { verify, session_id: first.session_id, wait: 0 }, ({ data }) =>
    notices.push(data.code),
  );
  await expect.poll(() => notices).toContain('checks_queued');
  expect(readText(workspace, 'a.txt')).toBe('good\n');
  cue.give('checks-go');
  expect((await second).verdict).toMatchObject({ state: 'passed', output: 'good\n', stale: false });
  expect((await client.receipt(first.turn_id)).verdict).toMatchObject({ state: 'failed', output: 'bad\n' });
});

test('V10: in chat, a message starts during the checks, and their verdict is printed above what is being typed', async () => {
  const [cwd, cue] = [tempRepository(FILES), cues()];
  const flags = ['--allow-write', cue.folder, '--verify', `${cue.pause('checks')}; grep -q old a.txt`];
  const terminal = inTerminal(['chat', '--agent-command', scriptedAgent(), ...flags], { cwd });
  await terminal.shows('›');
  terminal.type(script(...edit('new\n')));
  await terminal.shows(/Verdict +pending/);
  terminal.type(script({ say: 'second answer' }));
  await terminal.shows(/^second answer[^]*pending[^]*›$/m);
  terminal.press('-l', 'half typed');
  cue.give('checks-go');
  await terminal.shows(/Checks of[^]*Verdict +failed[^]*Checks of[^]*Verdict +failed[^]*› half typed$/);
  expect(terminal.screen().match(/half typed/g)).toHaveLength(1);

  rmSync(cue.path('checks-go'));
  terminal.press('C-u');
  terminal.type(script(...edit('newer\n')));
  await terminal.shows(/newer[^]*pending[^]*›$/);
  terminal.type('/exit');
  await terminal.shows('Waiting for the checks');
  terminal.press('C-c');
  await terminal.shows(/abstained[^]*The checks were stopped[^]*\[exit 0\]/);
});

test('checks see the result at its own path, write nothing to the workspace, and keep only their ignored files', async () => {
  const cwd = tempRepository({ ...FILES, 'data/big': 'left out\n', 'node_modules/.vite/a': '' });
  const env = configured({ snapshot: { exclude: ['data', 'node_modules'] } });
  const check = `echo $PWD $(git status --short -- '*.txt') $(cat data/big b.txt) $(ls cache stray 2>/dev/null)
    mkdir -p cache; touch cache/$(cat a.txt) stray node_modules/.vite/b; echo spoilt > b.txt; git commit -qam Spoilt`;
  const turn = async (content, verify = check) => {
    const args = ['exec', '--verify', verify, '--', 'sh', '-c', `echo ${content} > a.txt`];
    return (await chimeraJson(args, { cwd, env, prefix: AS_NORMAL_USER })).json;
  };
  const first = await turn('one');
  expect(first.verdict).toMatchObject({ state: 'passed', output: `${cwd} M a.txt left out old\n` });
  expect(authors(first)).toEqual({ 'a.txt': 'executor' });
  expect((await turn('two')).verdict.output).toBe(`${cwd} M a.txt left out old cache: one\n`);
  expect((await turn('three', 'touch data/new')).verdict).toMatchObject({
    state: 'abstained',
    reason: expect.stringContaining('verify_in_place'),
  });
  expect([git(cwd, 'status', '--short', '--ignored'), git(cwd, 'log', '--format=%s')]).toEqual([
    'M a.txt',
    'Start',
  ]);

  await chimera(['gc'], { cwd, env });
  expect(
    readdirSync(join(env.CHIMERA_HOME, 'check-copies')).filter((name) => !name.endsWith('.lock')),
  ).toEqual([]);
});

test('a build in the copy is never taken for newer than a file that was saved while it ran', async () => {
  const makefile =
    'test: cache/out\n\tgrep -q good cache/out\ncache/out: a.txt\n\tmkdir -p cache; cp a.txt $@\n';
  const cwd = tempRepository({ ...FILES, Makefile: makefile });
  expect((await verdictOf('echo good > a.txt', cwd)).state).toBe('passed');
  expect((await verdictOf('echo bad > a.txt; touch -d "1 hour ago" a.txt', cwd)).state).toBe('failed');
});

test('old output beside its source stays older than it, whether ignored or tracked', async () => {
  const makefile = 'test: a.o a.c\n\tgrep -q good a.o || grep -q good a.c\na.o a.c: a.txt\n\tcp a.txt $@\n';
  const cwd = tempRepository({
    'a.txt': 'good\n',
    'a.c': 'good\n',
    '.gitignore': '*.o\n',
    Makefile: makefile,
  });
  execSync('make', { cwd });
  expect((await verdictOf('echo good too > a.txt', cwd)).state).toBe('passed');
  expect(await verdictOf('echo bad > a.txt', cwd)).toMatchObject({
    state: 'failed',
    output: expect.stringMatching(/cp a.txt a.o\ncp a.txt a.c/),
  });
});

test('what was built from a file goes with it, also if an earlier turn built it', async () => {
  const makefile = 'test:\n\tmkdir -p dist; cp -u src/* dist; cat dist/needed && ! grep bad dist/*\n';
  const cwd = tempRepository({ 'src/needed': '', 'src/a': '', '.gitignore': 'dist\n', Makefile: makefile });
  expect((await verdictOf('echo bad > src/new', cwd)).state).toBe('failed');
  await chimera(['undo'], { cwd });
  expect((await verdictOf('echo 1 > src/a', cwd)).state).toBe('passed');
  await chimera(['verify', '--verify', 'true'], { cwd });
  expect((await verdictOf('rm src/needed', cwd)).state).toBe('failed');
});

test.each([
  ['the config says so', { verify_in_place: true }],
  ['they may reach a socket', { verifier: { allow_socket: ['daemon.sock'] } }],
  ['there is no sandbox', { sandbox: 'off' }],
])('checks run in the workspace where %s', async (_, config) => {
  const cwd = tempRepository(FILES);
  await chimera(['exec', '--verify', 'touch report', '--', 'true'], { cwd, env: configured(config) });
  expect(existsSync(join(cwd, 'report'))).toBe(true);
});

test('undoing a turn stops its checks', async () => {
  const { cue, client, run } = await stage(FILES);
  const turn = run(edit('new\n'), { verify: cue.pause('checks') });
  await cue.reached('checks');
  const { revert_token } = await client.receipt((await client.status())[0].turn_id);
  expect(await client.undo(revert_token)).toMatchObject({ ok: true, restored: ['a.txt'] });
  expect((await turn).verdict).toMatchObject({
    state: 'abstained',
    reason: 'An undo came before the checks had ended.',
  });
});

test('a process that is killed while its verdict is pending leaves a whole turn, and a copy that can be used', async () => {
  const [cwd, cue] = [tempRepository(FILES), cues()];
  const flags = ['--allow-write', cue.folder, '--verify', `rm b.txt; ${cue.pause('checks')}`];
  const { child, finished } = startChimera(['exec', ...flags, '--', 'sh', '-c', 'echo new > a.txt'], { cwd });
  await cue.reached('checks');
  expect((await chimeraJson(['show'], { cwd })).json.verdict.state).toBe('pending');
  child.kill('SIGKILL');
  await finished;
  expect((await chimeraJson(['show'], { cwd })).json).toMatchObject({
    stopped_reason: 'end_turn',
    changes: [{ path: 'a.txt' }],
    verdict: { state: 'abstained', reason: 'Chimera stopped before the checks had ended.' },
  });
  expect((await chimeraJson(['verify', '--verify', 'cat b.txt'], { cwd })).json.output).toBe('old\n');
});

test('a kept copy equals each snapshot, whatever was done to it and to the workspace in between', async () => {
  const path = fc.constantFrom('a', 'b', 'a/a', 'a/b', 'b/a', 'a/a/a');
  const step = fc
    .tuple(path, path, fc.nat(9))
    .chain(([one, other, number]) =>
      fc.constantFrom(
        `echo ${number} > ${one}`,
        `mkdir -p ${one}`,
        `mkdir -p ${one} && echo ${number} > ${one}/a`,
        `rm -rf ${one}`,
        `mv -T ${one} ${other}`,
        `mv -T ${one} c; mv -T ${other} ${one}; mv -T c ${other}`,
        `ln -s ${other} ${one}`,
        `chmod 750 ${one}`,
      ),
    );
  const steps = fc.array(step, { maxLength: 4 }).map((all) => `${all.join('\n')}\ntrue`);
  const root = tempFolder();
  const snapshots = openSnapshots(root);
  for (const [inWorkspace, inCopy] of await fc.sample(fc.tuple(steps, steps), { seed: 15, numRuns: 120 })) {
    execSync(inWorkspace, { cwd: root, stdio: 'ignore' });
    const { id } = await snapshots.snapshot({ limits: {} });
    using copy = await takeMountedCopy(snapshots, id, { name: 'test' });
    expect(describeTree(copy.folder)).toEqual(describeTree(root));
    // A copy that is written anew would be equal too.
    writeFiles(join(copy.folder, '..'), { [`kept-${readdirSync(join(copy.folder, '..')).length}`]: '' });
    execSync(inCopy, { cwd: copy.folder, stdio: 'ignore' });
  }
  const copies = join(process.env.CHIMERA_HOME, 'check-copies');
  const home = readdirSync(copies).find((name) => name.endsWith('-test'));
  expect(readdirSync(join(copies, home)).filter((name) => name.startsWith('kept-'))).toHaveLength(120);
});

test('a large copy is scanned after its use, and the next use puts back what that scan found', async () => {
  const root = tempFolder(Object.fromEntries(Array.from({ length: 210 }, (_, at) => [`${at}/file`, 'old'])));
  const snapshots = openSnapshots(root);
  const { id } = await snapshots.snapshot({ limits: {} });
  const first = await takeMountedCopy(snapshots, id, { name: 'large' });
  writeFiles(first.folder, { '7/file': 'new' });
  first[Symbol.dispose]();
  await expect.poll(() => readText(first.folder, '../scan-paths')).toBe('files/7/file\0scan-end\0');
  using second = await takeMountedCopy(snapshots, id, { name: 'large' });
  expect(describeTree(second.folder)).toEqual(describeTree(root));
});
