import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { carryLines } from '../../src/commits/carry-lines.ts';
import { splitLines } from '../../src/platform/text/line-diff.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { startServer } from '../support/server.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { conversation, failure, writeHook } from './conversation.ts';

let server;
beforeAll(async () => void (server = await startServer(tempFolder(), { shared: true })));
afterAll(() => server.stop());

const lines = (text) => `${text.replaceAll(' ', '\n')}\n`;
const shown = (workspace, name) => git(workspace, 'show', name).replaceAll('\n', ' ');
const edit = (workspace, path, from, to) =>
  writeFiles(workspace, { [path]: readText(workspace, path).replace(from, to) });
const status = (workspace) => git(workspace, 'status', '--porcelain', '--branch').split('\n').slice(1);
const gitFiles = (workspace) => describeTree(join(workspace, '.git'));

function project(files) {
  const workspace = tempRepository(files);
  return { workspace, ...conversation(server.client, workspace) };
}

test("a commit holds the agent's lines only, and what the user edited and staged stays so", async () => {
  const { workspace, say } = project({
    '.gitignore': 'dist/\n',
    'a.txt': lines('a b c d e f g'),
    'old.txt': lines('one two three four five six'),
    'gone.txt': 'gone\n',
    'run.sh': 'true\n',
    'staged.txt': 'x\n',
    'taken-back.txt': 'x\n',
  });
  edit(workspace, 'a.txt', 'b', 'staged');
  writeFiles(workspace, { 'staged.txt': 'mine\n' });
  git(workspace, 'add', '-A');
  edit(workspace, 'a.txt', '\nd\n', '\nunstaged\n');
  edit(workspace, 'old.txt', 'six', 'mine');
  writeFiles(workspace, { 'notes.txt': 'mine\n' });
  await say(
    {
      shell: 'sed -i s/^c$/agent/ a.txt; mv old.txt new.txt; rm gone.txt; chmod +x run.sh; ln -s a.txt link',
    },
    {
      shell: `mkdir dist; echo x > dist/out; printf 'a\\0b' > '-n $(x)'; echo x > "$(printf 'caf\\351')"; echo y > taken-back.txt`,
    },
    { shell: 'git init -q inner; echo x > inner/file' },
  );
  const undone = await say({ edit: 'undone.txt', content: 'x' });
  await server.client.undo(undone.revert_token);
  edit(workspace, 'a.txt', '\ng\n', '\nlater\n');
  writeFiles(workspace, { 'taken-back.txt': 'x\n' });
  const [files, repository] = [describeTree(workspace), gitFiles(workspace)];

  const dry = await chimera(['commit', '--dry-run'], { cwd: workspace });
  expect(dry.stdout).toMatch(/^-c\n\+agent$/m);
  expect(dry.stdout).toMatch(/inner\/file +It belongs to a repository inside/);
  expect(gitFiles(workspace)).toEqual(repository);

  const message = '--amend $(touch run) `x`\n\n# kept';
  const { json, stderr } = await chimeraJson(['commit', '-m', message], { cwd: workspace });
  expect(json).toEqual({ commit: git(workspace, 'rev-parse', 'HEAD'), branch: 'main', changed_by_hooks: [] });
  expect(stderr).toMatch(/M a\.txt +\+1 -1/);
  expect(git(workspace, 'log', '-1', '--format=%B')).toBe(message);
  expect(git(workspace, 'show', '--format=', '--name-status').split('\n')).toEqual([
    'A\t-n $(x)',
    'M\ta.txt',
    'A\t"caf\\351"',
    'D\tgone.txt',
    'A\tlink',
    'R100\told.txt\tnew.txt',
    'M\trun.sh',
  ]);
  expect(shown(workspace, 'HEAD:a.txt')).toBe('a b agent d e f g');
  expect(shown(workspace, ':a.txt')).toBe('a staged agent d e f g');
  expect(status(workspace)).toEqual(['MM a.txt', ' M new.txt', 'M  staged.txt', '?? inner/', '?? notes.txt']);
  expect(describeTree(workspace)).toEqual(files);
  git(workspace, 'fsck', '--strict');
});

