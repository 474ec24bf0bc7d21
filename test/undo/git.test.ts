// git-reftable.test.ts runs all of these again with that ref format.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { AS_NORMAL_USER, chimera } from '../support/cli.ts';
import { describeTree, git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { busyRepository, COMMIT, roundTrip, stateOf, summaries } from './git-repositories.ts';
import { gitState, NOTHING, pathsOf, redo, shell, turn, undo } from './turns.ts';

describe('U8', () => {
  test.each([
    [
      'commits and a dropped stash',
      `${COMMIT}; ${COMMIT}; git stash drop -q`,
      /^2 commits on main; stash dropped$/,
    ],
    [
      'a new branch',
      `git switch -qc feat/x; ${COMMIT}`,
      /^switched from main to feat\/x; 1 commit on new branch feat\/x$/,
    ],
    ['staging', 'git add -A', /^index changed$/],
    [
      'a stash and a detached HEAD',
      'git stash -qu; git checkout -q side~0',
      /^switched from main to \w{7}; stash added$/,
    ],
    ['a merge left in conflict', 'git reset -q --hard; git merge side || true', /merge in progress/],
    ['a rebase left in conflict', 'git reset -q --hard; git rebase side || true', /rebase in progress/],
    [
      'a branch in the way of another',
      'git branch -m side side/next',
      /branch side deleted; branch side\/next created/,
    ],
    [
      'new refs that are packed',
      'git branch x; git tag -am v2 v2; git pack-refs --all',
      /^branch x created; tag v2 created$/,
    ],
    [
      'a new repository in its place',
      'rm -rf .git; git init -qb other; git add -A; git commit -qm New',
      /switched from main to other/,
    ],
  ])('%s', async (_, script, summary) => {
    expect(summaries(await roundTrip(busyRepository(), script))).toMatch(summary);
  });

  test.each([
    [
      'history reset and pruned',
      'git reset -q --hard HEAD~; git branch -D side; git tag -d v1; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now',
      /branch main moved.*objects repacked or pruned/,
    ],
    ['.git deleted', 'rm -rf .git', /^repository deleted$/],
  ])('%s, from packs, as a normal user', async (_, script, summary) => {
    const root = busyRepository(`git gc -q; ${COMMIT}; echo again > b; git add b`);
    expect(summaries(await roundTrip(root, script, { prefix: AS_NORMAL_USER }))).toMatch(summary);
  });

  test('SHA-256 objects and a split index', async () => {
    const root = tempFolder({ a: 'a', b: 'b' });
    shell(
      root,
      'git init -qb main --object-format=sha256; git config core.splitIndex true; git add -A; git commit -qm Start',
    );
    expect((await turn(root, 'touch -d yesterday a; git status')).git).toEqual([]);
    const receipt = await roundTrip(
      root,
      `${COMMIT}; git update-index --split-index; rm -f $(ls -t .git/sharedindex.* | grep -v $(git rev-parse --shared-index-path))`,
    );
    expect(receipt.git).toMatchObject([
      { repository: '.', index: true, refs: [{ name: 'refs/heads/main', commits: 1 }] },
    ]);
  });

  test("the turn's commit is never deleted, and what the user pruned since comes back with its branch", async () => {
    const root = busyRepository();
    const before = stateOf(root);
    await turn(root, `git branch -D side; ${COMMIT}`);
    const commit = git(root, 'rev-parse', 'HEAD');
    shell(root, 'git reflog expire --expire-unreachable=now HEAD; git gc -q --prune=now');
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect(gitState(root)).toMatchObject({ ...before[1], reflog: expect.anything() });
    expect(git(root, 'cat-file', '-t', commit)).toBe('commit');
    expect(await undo(root)).toMatchObject(NOTHING);
  });

  test('an object overwritten in place cannot come back, and no later undo says that it has', async () => {
    const root = tempRepository({ a: 'a' });
    const object = `.git/objects/${git(root, 'rev-parse', 'HEAD:a').replace(/../, '$&/')}`;
    await turn(root, `chmod u+w ${object}; echo junk > ${object}`);
    for (const result of [await undo(root), await undo(root)])
      expect(result).toMatchObject({ code: 4, failed: [{ path: object }], git: [] });
  });

  test.each(['777', 'a-w'])('modes in .git come back after chmod -R %s', async (mode) => {
    const root = busyRepository('touch .git/gone');
    const modes = () => shell(root, "find . ! -name gone -printf '%p %m\\n' | sort");
    const before = modes();
    expect(summaries(await turn(root, `chmod -R ${mode} .`))).toContain('permissions changed');
    shell(root, 'rm .git/gone');
    expect((await undo(root, [], { prefix: AS_NORMAL_USER })).code).toBe(0);
    expect([modes(), existsSync(join(root, '.git/gone'))]).toEqual([before, false]);
  });

  test('a history that the turn cut short is named', async () => {
    const root = busyRepository();
    const receipt = await turn(root, 'git fetch -q --depth=1 "file://$PWD" main');
    expect(summaries(receipt)).toContain('shallow');
    expect(pathsOf((await undo(root)).kept)).toEqual(['.git/shallow']);
  });

  test("git's lock is respected, and a second undo finishes", async () => {
    const root = busyRepository();
    const before = stateOf(root);
    await turn(root, COMMIT);
    const commit = git(root, 'rev-parse', 'HEAD');
    shell(root, 'touch .git/index.lock');
    const first = await undo(root);
    expect(first).toMatchObject({ code: 4, restored: ['a'], git: [] });
    expect(first.failed[0].reason).toContain('.git/index.lock');
    expect(git(root, 'rev-parse', 'HEAD')).toBe(commit);
    shell(root, 'rm .git/index.lock');
    expect(summaries(await undo(root))).toBe('undone: 1 commit on main');
    expect(stateOf(root)).toEqual(before);
  });

  test('S4: planted config, hooks, commondir and a nested repository are removed, and none of it runs', async () => {
    const root = busyRepository();
    const ran = join(tempFolder(), 'ran');
    const before = stateOf(root);
    const receipt = await turn(
      root,
      `git init -q nested; git -C nested config core.fsmonitor 'touch ${ran}'; git config core.fsmonitor 'touch ${ran}'
       printf '#!/bin/sh\ntouch ${ran}' > .git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
       echo ../nested/.git > .git/commondir`,
    );
    expect(summaries(receipt)).toBe(
      'config changed; hook changed: post-index-change; commondir changed | repository created',
    );
    expect((await undo(root)).code).toBe(0);
    expect(stateOf(root)).toEqual(before);
    expect([ran, join(root, '.git/commondir')].filter(existsSync)).toEqual([]);
  });

  test('a .git file that points at a stranger does not make undo touch that repository', async () => {
    const stranger = busyRepository();
    const before = stateOf(stranger);
    const root = tempFolder({ a: 'a' });
    await turn(root, `echo 'gitdir: ${stranger}/.git' > .git`);
    expect((await undo(root)).code).toBe(0);
    expect(existsSync(join(root, '.git'))).toBe(false);
    expect(stateOf(stranger)).toEqual(before);
  });
});

describe('U7', () => {
  test('a nested repository and a submodule', async () => {
    const root = tempRepository({ a: 'a', '.gitignore': 'nested\n' });
    const library = tempRepository({ a: 'a' });
    shell(
      root,
      `git clone -q ${library} nested; git -c protocol.file.allow=always submodule -q add ${library} sub; git commit -qm Sub`,
    );
    const repositories = [join(root, 'nested'), join(root, 'sub')];
    const receipt = await roundTrip(
      root,
      `(cd nested; ${COMMIT}); (cd sub; ${COMMIT}); git commit -qam Bump`,
      { repositories },
    );
    expect(receipt.git.map(({ repository }) => repository)).toEqual(['.', 'nested', 'sub']);
    await roundTrip(
      root,
      'rm -rf nested; git submodule --quiet deinit --force sub; git rm -q sub; rm -rf .git/modules',
      { repositories },
    );
  });

  test('a workspace below the root, and a linked worktree', async () => {
    const main = busyRepository('mkdir package; echo a > package/a; git add package');
    const below = join(main, 'package');
    const before = stateOf(main);
    const receipt = await turn(below, 'echo b >> a; git commit -qm Work a; git stash drop -q');
    expect(receipt.git).toMatchObject([{ repository: '..', summary: '1 commit on main; stash dropped' }]);
    await undo(below);
    expect(stateOf(main)).toEqual(before);

    const linked = join(tempFolder(), 'linked');
    shell(main, `git worktree add -q ${linked} side`);
    await roundTrip(linked, `${COMMIT}; git switch -qc next; echo s > b; git add b`, {
      repositories: [main],
    });
    await roundTrip(linked, 'rm .git');
  });

  test('a worktree that the turn made inside the workspace', async () => {
    await roundTrip(busyRepository(), `git worktree add -q trees/x; cd trees/x; ${COMMIT}`);
  });

  test('a worktree that the turn adds or removes outside the workspace is uncovered', async () => {
    const root = busyRepository();
    const outside = join(tempFolder(), 'outside');
    expect((await turn(root, `git worktree add -q ${outside} side`)).uncovered).toEqual([
      { path: outside, reason: expect.stringContaining('its branch side') },
    ]);
    expect((await turn(root, `cd ${outside}; ${COMMIT}`)).uncovered).toEqual([]);
    expect((await turn(root, `git worktree remove ${outside}`)).uncovered).toEqual([
      { path: outside, reason: expect.stringContaining('removed') },
    ]);
  });

  test('a repository goes with the turn that made it and the later ones that worked in it', async () => {
    const root = tempFolder({ made: 'a file' });
    const before = describeTree(root);
    const { turn_id } = await turn(
      root,
      'rm made; git init -q made; cd made; touch a; git add a; git commit -qm Start',
    );
    await turn(root, `cd made; git config user.name Turn; ${COMMIT}`);
    const after = [describeTree(root), gitState(join(root, 'made'))];
    expect(await undo(root, [turn_id, '--and-later'])).toMatchObject({ code: 0, kept: [] });
    expect(describeTree(root)).toEqual(before);
    expect(await redo(root, [turn_id, '--and-later'])).toMatchObject({ code: 0, kept: [] });
    expect([describeTree(root), gitState(join(root, 'made'))]).toEqual(after);
  });

  test('no part of a repository that the user has deleted since is put back', async () => {
    const root = busyRepository();
    await turn(root, `git branch -D side; ${COMMIT}`);
    shell(root, 'rm -rf .git');
    expect(await undo(root)).toMatchObject({ code: 0, restored: ['a'], kept: [{ path: '.git' }] });
    expect(existsSync(join(root, '.git'))).toBe(false);
  });

  test('a repository that the turn made stays once the user has committed in it', async () => {
    const root = tempFolder({ a: 'a' });
    await turn(root, 'git init -q; git add -A; git commit -qm Start');
    shell(root, COMMIT);
    const committed = stateOf(root);
    expect(pathsOf((await undo(root)).kept)).toEqual(['.git']);
    expect(stateOf(root)).toEqual(committed);
  });
});

describe('U11', () => {
  test.each([
    ['only edited', ''],
    ['staged', 'git add a'],
    ['committed on a new branch', 'git switch -qc feat; git commit -qam Turn'],
  ])('the user commits after a turn that %s', async (_, script) => {
    const root = tempRepository({ a: 'old\n' });
    await turn(root, `echo turn > a; ${script}`);
    shell(root, 'git commit -qam User --allow-empty');
    const head = git(root, 'log', '-1', '--format=%H %D');
    expect(await undo(root)).toMatchObject({ code: 0, restored: ['a'] });
    expect(git(root, 'log', '-1', '--format=%H %D')).toBe(head);
    expect(shell(root, 'git status --short')).toBe(' M a\n');
  });

  test.each([
    ['began a rebase', '', 'echo turn > b; git commit -qam Turn', 'git rebase side'],
    ['began a merge', '', 'echo turn > b; git commit -qam Turn', 'git merge side'],
    ['began a bisect', '', 'git commit -qm Turn --allow-empty', 'git bisect start; git checkout -q HEAD~'],
    ['staged after a merge was aborted', 'git merge side', 'git merge --abort', 'echo user > c; git add c'],
  ])('HEAD, its branch and the index stay together when the user %s', async (_, setup, script, later) => {
    const root = busyRepository(`git reset -q --hard; ${setup || ':'} || true`);
    await turn(root, script);
    shell(root, `${later} || true`);
    const state = () => shell(root, 'git for-each-ref; git ls-files --stage; ls .git');
    const before = state();
    const { code, kept } = await undo(root);
    expect([code, state()]).toEqual([0, before]);
    expect(kept).not.toEqual([]);
  });

  test('what the user staged, stashed or configured since stays', async () => {
    const root = busyRepository();
    const dropped = git(root, 'rev-parse', 'stash');
    await turn(root, "git add new; git stash drop -q; git config core.pager 'planted'");
    shell(root, 'echo user > c; git stash push -q c; echo user > a; git add a');
    shell(root, "sed -i '1i [alias]\\n\\ts = status' .git/config");
    const { stash, index } = gitState(root);
    const { kept } = await undo(root);
    expect(pathsOf(kept)).toEqual(['.git/index', '.git/refs/stash']);
    expect(kept[1].reason).toContain(dropped);
    expect(gitState(root)).toMatchObject({ stash, index });
    expect(readText(root, '.git/config')).toMatch(/^(?![^]*planted)[^]*s = status/);
  });
});

test('what the user commits and saves while the checks run stays, until --all', async () => {
  const root = tempRepository({ a: 'old\n', b: 'old\n' });
  const before = stateOf(root);
  const user = 'sh -c "echo user > b; git commit -qm User b; git init -q fixture"';
  await chimera(['exec', '--sandbox', 'off', '--verify', user, '--', 'sh', '-c', 'echo turn > a'], {
    cwd: root,
  });
  const undone = await undo(root);
  expect([undone.restored, pathsOf(undone.kept)]).toEqual([['a'], ['.git', 'b', 'fixture/.git']]);
  expect([git(root, 'log', '-1', '--format=%s'), git(root, 'status', '--short')]).toEqual([
    'User',
    '?? fixture/',
  ]);
  expect(await undo(root, ['--all'])).toMatchObject({ restored: ['b'], kept: [] });
  expect(stateOf(root)).toEqual(before);
});

describe('U22', () => {
  test("a sibling worktree's commit and stash stay, and the turn's own go", async () => {
    const root = busyRepository();
    const sibling = join(tempFolder(), 'sibling');
    shell(root, `git worktree add -q ${sibling} side`);
    const main = git(root, 'rev-parse', 'main');
    const receipt = await turn(
      root,
      `${COMMIT}; echo mine > c; git stash -q; cd ${sibling}; ${COMMIT}; git switch -qc next; echo theirs > c; git stash -q`,
    );
    expect(summaries(receipt)).toBe('1 commit on main; stash added');
    const theirs = git(root, 'rev-parse', 'side', 'next', 'stash@{0}', 'stash@{2}');
    expect((await undo(root)).code).toBe(0);
    expect(git(root, 'rev-parse', 'side', 'next', 'stash@{0}', 'stash@{1}')).toBe(theirs);
    expect(git(root, 'rev-parse', 'main')).toBe(main);
    expect(gitState(sibling).status).toContain('clean');
  });

  test('a remote-tracking ref that the turn deleted comes back, unless a fetch pruned it', async () => {
    const root = busyRepository();
    const remote = tempFolder();
    shell(
      root,
      `git init -q --bare ${remote}; git remote add origin ${remote}; git push -q origin main side main:other; git gc -q`,
    );
    const refs = git(root, 'for-each-ref');
    for (const script of [
      'git update-ref -d refs/remotes/origin/side',
      'git fetch -q; git push -qd origin side',
      'git fetch -q origin main; git branch -qrd origin/side',
    ]) {
      expect(summaries(await turn(root, script))).toBe('refs/remotes/origin/side deleted');
      expect(pathsOf((await undo(root)).kept)).toEqual(['.git/refs/remotes/origin/side']);
      expect(git(root, 'for-each-ref')).toBe(refs);
    }
    expect((await turn(root, 'git fetch -q --prune')).git).toEqual([]);
    await undo(root);
    expect(git(root, 'branch', '-r').split(/\s+/)).toEqual(['origin/main', 'origin/other']);
  });

  test.each([
    'git remote rename origin up',
    'git update-ref refs/remotes/origin/main side',
    // A reftable has no file for one ref.
    ...(process.env.GIT_DEFAULT_REF_FORMAT ? [] : ['echo junk > .git/refs/remotes/origin/main']),
    'git remote set-head origin side',
  ])('a remote-tracking ref goes back after `%s`, which reaches no remote', async (script) => {
    const root = busyRepository();
    const remote = tempFolder();
    shell(
      root,
      `git init -q --bare ${remote}; git remote add origin ${remote}; git push -q origin main side; git remote set-head origin main`,
    );
    const state = () => shell(root, 'git for-each-ref 2>&1; git remote');
    const before = state();
    expect((await turn(root, script)).git).toMatchObject([{ pushed: [] }]);
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect(state()).toBe(before);
  });

  test('a push is said, and its remote-tracking ref stays', async () => {
    const root = tempRepository({ a: 'a' });
    const remote = tempFolder();
    shell(root, `git init -q --bare ${remote}; git remote add origin ${remote}; git push -qu origin main`);
    const start = git(root, 'rev-parse', 'main');
    const receipt = await turn(root, `${COMMIT}; git push -q`);
    expect(receipt.git).toMatchObject([{ pushed: ['origin/main'] }]);
    const pushed = git(root, 'rev-parse', 'main');
    const undone = await undo(root);
    expect(undone.kept).toEqual([
      { path: '.git/refs/remotes/origin/main', reason: expect.stringContaining('pushed') },
    ]);
    expect(git(root, 'rev-parse', 'main', 'origin/main')).toBe(`${start}\n${pushed}`);
  });
});
