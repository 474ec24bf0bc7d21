import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { git, tempFolder, tempRepository } from '../support/tree.ts';
import { copyOf, inChild, sh, snapshot, storeFiles, turn } from './support.ts';

const stateOf = (folder) =>
  sh(folder, 'git fsck --strict; git log --all --format=%H%d; git status --short --branch; git stash list');

const addSubmodule = (root) =>
  git(
    root,
    '-c',
    'protocol.file.allow=always',
    'submodule',
    '-q',
    'add',
    tempRepository({ inner: '' }),
    'sub',
  );

test.each([
  'git reset -q --hard HEAD~; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now',
  'rm -rf .git',
])("U8: git's state outlives `%s`", async (script) => {
  const root = tempRepository({ file: '1' });
  sh(
    root,
    'git gc -q; echo 2 > file; git commit -qam two; echo 3 > file; git stash -q; echo 4 > staged; git add staged',
  );
  const state = stateOf(root);
  const { ws, before, changes } = await turn(root, script);
  expect(changes.filter(({ path }) => path.includes('.git'))).toEqual([]);
  expect(stateOf(await copyOf(ws, before))).toBe(state);
});

test('objects are kept by hard link, and one rewritten in place is never given back as good', async () => {
  const root = tempRepository({ file: 'content' });
  const object = `.git/objects/${git(root, 'rev-parse', 'HEAD:file').replace(/^../, '$&/')}`;
  const { ws, before, after } = await turn(
    root,
    `chmod u+w ${object}; printf XXXX | dd of=${object} bs=1 seek=8 conv=notrunc`,
  );
  expect(storeFiles(root, 'links').map((file) => statSync(file).ino)).toContain(
    statSync(join(root, object)).ino,
  );
  expect(await ws.diff(before, after)).toMatchObject([{ path: object, git: true }]);
  await expect(ws.readFile(before, object)).rejects.toMatchObject({ code: 'damaged_object' });
  await expect(copyOf(ws, before)).rejects.toThrow(object);
});

test('objects are copied when the store is on another file system', () => {
  const root = tempRepository({ file: 'content' });
  const state = stateOf(root);
  const copy = tempFolder();
  const prefix = ['unshare', '-rm', 'sh', '-c', 'mount -t tmpfs none "$CHIMERA_HOME" && exec "$@"', 'sh'];
  inChild(root, [{ snapshot: {} }, { sh: 'rm -rf .git' }, { writeOut: copy }], { prefix });
  expect(stateOf(copy)).toBe(state);
});

test('nothing that a repository configures runs, and nothing is written into it', async () => {
  const root = tempRepository({
    '.gitattributes': '* filter=x text=auto\n',
    '.gitignore': '*.log\n',
    file: 'a\r\n',
  });
  const ran = join(tempFolder(), 'ran');
  for (const key of ['core.fsmonitor', 'filter.x.clean', 'filter.x.smudge', 'diff.external'])
    git(root, 'config', key, `touch ${ran}`);
  const listing = () => sh(root, `find .git -printf '%p %i %s %m %T@\\n' | sort`);
  const listed = listing();
  const { ws, before } = await turn(root, 'echo b >> file; touch a.log');
  expect(readFileSync(join(await copyOf(ws, before), 'file'), 'utf8')).toBe('a\r\n');
  expect(existsSync(ran)).toBe(false);
  expect(listing()).toBe(listed);
});

test('U7: nested repositories and submodules are found, and copied whole', async () => {
  const root = tempRepository({ file: '' });
  addSubmodule(root);
  git(root, 'init', '-q', 'deep/nested');
  const ws = openSnapshots(root);
  const { id } = await snapshot(root);
  expect(ws.repositories(id)).toEqual([
    { worktree: '', gitFolder: '.git', commonFolder: '.git' },
    { worktree: 'deep/nested', gitFolder: 'deep/nested/.git', commonFolder: 'deep/nested/.git' },
    { worktree: 'sub', gitFolder: '.git/modules/sub', commonFolder: '.git/modules/sub' },
  ]);
  const copy = await copyOf(ws, id);
  expect(git(join(copy, 'sub'), 'rev-parse', '--absolute-git-dir')).toBe(join(copy, '.git/modules/sub'));
});

test('U7: the git folder of a containing repository is captured by its absolute path', async () => {
  const outer = tempRepository({ 'app/file': '', other: '' });
  const { ws, before, after, kinds } = await turn(
    join(outer, 'app'),
    'echo x | tee file ../other; git switch -qc topic',
  );
  expect(kinds).toEqual({ file: 'modified' });
  expect(ws.repositories(before)).toEqual([
    { worktree: outer, gitFolder: `${outer}/.git`, commonFolder: `${outer}/.git` },
  ]);
  expect(String(await ws.readFile(before, `${outer}/.git/HEAD`))).toBe('ref: refs/heads/main\n');
  expect(await ws.diff(before, after)).toContainEqual(
    expect.objectContaining({ path: `${outer}/.git/HEAD`, git: true }),
  );
});

test('U7: removing the pointer to a git folder does not make that folder look deleted', async () => {
  const main = tempRepository({ file: '' });
  const root = join(tempFolder(), 'linked');
  git(main, 'worktree', 'add', '-q', root);
  const { ws, before, after } = await turn(root, 'rm .git');
  expect((await ws.diff(before, after)).map(({ path }) => path)).toEqual(['.git']);
});

test('an empty .git does not hide the containing repository', async () => {
  const outer = tempRepository({ 'app/file': '' });
  const { ws, after } = await turn(join(outer, 'app'), 'mkdir .git');
  expect(ws.repositories(after)).toMatchObject([{ worktree: outer }]);
});

test('a pointer to something that is no git folder is not followed', async () => {
  const elsewhere = tempFolder({ key: 'private' });
  const root = tempFolder({ '.git': `gitdir: ${elsewhere}\n` });
  const { id } = await snapshot(root);
  expect(openSnapshots(root).entry(id, `${elsewhere}/key`)).toBeNull();
});

test.each([
  [
    'a linked worktree',
    (main) => (git(main, 'worktree', 'add', '-q', `${main}-linked`), [`${main}-linked`, '']),
  ],
  [
    'a worktree inside the workspace',
    (main) => (git(main, 'worktree', 'add', '-q', 'inner'), [main, 'inner']),
  ],
  ['a submodule', (main) => (addSubmodule(main), [join(main, 'sub'), ''])],
  [
    'a worktree inside its bare repository',
    (main) => (
      sh(main, `git clone -q --bare . ${main}.git; git -C ${main}.git worktree add -q tree main`),
      [`${main}.git/tree`, '']
    ),
  ],
])('the copy of %s has git state of its own', async (_, arrange) => {
  const [root, worktree] = arrange(tempRepository({ file: '' }));
  const original = join(root, worktree);
  sh(original, 'touch staged; git add staged');
  const state = stateOf(original);
  const copy = join(await copyOf(openSnapshots(root), (await snapshot(root)).id), worktree);
  expect(stateOf(copy)).toBe(state);
  expect(git(copy, 'rev-parse', '--show-toplevel')).toBe(copy);
  git(copy, 'commit', '-qm', 'In the copy');
  expect(stateOf(original)).toBe(state);
});