test('a conversation is committed again and again, whoever made the commit before', async () => {
  const { workspace, say, commit } = project({ 'a.txt': lines('a b c') });
  edit(workspace, 'a.txt', 'c\n', 'c\n\nmine\n');
  const { session_id } = await say({ shell: 'printf "\\nfirst\\ndebug\\n" >> a.txt; echo one > b.txt' });
  await server.client.renameSession(session_id, 'Add the first.');
  await commit();
  expect(git(workspace, 'log', '-1', '--format=%B')).toBe('Add the first');
  expect(await failure(commit())).toMatchObject({ code: 'nothing_to_commit' });

  // The user's lines go and come back by the agent's hand, and are still the user's.
  await say(
    { shell: 'git stash -q' },
    { shell: 'git stash pop -q' },
    { shell: 'sed -i "s/first/second/; /debug/d" a.txt' },
  );
  await commit();
  expect(shown(workspace, 'HEAD:a.txt')).toBe('a b c  second');

  await say({ shell: 'echo two > b.txt; git commit -qm Own b.txt' }, { shell: 'echo three > b.txt' });
  await commit();
  expect([shown(workspace, 'HEAD~:b.txt'), shown(workspace, 'HEAD:b.txt')]).toEqual(['two', 'three']);
  expect(git(workspace, 'diff', '--numstat')).toBe('2\t0\ta.txt');
});

test("no earlier state of the agent's work stays staged, and its own commit of one is built on", async () => {
  const letters = lines('a b c d e');
  const { workspace, say, commit } = project({ 'a.txt': letters, 'b.txt': letters, 'c.txt': letters });
  edit(workspace, 'a.txt', 'e', 'mine');
  git(workspace, 'add', 'a.txt');
  await say({
    shell: `sed -i s/^a/first/ a.txt b.txt c.txt; echo debug | tee -a b.txt > new; git add a.txt new; git commit -qm Own c.txt
      sed -i s/first/second/ a.txt c.txt; echo done > new; echo later > later; git add -N later`,
  });
  git(workspace, 'add', 'b.txt');
  await say({ shell: 'sed -i /debug/d b.txt' });
  await commit();
  expect(['HEAD:a.txt', ':a.txt', 'HEAD:c.txt'].map((name) => shown(workspace, name))).toEqual([
    'second b c d e',
    'second b c d mine',
    'second b c d e',
  ]);
  expect(status(workspace)).toEqual(['M  a.txt']);
});

test('secrets and changes that build on uncommitted work are refused, until they are left out', async () => {
  const { workspace, say, commit, preview } = project({ '.gitignore': '.env\n', 'a.txt': lines('a b') });
  const value = 'sk-0123456789abcdefghij';
  writeFiles(workspace, { '.env': `KEY=${value}\n`, 'a.txt': lines('a mine'), 'draft.txt': 'mine\n' });
  await say({
    shell:
      'sed -i s/mine/agent/ a.txt; echo more >> draft.txt; cp .env leak.js; echo x > server.key; echo x > ok.txt',
  });
  const repository = gitFiles(workspace);
  const { refused, files } = await preview();
  expect(refused.map(({ path }) => path)).toEqual(['a.txt', 'draft.txt', 'leak.js', 'server.key']);
  expect(files.map(({ path }) => path)).toEqual(['ok.txt']);
  const except = refused.map(({ path }) => path);
  expect(await failure(commit())).toMatchObject({ code: 'mixed_changes' });
  expect(await failure(commit({ except: except.slice(0, 2) }))).toMatchObject({ code: 'secret' });
  expect(await failure(commit({ except, message: `Use ${value}` }))).toMatchObject({ code: 'secret_value' });
  expect(await failure(commit({ except, digest: 'of another' }))).toMatchObject({ code: 'preview_outdated' });
  expect(gitFiles(workspace)).toEqual(repository);
  await commit({ except });
  expect(git(workspace, 'show', '--format=', '--name-only')).toBe('ok.txt');
});

