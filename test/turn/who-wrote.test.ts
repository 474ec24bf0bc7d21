import { execFileSync } from 'node:child_process';
import { existsSync, linkSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { USERS } from '../sandbox/setting.ts';
import { chimera, chimeraJson, LAUNCHER, startChimera, WITHOUT_WRITE_LOG } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { describeTree, git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { REFTABLE } from '../undo/git-repositories.ts';
import { authors, cues, stage } from './stage.ts';

const LINES = Array.from({ length: 20 }, (_, at) => `line ${at + 1}\n`).join('');
const FILES = {
  'shared.txt': LINES,
  'a.txt': 'a\n',
  'mine.txt': 'mine\n',
  '.gitignore': '*.log\nnode_modules\n',
};
const sh = (cwd, script, env) =>
  execFileSync('sh', ['-ec', script], { cwd, env: { ...process.env, ...env }, encoding: 'utf8' }).trim();
const journals = () => readdirSync(join(process.env.CHIMERA_HOME, 'writes'));

describe.each(USERS)('under the write log, as %s', (_, prefix) => {
  /** Runs a turn, and each of `meanwhile` as the user when the turn reaches the cue of that name. */
  async function turn(cwd, argsFor, meanwhile = {}, env = {}) {
    const cue = cues();
    const [command, ...args] = argsFor(cue);
    const running = chimeraJson([command, '--allow-write', cue.folder, ...args], { cwd, prefix, env });
    for (const [name, script] of Object.entries(meanwhile)) {
      await cue.reached(name);
      sh(cwd, script, env);
      cue.give(`${name}-go`);
    }
    const { json } = await running;
    expect(json).toMatchObject({ error: null, attribution: 'observed' });
    return json;
  }
  const exec = (script) => (cue) => ['exec', '--', 'sh', '-ec', script(cue)];
  const undo = async (cwd, ...flags) => (await chimeraJson(['undo', ...flags], { cwd, prefix })).json;

  test("W1: the user's saves and commit under exec are kept, also in a file that the program edits before and after", async () => {
    const cwd = tempRepository(FILES);
    const receipt = await turn(
      cwd,
      exec(
        ({ pause }) =>
          `sed -i 's/line 2$/agent/' shared.txt; ${pause('one')}; echo agent >> shared.txt; echo b > a.txt; ${pause('two')}`,
      ),
      {
        one: `sed -i 's/line 8$/user/' shared.txt; echo new > new.txt; git add new.txt; git commit -qm Mine`,
        two: `text=$(sed 's/line 14$/user/' shared.txt); echo "$text" > shared.txt; rm mine.txt`,
      },
    );
    expect(authors(receipt)).toEqual({
      'shared.txt': 'executor',
      'a.txt': 'executor',
      'new.txt': 'unknown',
      'mine.txt': 'unknown',
    });
    expect(receipt).toMatchObject({ git: [], posture: expect.stringContaining('The kernel reports') });
    expect((await chimera(['diff'], { cwd, prefix })).stdout).not.toContain('+user');

    expect(await undo(cwd)).toMatchObject({ ok: true, restored: ['a.txt'], merged: ['shared.txt'] });
    expect(readText(cwd, 'shared.txt')).toBe(LINES.replace('line 8', 'user').replace('line 14', 'user'));
    expect(sh(cwd, 'git log --format=%s; git status --short')).toBe(
      'Mine\nStart\n D mine.txt\n M shared.txt',
    );
    expect(await undo(cwd, '--all')).toMatchObject({ ok: true });
    expect(sh(cwd, 'git log --format=%s; git status --short')).toBe('Start');
    expect(journals()).toEqual([]);
  });

  test('W1: writers that truly overlap are a conflict', async () => {
    const cwd = tempRepository(FILES);
    await turn(
      cwd,
      exec(({ pause }) => `exec 3>> a.txt; echo agent >&3; ${pause('open')}; echo agent >&3`),
      { open: 'echo user >> a.txt' },
    );
    expect(await undo(cwd)).toMatchObject({
      ok: false,
      conflicts: [{ path: 'a.txt', reason: expect.stringContaining('same time') }],
    });
    expect(readText(cwd, 'a.txt')).toBe('a\nagent\nuser\nagent\n');
    expect(await undo(cwd, '--on-conflict', 'overwrite')).toMatchObject({ ok: true, restored: ['a.txt'] });
  });

  test("W2: the user's stash stays when the agent stages and stashes afterwards", async () => {
    const cwd = tempRepository(FILES);
    const steps = ({ think }) => [
      ...think('idle'),
      { shell: 'echo b > a.txt; git stash -q -m theirs; echo c > a.txt; git add a.txt' },
    ];
    const receipt = await turn(cwd, (cue) => scriptedRun(steps(cue)), {
      idle: 'echo work > mine.txt; git stash -q -m mine',
    });
    expect(receipt.git).toMatchObject([{ index: true, stash: { added: 1 } }]);
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(sh(cwd, 'git stash list --format=%s; git status --short; git show stash:mine.txt')).toBe(
      'On main: mine\nwork',
    );
  });

  test.each([
    ['files', {}],
    ['reftable', REFTABLE],
  ])("a worktree with %s goes whole, though someone else's change splits its making", async (_, env) => {
    const cwd = tempFolder(FILES);
    sh(cwd, 'git init -q; git add -A; git commit -qm Start', env);
    await turn(
      cwd,
      exec((cue) => `touch .; ${cue.pause('add')}; git worktree add -q --detach trees/agent`),
      { add: 'git worktree add -q --detach trees/user' },
      env,
    );
    const { ok, kept } = await undo(cwd);
    expect([ok, sh(cwd, 'echo trees/* .git/worktrees/*')]).toEqual([true, 'trees/user .git/worktrees/user']);
    expect(kept.filter(({ path }) => !path.startsWith('trees/user/'))).toEqual([]);
  });

  test("W3: another agent's worktree, and a sibling worktree's branch, are untouched and not the turn's", async () => {
    const [cwd, sibling] = [tempRepository(FILES), join(tempFolder(), 'sibling')];
    git(cwd, 'worktree', 'add', '-q', '--detach', sibling);
    const receipt = await turn(
      cwd,
      exec(({ pause }) => `git branch first; ${pause('call')}; git branch second`),
      {
        call: `git worktree add -q .claude/worktrees/other; echo work > .claude/worktrees/other/work.txt; git -C ${sibling} switch -qc theirs`,
      },
    );
    expect(new Set(Object.values(authors(receipt)))).toEqual(new Set(['unknown']));
    expect(receipt.git.flatMap(({ refs }) => refs.map(({ name }) => name))).toEqual([
      'refs/heads/first',
      'refs/heads/second',
    ]);
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(
      sh(cwd, "git branch --format='%(refname:short)'; git -C .claude/worktrees/other status --short"),
    ).toBe('main\nother\ntheirs\n?? work.txt');
  });

  test("W4: a rename while the checks run stays, and what the checks wrote goes, a tracked file's change too", async () => {
    const cwd = tempRepository(FILES);
    sh(cwd, 'echo notes > notes.txt');
    const receipt = await turn(
      cwd,
      ({ pause }) => [
        'exec',
        '--verify-in-place',
        '--verify',
        `echo > report; echo >> mine.txt; ${pause('checks')}`,
        '--',
        'sh',
        '-c',
        'echo b > a.txt',
      ],
      { checks: 'mv notes.txt renamed.txt' },
    );
    expect(authors(receipt)).toEqual({
      'a.txt': 'executor',
      report: 'verifier',
      'mine.txt': 'verifier',
      'notes.txt': 'unknown',
      'renamed.txt': 'unknown',
    });
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(git(cwd, 'status', '--short')).toBe('?? renamed.txt');
  });

  test("W5: with reftable, the user's commit between two of the agent's calls stays, with its reflog", async () => {
    const cwd = tempFolder(FILES);
    sh(cwd, 'git init -q -b main; git add -A; git commit -qm Start', REFTABLE);
    const steps = ({ think }) => [
      { shell: 'git tag theirs' },
      ...think('idle'),
      { shell: 'echo b > a.txt; git commit -qm Theirs a.txt' },
    ];
    await turn(
      cwd,
      (cue) => scriptedRun(steps(cue)),
      { idle: 'echo work > mine.txt; git commit -qam Mine' },
      REFTABLE,
    );
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(
      sh(cwd, 'git log --format=%s; git tag; git status --short; git reflog --format=%gs main', REFTABLE),
    ).toBe('Mine\nStart\ncommit: Mine\ncommit (initial): Start');
  });

  test("W6: what a hook writes outside every tool call is the turn's", async () => {
    const cwd = tempRepository(FILES);
    const receipt = await turn(cwd, () =>
      scriptedRun([
        { shell: 'true' },
        { say: 'Done.' },
        { shell: 'sleep 0.3; echo formatted > a.txt', silent: true },
      ]),
    );
    expect(authors(receipt)).toEqual({ 'a.txt': 'executor' });
    expect(await undo(cwd)).toMatchObject({ ok: true, restored: ['a.txt'], kept: [] });
  });

  test('W7: an edit in a hard-linked node_modules changes this project only', async () => {
    const [cwd, store] = [tempRepository(FILES), tempFolder({ 'index.js': 'original\n' })];
    sh(cwd, 'mkdir node_modules');
    linkSync(join(store, 'index.js'), join(cwd, 'node_modules/index.js'));
    const receipt = await turn(
      cwd,
      exec(() => 'echo patched >> node_modules/index.js'),
    );
    expect(authors(receipt)).toEqual({ 'node_modules/index.js': 'executor' });
    expect([readText(store, 'index.js'), readText(cwd, 'node_modules/index.js')]).toEqual([
      'original\n',
      'original\npatched\n',
    ]);
    expect(await undo(cwd)).toMatchObject({ ok: true, restored: ['node_modules/index.js'] });
  });

  test("W8: history comes back after a script has rewritten every file in place, git's objects too", async () => {
    const cwd = tempRepository(FILES);
    sh(cwd, 'git gc -q; echo more >> a.txt; git commit -qam Second');
    const before = [describeTree(cwd), git(cwd, 'log', '-p')];
    await turn(
      cwd,
      exec(
        () =>
          `find . -type f | while read -r f; do chmod u+w "$f" && echo ruined > "$f" || :; done 2> /dev/null`,
      ),
    );
    expect(readFileSync(join(cwd, '.git/HEAD'), 'utf8')).toBe('ruined\n');
    expect(await undo(cwd)).toMatchObject({ ok: true, failed: [] });
    expect([describeTree(cwd), git(cwd, 'log', '-p'), git(cwd, 'fsck', '--no-dangling')]).toEqual([
      ...before,
      '',
    ]);
  });

  test('a listener that fails ends the program, and the turn has a true receipt and an undo', async () => {
    const cwd = tempRepository(FILES);
    const before = describeTree(cwd);
    // The journal keeps each version of the file, and so outgrows the limit that Chimera has on a file's size.
    const script = `echo agent > first.txt; for n in $(seq 100); do head -c 500000 /dev/urandom > large; done; touch last.txt`;
    const { code, json } = await chimeraJson(['exec', '--', 'sh', '-c', script], {
      cwd,
      prefix: ['prlimit', '--fsize=4000000', ...prefix],
    });
    expect([code, json.stopped_reason, json.error.code]).toEqual([3, 'error', 'write_log_failed']);
    expect(authors(json)).toEqual({ 'first.txt': 'executor', large: 'executor' });
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(describeTree(cwd)).toEqual(before);
  });

  test('after a kill, the journal still says who wrote, up to the last call', async () => {
    const [cwd, cue] = [tempRepository(FILES), cues()];
    const script = `sed -i 's/line 2$/agent/' shared.txt; mkdir made; git branch theirs; exec 3> made/open; echo open >&3; ${cue.pause('killed')}`;
    const { child, finished } = startChimera(
      ['exec', '--allow-write', cue.folder, '--', 'sh', '-c', script],
      { cwd, prefix },
    );
    await cue.reached('killed');
    sh(cwd, 'echo before > mine.txt');
    child.kill('SIGKILL');
    await finished;
    sh(cwd, "sed -i 's/line 14$/user/' shared.txt; git branch mine");
    const { json } = await chimeraJson(['show'], { cwd, prefix });
    expect(json).toMatchObject({ stopped_reason: 'interrupted', attribution: 'observed' });
    expect(authors(json)).toEqual({
      'shared.txt': 'executor',
      'made/open': 'executor',
      'mine.txt': 'unknown',
    });
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(readText(cwd, 'shared.txt')).toBe(LINES.replace('line 14', 'user'));
    expect([
      existsSync(join(cwd, 'made')),
      git(cwd, 'branch', '--format=%(refname:short)'),
      journals(),
    ]).toEqual([false, 'main\nmine', []]);
  });

  test('a process that guards its memory is logged like any other', async () => {
    const cwd = tempRepository({ 'sub/a': '' });
    const python =
      "import ctypes, os; ctypes.CDLL(None).prctl(4, 0); os.mkdir('made', dir_fd=os.open('sub', 0)); open('sub/made/b', 'w')";
    expect(authors(await turn(cwd, () => ['exec', '--', '/usr/bin/python3', '-c', python]))).toEqual({
      'sub/made/b': 'executor',
    });
  });
});

test("a folder that either of them renames keeps the other's work in it", async () => {
  const { workspace, cue, client, run } = await stage({
    'one/a.txt': LINES,
    'two/b.txt': 'b\n',
    'two/c.txt': 'c\n',
  });
  const turn = run([
    { shell: `${cue.pause('first')}; mv one moved; rm renamed/b.txt; echo agent >> renamed/c.txt` },
  ]);
  await cue.reached('first');
  sh(workspace, 'echo user >> one/a.txt; echo new > one/new.txt; mv two renamed');
  const mine = describeTree(workspace);
  cue.give('first-go');
  expect(await client.undo((await turn).revert_token)).toMatchObject({ ok: true });
  expect(describeTree(workspace)).toEqual(mine);
});

test("a background process's writes after the turn are late, and the user's lines between them are kept", async () => {
  const { workspace, cue, client, run } = await stage(FILES);
  const late = `${cue.pause('after')}; echo agent >> shared.txt; git branch late; ${cue.pause('next')}; echo b > a.txt; ${cue.pause('done')}`;
  const first = await run([{ shell: "sed -i 's/line 2$/agent/' shared.txt" }, { spawn: late }]);
  sh(workspace, "sed -i 's/line 8$/user/' shared.txt; echo saved > mine.txt");
  cue.give('after-go');
  await cue.reached('next');
  await expect
    .poll(async () => (await client.receipt(first.turn_id)).git)
    .toMatchObject([{ refs: [{ name: 'refs/heads/late' }] }]);
  expect(authors(await client.receipt(first.turn_id))).toEqual({ 'shared.txt': 'late' });

  // From its conversation's next turn on, the process belongs to that one.
  const second = await run([{ write: cue.path('next-go') }, { waitFor: cue.path('done') }], {
    session_id: first.session_id,
  });
  expect(authors(second)).toEqual({ 'a.txt': 'executor' });
  expect(await client.undo(first.revert_token)).toMatchObject({ ok: true });
  expect(readText(workspace, 'shared.txt')).toBe(LINES.replace('line 8', 'user'));
  expect(sh(workspace, 'git branch; cat mine.txt a.txt')).toBe('* main\nsaved\nb');
});

test('a late write that a kill kept from being logged joins its turn at the next command', async () => {
  const { workspace, cue, server, run, start } = await stage(FILES);
  const first = await run([{ spawn: `${cue.pause('after')}; echo late > a.txt; ${cue.pause('written')}` }]);
  // Another conversation holds the workspace, so the write stays in the journal.
  await start([{ shell: cue.pause('other') }]);
  await cue.reached('other');
  cue.give('after-go');
  await cue.reached('written');
  await server.stop('SIGKILL');
  const { json } = await chimeraJson(['undo', first.turn_id], { cwd: workspace });
  expect(json).toMatchObject({ ok: true, restored: ['a.txt'] });
});

test("a file that the program's output is redirected to is the turn's", async () => {
  const cwd = tempRepository(FILES);
  sh(cwd, `${process.execPath} ${LAUNCHER} exec -- echo printed > out.txt 2> /dev/null`);
  expect(authors((await chimeraJson(['show'], { cwd })).json)).toEqual({ 'out.txt': 'executor' });
});

test('where the log is missing or misses a call, the receipt says that authors are inferred', async () => {
  const cwd = tempRepository(FILES);
  const exec = async (...args) => (await chimeraJson(['exec', ...args], { cwd })).json;
  const inferred = { attribution: 'inferred', changes: [{ by: 'executor' }] };
  expect(await exec('--sandbox', 'off', '--', 'touch', 'one')).toMatchObject({
    ...inferred,
    posture: expect.stringContaining('is inferred'),
  });
  const nested = await chimeraJson(['exec', '--', 'touch', 'nested'], { cwd, prefix: WITHOUT_WRITE_LOG });
  expect(nested.json).toMatchObject({ ...inferred, sandbox: { active: true } });
  const python = "import ctypes; ctypes.CDLL(None).syscall(0x4000000c, 0); open('two', 'w')";
  expect(await exec('--', '/usr/bin/python3', '-c', python)).toMatchObject(inferred);
});

test('a turn of many writes is recorded in a small heap', async () => {
  const cwd = tempRepository(FILES);
  const count = Number(process.env.MANY_WRITES ?? 40_000) / 2;
  const python = `import os\nfor i in range(${count}): os.close(os.open(f't{i}', os.O_CREAT)); os.unlink(f't{i}')\nopen('kept', 'w')`;
  const env = { NODE_OPTIONS: '--max-old-space-size=48' };
  const { json } = await chimeraJson(['exec', '--', '/usr/bin/python3', '-c', python], { cwd, env });
  expect([json.attribution, authors(json), statSync(join(cwd, 'kept')).size]).toEqual([
    'observed',
    { kept: 'executor' },
    0,
  ]);
}, 900_000);
