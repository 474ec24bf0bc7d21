// Who wrote what with no write log, which `sandbox: off` never has.
import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { chimera, chimeraJson, WITHOUT_WRITE_LOG } from '../support/cli.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { COMMIT, REFTABLE, summaries } from '../undo/git-repositories.ts';
import { gitState, pathsOf, shell, turn, undo } from '../undo/turns.ts';
import { authors, stage } from './stage.ts';

const FILES = { a: 'a\n', b: 'b\n', '.gitignore': '*.log\n' };
const OFF = { sandbox: 'off' };

afterEach(() => vi.unstubAllEnvs());

/** Runs a turn of `steps(cue)`, and `script` as someone else once the turn has reached the cue `wait`. */
async function meanwhile(steps, script, { setup = ':', ...fields } = {}) {
  const staged = await stage(FILES);
  const { workspace, cue, client, run } = staged;
  shell(workspace, setup);
  const running = run(steps(cue), { ...OFF, verify: false, ...fields });
  await cue.reached('wait');
  // Once the server has answered, it has also heard all that the agent has said.
  await client.log();
  shell(workspace, script);
  cue.give('wait-go');
  const receipt = await running;
  return { ...staged, receipt, undo: (request) => client.undo(receipt.revert_token, request) };
}

/** The pauses keep the other writer's times clear of the margins around a tool call. */
const whileThinking = (script) => `sleep 0.2; ${script}; sleep 0.3`;

describe.each([
  ['files', {}],
  ['reftable', REFTABLE],
])('with %s', (_, environment) => {
  const inFormat = (name, body) =>
    test(name, () => {
      for (const [key, value] of Object.entries(environment)) vi.stubEnv(key, value);
      return body();
    });

  inFormat("W2: the user's stash stays, and the agent's staging and own stash go", async () => {
    const { workspace, receipt, client, undo } = await meanwhile(
      (cue) => [...cue.think('wait'), { shell: 'echo x > a; git stash -q; echo agent > new; git add new' }],
      whileThinking('git stash -qm Mine'),
      { setup: 'echo mine > b' },
    );
    const stash = () => git(workspace, 'stash', 'list', '--format=%gs');
    const both = stash();
    expect(summaries(receipt)).toBe('index changed; stash added');
    expect(pathsOf((await undo()).kept)).toEqual(['.git', 'b']);
    expect([stash(), git(workspace, 'show', 'stash:b'), git(workspace, 'status', '-s')]).toEqual([
      'On main: Mine',
      'mine',
      '',
    ]);
    await client.redo(receipt.revert_token);
    expect(stash()).toBe(both);
    await undo();
    await undo({ all: true });
    expect([stash(), readText(workspace, 'b')]).toEqual(['', 'mine\n']);
  });

  inFormat(
    "W3: another agent's worktree, branch, tag and stash stay, though made during a tool call",
    async () => {
      const sibling = join(tempFolder(), 'sibling');
      const { workspace, receipt, undo } = await meanwhile(
        (cue) => [
          {
            shell: `${cue.pause('wait')}; git worktree list; git -C .claude/worktrees/x status; git branch own; git worktree add -q mine; ${COMMIT}`,
          },
        ],
        `git worktree add -q .claude/worktrees/x; echo work > .claude/worktrees/x/new; mkdir .claude/worktrees/x/empty
       git worktree add -q ${sibling}-2; cd ${sibling}; git branch theirs; git tag v1; echo x > b; git stash -q`,
        { setup: `git worktree add -q ${sibling}` },
      );
      expect(summaries(receipt)).toBe(
        '1 commit on main; branch mine created; branch own created | repository created',
      );
      expect(receipt.uncovered).toEqual([]);
      const own = Object.entries(authors(receipt)).flatMap(([path, by]) => (by === 'unknown' ? [] : path));
      expect(own).toEqual(['a', 'mine/.gitignore', 'mine/a', 'mine/b']);
      const theirs = () => shell(workspace, 'cd .claude/worktrees/x; git status -sb; find . | sort');
      const before = theirs();
      expect((await undo()).ok).toBe(true);
      expect([theirs(), existsSync(join(workspace, 'mine'))]).toEqual([before, false]);
      expect(git(workspace, 'for-each-ref', '--format=%(refname:short)').split('\n')).toEqual([
        'main',
        'sibling',
        'sibling-2',
        'theirs',
        'x',
        'stash',
        'v1',
      ]);
      expect(git(workspace, 'log', '--format=%s')).toBe('Start');
    },
  );

  inFormat(
    'W3: the work of an agent that commits in an older worktree inside the workspace stays',
    async () => {
      const { workspace, receipt, undo } = await meanwhile(
        (cue) => [{ shell: `echo turn > b; ${cue.pause('wait')}` }],
        `cd trees/x; ${COMMIT}; echo more > b`,
        { setup: 'git worktree add -q trees/x' },
      );
      const theirs = gitState(join(workspace, 'trees/x'));
      expect(receipt.git).toEqual([]);
      expect((await undo()).restored).toEqual(['b']);
      expect(gitState(join(workspace, 'trees/x'))).toEqual(theirs);
    },
  );

  for (const [when, pause] of Object.entries({
    'between tool calls': (cue) => cue.think('wait'),
    'during a tool call': (cue) => [{ shell: cue.pause('wait') }],
  })) {
    inFormat(
      `W5: the user's commit ${when} stays with its reflog, and the agent's tag and branch go`,
      async () => {
        const { workspace, receipt, undo } = await meanwhile(
          (cue) => [{ shell: 'git tag v1' }, ...pause(cue), { shell: 'git branch own; echo agent > b' }],
          'git commit -qm User --allow-empty',
        );
        expect(summaries(receipt)).toBe('branch own created; tag v1 created');
        expect((await undo()).kept).toEqual([
          { path: '.git', reason: expect.stringContaining('1 commit on main') },
        ]);
        expect(git(workspace, 'log', '-1', '--format=%s %D')).toBe('User HEAD -> main');
        for (const name of ['HEAD', 'main']) expect(git(workspace, 'reflog', name)).toContain('commit: User');
        expect(gitState(workspace).status).toContain('clean');
      },
    );
  }

  inFormat("the user's switch to a branch stays, and so does the agent's commit there", async () => {
    const { workspace, undo } = await meanwhile(
      (cue) => [...cue.think('wait'), { shell: COMMIT }],
      'git switch -q side',
      { setup: 'git branch side' },
    );
    expect(pathsOf((await undo()).kept)).toEqual(['.git']);
    expect(git(workspace, 'log', '-1', '--format=%s %D')).toBe('Work HEAD -> side');
  });
});

