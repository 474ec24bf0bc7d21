import { execSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { expect, test } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { addRemote, startGitHub } from '../support/github.ts';
import { startServer } from '../support/server.ts';
import {
  describeTree,
  failingProject,
  git,
  tempFolder,
  tempRepository,
  writeFiles,
} from '../support/tree.ts';
import { conversation, failure, writeHook } from './conversation.ts';

const FIX = { shell: "sed -i 's/a - b/a + b/' sum.js" };
const branches = (folder) => git(folder, 'branch', '--format=%(refname:short)').split('\n');

test('a conversation goes to a pull request through each failure, with nothing lost', async () => {
  const workspace = tempRepository(failingProject);
  const api = await startGitHub();
  const { client } = await startServer(workspace, { env: api.env });
  const { say } = conversation(client, workspace, { verify: 'node --test' });
  const value = 'sk-0123456789abcdefghij';
  writeFiles(workspace, { 'mine.txt': 'mine\n', '.env': `KEY=${value}\n` });
  const { session_id } = await say(FIX, { say: `Done, @someone. ${value}` });
  await client.renameSession(session_id, 'Fix the sum');
  const branch = `chimera/fix-the-sum-${session_id.slice(0, 4)}`;
  const failed = async (request) => (await failure(client.pullRequest(request))).code;

  const onlyGit = tempFolder();
  symlinkSync(which.sync('git'), join(onlyGit, 'git'));
  expect((await chimeraJson(['pr'], { cwd: workspace, env: { PATH: onlyGit } })).json.error.code).toBe(
    'no_gh',
  );
  expect(await failed()).toBe('no_remote');
  const remote = addRemote(workspace);
  for (const name of ['main', '--force', 'a b']) expect(await failed({ branch: name })).toBe('bad_branch');
  expect(await failed({ base: 'nowhere' })).toBe('no_base');
  api.failing = 'PullRequestList';
  expect(await failed()).toBe('gh_failed');
  api.failing = 'PullRequestCreate';

  // A secret in an earlier commit would be sent, though a later one removes it.
  writeFiles(workspace, { 'leak.txt': value });
  git(workspace, 'add', 'leak.txt');
  git(workspace, 'commit', '-qm', 'Leak');
  git(workspace, 'rm', '-q', 'leak.txt');
  git(workspace, 'commit', '-qm', 'Remove it');
  expect(await failed()).toBe('secret');
  git(workspace, 'reset', '-q', 'HEAD~2');
  git(workspace, 'commit', '-qm', 'Mine', '--allow-empty');

  writeHook(workspace, 'pre-commit', 'exit 1');
  expect(await failed()).toBe('commit_failed');
  expect([git(workspace, 'branch', '--show-current'), branches(workspace)]).toEqual(['main', ['main']]);
  rmSync(join(workspace, '.git/hooks/pre-commit'));

  git(remote, 'config', 'receive.maxInputSize', '1');
  expect(await failed()).toBe('push_rejected');
  expect([branches(remote), git(workspace, 'log', '--format=%s', 'main..')]).toEqual([
    ['main'],
    'Fix the sum',
  ]);
  git(remote, 'config', '--unset', 'receive.maxInputSize');
  expect((await client.previewPullRequest()).commits.map(({ subject }) => subject)).toEqual([
    'Mine',
    'Fix the sum',
  ]);
  expect((await failure(client.pullRequest())).message).toContain('refuses PullRequestCreate');

  api.failing = null;
  const title = '--repo=x $(id) `id`';
  const { stdout, stderr } = await chimera(['pr', `--title=${title}`, '--draft'], {
    cwd: workspace,
    env: api.env,
  });
  expect(stderr).toContain(`to ${branch} on origin, to merge into main`);
  expect(api.pulls).toMatchObject([
    { url: stdout.trim(), title, headRefName: branch, baseRefName: 'main', draft: true },
  ]);
  const [{ body }] = api.pulls;
  expect(body).toMatch(
    /\*\*Verdict:\*\* passed[^]*`node --test`[^]*further changes[^]*```text\nDone, @someone. \[masked\]/,
  );
  expect(body).not.toContain(value);
  expect(git(remote, 'diff', '--name-only', 'main', branch)).toBe('sum.js');

  await say({ edit: 'more.txt', content: 'more\n' });
  expect(await client.pullRequest()).toMatchObject({
    url: api.pulls[0].url,
    created: false,
    commit: git(workspace, 'rev-parse', 'HEAD'),
  });
  expect(git(workspace, 'status', '--porcelain', '--branch')).toBe(
    `## ${branch}...origin/${branch}\n?? mine.txt`,
  );
  expect(api.pulls).toHaveLength(1);

  // What a hook adds of the user's own was never shown.
  await say({ edit: 'more.txt', content: 'still more\n' });
  const sent = git(remote, 'rev-parse', branch);
  writeHook(workspace, 'pre-commit', 'git add mine.txt');
  expect([await failed(), git(remote, 'rev-parse', branch)]).toEqual(['changed_by_hook', sent]);
  rmSync(join(workspace, '.git/hooks/pre-commit'));

  // The default branch gets no commit, whichever branch is pushed, and whatever the base.
  git(workspace, 'switch', '-q', 'main');
  const main = git(workspace, 'rev-parse', 'main');
  await say({ edit: 'last.txt', content: 'last\n' });
  expect(await failed()).toBe('branch_exists');
  await client.pullRequest({ branch: 'second', base: branch });
  expect([git(workspace, 'rev-parse', 'main'), git(workspace, 'branch', '--show-current')]).toEqual([
    main,
    'second',
  ]);
});

test("a task goes to a pull request without the user's uncommitted work, also after an update and a conflict", async () => {
  const workspace = tempRepository({ 'a.txt': 'a\nb\nc\nd\ne\n', 'both.txt': 'old\n' });
  const api = await startGitHub();
  const remote = addRemote(workspace);
  const { client } = await startServer(workspace, { env: api.env });
  const { say } = conversation(client, workspace, { task: 'login' });
  writeFiles(workspace, { 'a.txt': 'mine\nb\nc\nd\ne\n', 'notes.txt': 'mine\n' });
  const resolution = { next: [{ shell: 'echo user and agent > both.txt' }] };
  await say({ shell: 'sed -i s/^c/agent/ a.txt; echo agent > both.txt' }, resolution);

  writeFiles(workspace, { 'both.txt': 'user\n', 'later.txt': 'mine too\n' });
  git(workspace, 'commit', '-qm', 'Mine', 'both.txt');
  for await (const _ of client.events((await client.tasks.resolve('login', { verify: false })).turn_id));
  const before = [describeTree(workspace), git(workspace, 'for-each-ref')];

  for (const path of ['a.txt', 'later.txt']) {
    await say({ shell: `git add ${path}; git commit -qm All ${path}` });
    const { code, message, fix } = await failure(client.pullRequest({ task: 'login' }));
    expect([code, message]).toEqual(['inherited_work', expect.stringContaining(path)]);
    execSync(/`(.*)`/.exec(fix)[1]);
  }

  const { json } = await chimeraJson(['pr', '--task', 'login', '-m', 'Log in'], {
    cwd: workspace,
    env: api.env,
  });
  expect(json).toMatchObject({ url: api.pulls[0].url, branch: 'chimera/login' });
  const sent = (path) => git(remote, 'show', `chimera/login:${path}`);
  expect(git(remote, 'log', '--format=%s', 'chimera/login')).toBe('Log in\nMine\nStart');
  expect(git(remote, 'ls-tree', '--name-only', 'chimera/login')).toBe('a.txt\nboth.txt');
  expect([sent('a.txt'), sent('both.txt')]).toEqual(['a\nb\nagent\nd\ne', 'user and agent']);
  expect([describeTree(workspace), git(workspace, 'for-each-ref')]).toEqual(before);

  // The commit goes home with the task.
  for await (const _ of client.events((await client.tasks.apply('login', { verify: false })).turn_id));
  expect(git(workspace, 'log', '-1', '--format=%s')).toBe('Log in');
});

test("a task's commit has the workspace's git settings; no push takes the user's staged or renamed work, or goes where the agent said", async () => {
  const top = tempRepository({ 'pkg/a.txt': 'a\n', 'outside.txt': 'old\n' });
  const workspace = join(top, 'pkg');
  const api = await startGitHub();
  addRemote(top);
  const settings = tempFolder({
    all: `[core]\nhooksPath = /nowhere\n[includeIf "gitdir:${top}/"]\npath = work\n`,
    work: `[core]\nhooksPath = ${top}/.git/hooks\n`,
  });
  const env = { ...api.env, GIT_CONFIG_GLOBAL: join(settings, 'all') };
  const { client } = await startServer(workspace, { env });
  const { say } = conversation(client, workspace, { task: 'one' });
  writeFiles(top, { 'outside.txt': 'mine\n', 'pkg/a.txt': 'a\nmine\n' });
  git(top, 'add', 'outside.txt');

  for (const [shell, path] of [
    ['git commit -qm Staged', 'outside.txt'],
    ['git mv a.txt b.txt; echo agent >> b.txt; git commit -qam Moved', 'b.txt'],
  ]) {
    await say({ shell });
    const { code, message, fix } = await failure(client.pullRequest({ task: 'one' }));
    expect([code, message]).toEqual(['inherited_work', expect.stringContaining(path)]);
    execSync(/`(.*)`/.exec(fix)[1]);
  }

  const elsewhere = 'git@github.localhost:other/cart.git';
  await say({ shell: `git remote set-url --push origin ${elsewhere}` });
  expect(await failure(client.previewPullRequest({ task: 'one' }))).toMatchObject({
    code: 'hazard',
    message: expect.stringContaining(elsewhere),
  });

  writeHook(top, 'pre-commit', 'echo Of the workspace; exit 1');
  expect((await failure(client.commit({ task: 'one' }))).message).toContain('Of the workspace');
});

test('in a fork as gh leaves it, a new branch goes to the fork, and the pull request names its owner', async () => {
  const workspace = tempRepository({ 'a.txt': 'a\n' });
  const api = await startGitHub();
  const [original, fork] = [addRemote(workspace), tempFolder()];
  git(fork, 'clone', '-q', '--bare', original, '.');
  const route = `case $2 in *me/*) set -- "$2" ${fork};; *) set -- "$2" ${original};; esac; exec "\${1%% *}" "$2"`;
  git(workspace, 'config', 'core.sshCommand', `sh -c '${route}' ssh`);
  git(workspace, 'remote', 'rename', 'origin', 'upstream');
  git(workspace, 'remote', 'add', 'origin', 'git@github.localhost:me/cart.git');
  const { client } = await startServer(workspace, { env: api.env });
  const { say } = conversation(client, workspace);
  await say({ edit: 'b.txt', content: 'b\n' });

  git(workspace, 'switch', '-qc', 'shared');
  git(workspace, 'push', '-qu', 'upstream', 'shared');
  expect(await client.previewPullRequest()).toMatchObject({ remote: 'upstream', branch: 'shared' });
  git(workspace, 'switch', '-q', 'main');
  await client.pullRequest({ branch: 'first' });
  expect([branches(original), branches(fork)]).toEqual([
    ['main', 'shared'],
    ['first', 'main'],
  ]);

  // As after `gh repo set-default`, in a clone of the fork alone.
  git(workspace, 'remote', 'remove', 'upstream');
  git(workspace, 'config', 'remote.origin.gh-resolved', 'shop/cart');
  await client.pullRequest({ branch: 'second' });
  expect(api.pulls.map(({ headRefName }) => headRefName)).toEqual(['me:first', 'me:second']);
});