test("the user's hooks and signing run, but not before a hazard is accepted, and a refusal loses nothing", async () => {
  const { workspace, say, commit } = project({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  const key = join(tempFolder(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  for (const setting of [
    ['gpg.format', 'ssh'],
    ['user.signingKey', key],
    ['commit.gpgSign', 'true'],
  ])
    git(workspace, 'config', ...setting);
  writeFiles(workspace, { 'b.txt': 'staged\n' });
  git(workspace, 'add', 'b.txt');
  writeHook(
    workspace,
    'pre-commit',
    'git diff --cached --name-only > ../hook-ran; echo lint says no; exit 1',
  );
  await say({ edit: 'a.txt', content: 'agent\n' }, { edit: '.husky/pre-push', content: 'true\n' });
  const index = readFileSync(join(workspace, '.git/index'));

  expect(await failure(commit())).toMatchObject({
    code: 'hazard',
    message: expect.stringContaining('.husky/pre-push'),
  });
  expect(existsSync(join(workspace, '../hook-ran'))).toBe(false);
  expect(await failure(commit({ accept_hazards: true }))).toMatchObject({
    code: 'commit_failed',
    message: expect.stringContaining('lint says no'),
  });
  expect(readText(workspace, '../hook-ran')).toBe('.husky/pre-push\na.txt\n');
  expect(readFileSync(join(workspace, '.git/index'))).toEqual(index);

  rmSync(join(workspace, '.husky'), { recursive: true });
  writeFiles(workspace, { '.git/index.lock': '' });
  expect(await failure(commit())).toMatchObject({ code: 'git_busy' });
  rmSync(join(workspace, '.git/index.lock'));
  writeFiles(workspace, { '.git/MERGE_HEAD': git(workspace, 'rev-parse', 'HEAD') });
  expect(await failure(commit())).toMatchObject({ code: 'git_in_progress' });
  rmSync(join(workspace, '.git/MERGE_HEAD'));

  writeHook(workspace, 'pre-commit', 'echo formatted > a.txt; git add a.txt');
  expect(await commit()).toMatchObject({ changed_by_hooks: ['a.txt'] });
  expect(git(workspace, 'cat-file', 'commit', 'HEAD')).toContain('BEGIN SSH SIGNATURE');
  expect(status(workspace)).toEqual(['M  b.txt']);
});

test('line-end rules, filters, a workspace below the top, a first commit, and no repository', async () => {
  const top = tempRepository({
    '.gitattributes': '* text=auto\n*.up filter=upper\n',
    'pkg/a.txt': 'a\r\nb\r\nc\r\n',
  });
  git(top, 'config', 'filter.upper.clean', 'tr a-z A-Z');
  edit(top, 'pkg/a.txt', 'a', 'mine');
  const inside = conversation(server.client, join(top, 'pkg'));
  await inside.say({ shell: 'sed -i s/c/agent/ a.txt; echo quiet > b.up' });
  await inside.commit();
  expect(git(top, 'show', 'HEAD:pkg/a.txt')).toBe('a\nb\nagent');
  expect(git(top, 'show', 'HEAD:pkg/b.up')).toBe('QUIET');

  const fresh = tempFolder({ 'mine.txt': '' });
  const first = conversation(server.client, fresh);
  await first.say({ edit: 'a.txt', content: 'a\n' });
  expect(await failure(first.commit())).toMatchObject({ code: 'no_repository' });
  git(fresh, 'init', '-q');
  await first.commit();
  expect([git(fresh, 'ls-tree', '--name-only', 'HEAD'), ...status(fresh)]).toEqual(['a.txt', '?? mine.txt']);
});

test("git's own clean-up after a commit does not prune what the user has staged", async () => {
  const { workspace, say, commit } = project({ 'a.txt': 'a\n' });
  await say({ edit: 'b.txt', content: 'b\n' });
  git(workspace, 'repack', '-q');
  git(workspace, 'commit', '-qm', 'A second pack', '--allow-empty');
  git(workspace, 'repack', '-q');
  writeFiles(workspace, { 'mine.txt': 'only staged\n' });
  git(workspace, 'add', 'mine.txt');
  rmSync(join(workspace, 'mine.txt'));
  const due = { 'gc.autoPackLimit': '1', 'gc.pruneExpire': 'now', 'gc.autoDetach': 'false' };
  for (const setting of Object.entries({ ...due, 'gc.auto': '1', 'maintenance.auto': 'true' }))
    git(workspace, 'config', ...setting);
  await commit();
  expect(shown(workspace, ':mine.txt')).toBe('only staged');
});

test.each([
  ['touches an edit', 'a U c', 'a U G', 'a b c', 'a b G'],
  ['follows added lines', 'a U', 'a U G', 'a', 'a G'],
  ['begins like the added lines below it', 'a /* U */', 'a /* G */ /* U */', 'a', 'a /* G */'],
  ['is there already, beside added lines', 'a U', 'a U G', 'a G', 'a G'],
  ['is half there', 'a b c', 'G b H', 'G b c', 'G b H'],
  ['lies inside added lines', 'a U V', 'a U G V', 'a', null],
  ['replaces an edit', 'a U', 'a G', 'a b', null],
])('carrying a change that %s', (_, before, after, target, expected) => {
  const carried = carryLines(...[before, after, target].map((text) => splitLines(lines(text))));
  expect(carried).toBe(expected && lines(expected));
});

test("whatever the two edit, a carried change has all of the agent's lines and none of the user's", () => {
  const step = fc.record({
    by: fc.constantFrom('user', 'agent', 'nobody'),
    does: fc.constantFrom('replace', 'add', 'remove'),
  });
  let carriedCount = 0;
  fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const version = (...authors) =>
        steps.flatMap(({ by, does }, at) => {
          if (!authors.includes(by)) return [`old ${at}\n`];
          return { replace: [`${by} ${at}\n`], add: [`old ${at}\n`, `${by} ${at}\n`], remove: [] }[does];
        });
      const carried = carryLines(version('user'), version('user', 'agent'), version());
      if (carried === null) return;
      carriedCount++;
      expect(splitLines(carried).sort()).toEqual(version('agent').sort());
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(carriedCount).toBeGreaterThan(1800);
});