test("W4: only new ignored files are the checks', and a file that the user renames meanwhile stays", async () => {
  const { workspace, cue, client, run } = await stage(FILES);
  writeFiles(workspace, { draft: 'draft\n', notes: 'notes\n', 'old.log': 'old\n' });
  const running = run([{ edit: 'a', content: 'turn\n' }], {
    ...OFF,
    verify: `echo ran | tee new.log old.log; ${cue.pause('wait')}`,
    verify_in_place: true,
  });
  await cue.reached('wait');
  shell(workspace, 'mv draft final; mv notes notes.log; echo mine > new; git init -q project');
  cue.give('wait-go');
  const { revert_token } = await running;
  expect(await client.undo(revert_token)).toMatchObject({ ok: true, restored: ['a'], removed: ['new.log'] });
  expect(shell(workspace, 'cat final notes.log new; ls -d project/.git')).toBe(
    'draft\nnotes\nmine\nproject/.git\n',
  );
});

test("W4: the user's rename stays when the agent then edits the file", async () => {
  const { workspace, receipt, undo } = await meanwhile(
    (cue) => [...cue.think('wait'), { shell: 'echo agent >> to/final' }],
    whileThinking('mv from/draft to/final'),
    { setup: 'mkdir from to; seq 50 > from/draft' },
  );
  expect(authors(receipt)).toEqual({ 'from/draft': 'unknown', 'to/final': 'unknown' });
  await undo();
  expect(readText(workspace, 'to/final')).toContain('50');
});

test("W6: what a hook writes after the agent's last word is the turn's, and a save before that is not", async () => {
  const { workspace, receipt, undo } = await meanwhile(
    (cue) => [
      { shell: 'true' },
      ...cue.think('wait'),
      { say: 'Done.' },
      { shell: 'sleep 0.3; echo formatted > a', silent: true },
    ],
    whileThinking('echo mine > b'),
  );
  expect(authors(receipt)).toEqual({ a: 'executor', b: 'unknown' });
  expect(await undo()).toMatchObject({ restored: ['a'], inferred: ['a'] });
  expect(readText(workspace, 'b')).toBe('mine\n');
});

test("W5: a sandbox without the write log has git's trace too, from turn to turn", async () => {
  const { workspace, cue, client, run } = await stage(FILES, { prefix: WITHOUT_WRITE_LOG });
  const { session_id } = await run([{ shell: 'git tag first' }]);
  const running = run([{ shell: `git branch own; ${cue.pause('wait')}` }], { session_id });
  await cue.reached('wait');
  git(workspace, 'commit', '-qm', 'User', '--allow-empty');
  cue.give('wait-go');
  const receipt = await running;
  expect([receipt.sandbox.active, receipt.attribution, summaries(receipt)]).toEqual([
    true,
    'inferred',
    'branch own created',
  ]);
  await client.undo(receipt.revert_token);
  expect(git(workspace, 'log', '--format=%s %D')).toBe('User HEAD -> main\nStart tag: first');
});

test('an undo lists what it took back on inference alone, and redo returns it', async () => {
  const { workspace, receipt, client, undo } = await meanwhile(
    (cue) => [{ edit: 'a', content: 'turn\n' }, { shell: `git tag v1; ${cue.pause('wait')}` }],
    'echo mine > b',
  );
  expect(await undo({ dry_run: true })).toMatchObject({ restored: ['a', 'b'], inferred: ['b'] });
  expect((await chimera(['undo'], { cwd: workspace })).stdout).toMatch(
    /Inferred .*`chimera redo` returns them.\s+b\n/,
  );
  expect((await client.redo(receipt.revert_token)).inferred).toEqual([]);
  expect(readText(workspace, 'b')).toBe('mine\n');

  await turn(workspace, 'git add b');
  expect((await client.undo((await client.log())[0].revert_token)).inferred).toEqual(['.git']);
});

test('with a git that keeps no trace, times decide the refs, and no stash entry or worktree is deleted', async () => {
  const root = tempRepository(FILES);
  const real = shell(root, 'command -v git').trim();
  const bin = tempFolder({
    git: `#!/bin/sh\n[ "$1" = --version ] && exec echo git version 2.25.1\nunset GIT_TRACE_REFS\nexec ${real} "$@"\n`,
  });
  chmodSync(join(bin, 'git'), 0o755);
  const env = { PATH: bin + delimiter + process.env.PATH };
  const receipt = await turn(root, `${COMMIT}; echo x > b; git stash -q; git worktree add -q --detach tree`, {
    env,
  });
  expect(summaries(receipt)).toBe('1 commit on main');
  expect(await undo(root)).toMatchObject({ code: 0, inferred: ['.git', 'a'] });
  expect(shell(root, 'git log --format=%s; git show stash:b; git -C tree log -1 --format=%s')).toBe(
    'Start\nx\nWork\n',
  );
});

test('the trace changes nothing that git prints, is not given to the checks, and is gone after the turn', async () => {
  const root = tempRepository(FILES);
  const script = 'git tag v1; git for-each-ref; git tag -d v1; git fsck; git gc -q; git status';
  const plain = shell(root, `(${script}) 2>&1`);
  const note = join(tempFolder(), 'note');
  const command = ['sh', '-ec', `(${script}) > ${note} 2>&1; echo $GIT_TRACE_REFS > trace`];
  const checks = ['--verify', 'sh -c \'test -z "$GIT_TRACE_REFS"\''];
  const { json } = await chimeraJson(['exec', '--sandbox', 'off', ...checks, '--', ...command], {
    cwd: root,
  });
  expect([readText(note, ''), json.verdict.state]).toEqual([plain, 'passed']);
  const trace = readText(root, 'trace').trim();
  expect([trace.includes('chimera-git-'), existsSync(trace)]).toEqual([true, false]);
});

test("W6: the real Claude Code's commit and Stop hook are the turn's", async () => {
  await using lab = await startAgentLab();
  const cwd = tempRepository(FILES);
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'sleep 0.2; echo formatted > b' }] }] };
  writeFiles(lab.home, {
    '.claude/settings.json': JSON.stringify({ hooks }),
    '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n',
  });
  const before = [describeTree(cwd), gitState(cwd)];
  lab.script('claude', [{ shell: 'echo agent > a && git commit -qam Work' }, { say: 'Done.' }]);
  const { json } = await lab.chimeraJson(
    ['run', '--agent', 'claude', '--sandbox', 'off', '--no-verify', 'Commit'],
    { cwd },
  );
  expect(summaries(json)).toBe('1 commit on main');
  expect(authors(json)).toEqual({ a: 'executor', b: 'executor' });
  expect((await lab.chimeraJson(['undo'], { cwd })).json).toMatchObject({ ok: true, kept: [] });
  expect([describeTree(cwd), gitState(cwd)]).toEqual(before);
});
