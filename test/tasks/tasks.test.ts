import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { expireTasks } from '../../src/tasks/drop.ts';
import { markConflicts } from '../../src/tasks/conflict-markers.ts';
import { splitLines } from '../../src/platform/text/line-diff.ts';
import { Store } from '../../src/store/store.ts';
import { AS_NORMAL_USER, chimera, chimeraJson, startChimera } from '../support/cli.ts';
import { script, scriptedAgent, scriptedRun } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { smallDisk } from '../support/small-disk.ts';
import { inTerminal } from '../support/terminal.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { commandsIn, dirtyRepository, lines, stateOf } from './support.ts';

const paths = ({ changes }) => changes.map(({ path }) => path);

test("a task is the workspace as it was, seen at the workspace's path, with its own history; neither changes the other", async () => {
  const root = dirtyRepository();
  linkSync(join(root, 'node_modules/m/m.js'), join(root, 'node_modules/m/twin.js'));
  const { ok, work, refused } = commandsIn(root, { prefix: AS_NORMAL_USER });
  const start = stateOf(root);
  const steps = [
    { shell: 'pwd > where; cat .env node_modules/m/m.js draft.txt > seen; git config user.name Task' },
    { fsWrite: join(root, 'a.txt'), content: lines('task') },
  ];
  const first = await ok(...scriptedRun(steps, '--task', 'one', '--verify', 'sh -c "echo ran > report"'));
  expect(first).toMatchObject({
    task: 'one',
    workspace: root,
    attribution: 'observed',
    verdict: { state: 'passed' },
  });
  expect(first.changes).toMatchObject([
    { path: 'a.txt', by: 'executor', reported: true },
    { path: 'report', by: 'verifier' },
    { path: 'seen' },
    { path: 'where' },
  ]);
  expect(stateOf(root)).toEqual(start);

  const { path } = await ok('task', 'path', 'one');
  expect([readText(path, 'where'), readText(path, 'seen')]).toEqual([`${root}\n`, 'PORT=1\nold\ndraft\n']);
  expect(git(path, 'config', '--local', 'user.name')).toBe('Task');
  const held = stateOf(path);
  writeFiles(root, { 'node_modules/m/m.js': 'new\n', 'a.txt': lines(1, 'user') });
  expect(stateOf(path)).toEqual(held);

  expect(
    await ok('run', '--session', first.session_id, script({ write: 'second', content: '' })),
  ).toMatchObject({ task: 'one' });
  expect(await refused('run', '--session', first.session_id, '--task', 'two', 'go')).toBe('wrong_task');
  await ok('undo', '--task', 'one');
  expect(stateOf(path)).toEqual(held);
  // A command in the task's folder is one in the task.
  expect(await commandsIn(path).ok('exec', '--', 'rm', 'where')).toMatchObject({
    task: 'one',
    workspace: root,
  });
  expect([(await ok('log')).length, (await ok('log', '--task', 'one')).length]).toEqual([0, 3]);

  writeFiles(path, { 'by-editor': 'x\n' });
  await work('two', 'echo more >> seen');
  expect(await ok('task', 'list')).toMatchObject([
    {
      name: 'one',
      status: 'idle',
      unapplied: true,
      paths: ['a.txt', 'by-editor', 'seen'],
      added: 5,
      removed: 1,
      overlaps: [{ task: 'two', paths: ['seen'] }],
    },
    { name: 'two', files: 1 },
  ]);

  const before = stateOf(root);
  const applied = await ok('task', 'apply', 'one', '--verify', 'grep -q user a.txt');
  expect([applied.task, applied.verdict.state, paths(applied)]).toEqual([
    null,
    'passed',
    ['a.txt', 'by-editor', 'seen'],
  ]);
  expect([readText(root, 'a.txt'), readText(root, 'node_modules/m/m.js')]).toEqual([
    lines('task', 'user'),
    'new\n',
  ]);
  expect(await refused('task', 'apply', 'one')).toBe('nothing_to_apply');
  await ok('undo');
  expect(stateOf(root)).toEqual(before);
  expect((await ok('task', 'list'))[0]).toMatchObject({ unapplied: true, files: 3, applied_turn: null });
});

test('commits arrive as commits: as they are, on top of later ones, or on a branch of their own', async () => {
  const root = dirtyRepository();
  const { ok, work } = commandsIn(root);
  await work('a', 'sed -i 1s/1/a/ a.txt; git commit -qm "From a" a.txt; git tag -am One v1');
  await work(
    'b',
    'sed -i 7s/7/b/ a.txt; git commit -qm "From b" --author "B <b@example.com>" a.txt; echo loose > loose',
  );
  await work(
    'c',
    'sed -i 1s/1/c/ a.txt; git commit -qm "From c" a.txt; git checkout -q HEAD~ a.txt; echo c > c',
  );
  const start = stateOf(root);
  const own = git((await ok('task', 'path', 'a')).path, 'rev-parse', 'HEAD');

  const first = await ok('task', 'apply', 'a');
  expect(git(root, 'rev-parse', 'HEAD', 'v1^{}')).toBe(`${own}\n${own}`);
  for (const name of ['b', 'c']) await ok('task', 'apply', name);
  expect(git(root, 'log', '-2', '--format=%s %an')).toMatch(/^From b B\nFrom a /);
  expect([git(root, 'show', 'HEAD:a.txt'), git(root, 'log', '-1', '--format=%s', 'task-c')]).toEqual([
    lines('a', 'b').trim(),
    'From c',
  ]);
  expect(git(root, 'status', '--porcelain').split('\n')).toEqual([
    'M notes.md',
    'A  staged.txt',
    '?? c',
    '?? draft.txt',
    '?? loose',
  ]);

  // A task follows the workspace's commits, and its next one comes alone.
  await ok('task', 'update', 'b');
  await work('b', 'test "$(git diff HEAD a.txt)" = ""; git add loose; git commit -qm Again loose');
  await ok('task', 'apply', 'b');
  expect(git(root, 'log', '--format=%s').split('\n')).toEqual(['Again', 'From b', 'From a', 'Start']);
  git(root, 'fsck', '--strict');

  await ok('undo', first.turn_id, '--and-later');
  expect(stateOf(root)).toEqual(start);
});

test.each(['.', 'in'])(
  'a task follows a pull in a partial, sparse clone, from its folder %s',
  async (folder) => {
    const remote = tempRepository({ 'in/a.txt': 'a\n', 'out/a.txt': 'a\n' });
    git(remote, 'config', 'uploadpack.allowFilter', 'true');
    const root = tempFolder();
    git(root, 'clone', '-q', '--filter=blob:none', '--sparse', `file://${remote}`, '.');
    git(root, 'sparse-checkout', 'set', 'in');
    const commands = commandsIn(root);
    const ok = (...args) => commands.ok(...args, '-C', folder);
    await commands.work('a', 'touch own.txt', '-C', folder);
    writeFiles(remote, {
      'in/a.txt': 'pulled\n',
      'out/a.txt': 'never fetched\n',
      'out/new.txt': 'nor this\n',
    });
    git(remote, 'add', '.');
    git(remote, 'commit', '-qm', 'Later');
    git(root, 'pull', '-q');

    await ok('task', 'update', 'a');
    const { path } = await ok('task', 'path', 'a');
    expect([git(path, 'log', '-1', '--format=%s'), git(path, 'status', '--porcelain')]).toEqual([
      'Later',
      `?? ${join(folder, 'own.txt')}`,
    ]);
    git(path, 'fsck');
    git(path, 'gc', '-q');
  },
);

test("a conflict changes nothing; the task's agent resolves it, and markers are never applied", async () => {
  const root = dirtyRepository();
  const { ok, run, refused } = commandsIn(root);
  const edits = [{ edit: 'a.txt', content: lines('task') }, { shell: "printf 'a\\0' > image; rm b.txt" }];
  const { session_id } = await ok(
    ...scriptedRun(edits, '--task', 'one', '--verify', 'sh -c "echo check > later.txt"'),
  );
  const { path } = await ok('task', 'path', 'one');
  writeFiles(root, {
    'a.txt': lines('user', 'end'),
    'b.txt': 'kept\n',
    image: 'b\0',
    'later.txt': 'later\n',
  });
  const before = [stateOf(root), stateOf(path)];
  for (const action of ['apply', 'update']) {
    const { code, json } = await run('task', action, 'one');
    expect([code, json.error.code, json.changes]).toEqual([4, 'apply_conflict', []]);
  }
  expect([stateOf(root), stateOf(path)]).toEqual(before);

  const asked = await ok('task', 'resolve', 'one');
  expect([asked.session_id, asked.answer]).toEqual([
    session_id,
    expect.stringMatching(/a\.txt.*b\.txt.*image/s),
  ]);
  expect(readText(path, 'a.txt')).toBe(lines('<<<<<<< task\ntask\n=======\nuser\n>>>>>>> workspace', 'end'));
  expect([readText(path, 'image.from-workspace'), readText(path, 'later.txt')]).toEqual(['b\0', 'later\n']);
  expect(await refused('task', 'apply', 'one')).toBe('unresolved_conflict');

  const resolving = [
    { edit: 'a.txt', content: lines('both', 'end') },
    { shell: 'rm image.from-workspace; echo kept > b.txt' },
  ];
  await ok('run', '--task', 'one', '--continue', script(...resolving));
  expect(paths(await ok('task', 'apply', 'one'))).toEqual(['a.txt', 'image']);
  expect([readText(root, 'a.txt'), readText(root, 'image')]).toEqual([lines('both', 'end'), 'a\0']);
});

test('markers keep both sides whole, also without a last line end', () => {
  const marked = (...texts) => markConflicts(...texts.map(splitLines));
  expect(marked('1\n2\n3', '1\n2\na', 'x\n2\nb')).toBe(
    'x\n2\n<<<<<<< task\na\n=======\nb\n>>>>>>> workspace\n',
  );
  expect(marked('1\n2\n', 'a\n2\n', '1\nb\n')).toBe('<<<<<<< task\na\n2\n=======\n1\nb\n>>>>>>> workspace\n');
});

test('a task from a branch has its files and the ignored ones; bad names and branches are refused', async () => {
  const root = dirtyRepository();
  git(root, 'branch', 'old');
  git(root, 'commit', '-qm', 'Later', 'staged.txt');
  const { ok, work, refused } = commandsIn(root);
  const start = stateOf(root);
  await work('fix', 'echo new > new; git add new; git commit -qm Fix', '--task-from', 'old');
  const { path } = await ok('task', 'path', 'fix');
  expect(readdirSync(path)).toEqual([
    '.env',
    '.git',
    '.gitignore',
    'a.txt',
    'b.txt',
    'new',
    'node_modules',
    'notes.md',
  ]);
  expect([git(path, 'status', '-sb'), stateOf(root)]).toEqual(['## old', start]);
  expect(paths(await ok('task', 'apply', 'fix'))).toEqual(['new']);
  expect(git(root, 'log', '--format=%s', 'old')).toBe('Fix\nStart');

  const refusals = await Promise.all([
    refused('exec', '--task', '../up', '--', 'true'),
    refused('task', 'create', '$(touch x)'),
    refused('task', 'create', 'FIX'),
    refused('exec', '--task', 'fix', '--task-from', 'main', '--', 'true'),
    refused('task', 'create', 'other', '--from=--detach'),
    refused('task', 'apply', 'other'),
  ]);
  expect(refusals).toEqual([
    'bad_task_name',
    'bad_task_name',
    'task_exists',
    'task_exists',
    'unknown_branch',
    'unknown_task',
  ]);
});

test("without a sandbox, what names the workspace's path leads to the task, and is not applied", async () => {
  const root = tempFolder({ 'notes.md': 'mine\n' });
  symlinkSync(join(root, 'notes.md'), join(root, 'link'));
  const { ok, work } = commandsIn(root);
  await work('plain', 'echo theirs > link', '--sandbox', 'off');
  expect(readText(root, 'notes.md')).toBe('mine\n');
  expect(paths(await ok('task', 'apply', 'plain'))).toEqual(['notes.md']);

  symlinkSync(join(root, 'notes.md'), join(root, 'later'));
  await ok('task', 'update', 'plain', '--sandbox', 'off');
  await work('plain', 'echo again > later', '--sandbox', 'off');
  expect(readText(root, 'notes.md')).toBe('theirs\n');
  expect(paths(await ok('task', 'apply', 'plain'))).toEqual(['notes.md']);
});

test('drop asks about unapplied work and can be undone, also for a file that no snapshot holds; only a task without work expires', async () => {
  const root = dirtyRepository();
  writeFiles(root, { '.chimera.jsonc': '{ "snapshot": { "max_file_bytes": 20000 }, "task": "one" }' });
  const { ok, work, refused } = commandsIn(root);
  await ok('trust', '--yes');
  await ok('exec', '--', 'sh', '-c', 'head -c 30000 /dev/zero > large; git commit -qam Work');
  const { path } = await ok('task', 'path', 'one');
  const held = stateOf(path);
  expect(await refused('task', 'drop', 'one')).toBe('unapplied_work');
  const terminal = inTerminal(['task', 'drop', 'one'], { cwd: root });
  await terminal.shows(/not been applied.*Drop it\? \[y\/N\]/s);
  terminal.type('y');
  await terminal.shows(/chimera task restore one\s+\[exit 0\]/);
  expect([existsSync(path), await refused('task', 'path', 'one')]).toEqual([false, 'task_dropped']);
  await ok('task', 'restore', 'one');
  expect(stateOf(path)).toEqual(held);

  await ok('task', 'create', 'idle');
  await work('ignored', 'echo PORT=2 > .env');
  const store = new Store();
  await expireTasks(store, -1);
  store.close();
  expect((await ok('task', 'list', '--all')).map(({ name, status }) => `${name} ${status}`)).toEqual([
    'one idle',
    'idle dropped',
    'ignored idle',
  ]);
});

test('a busy workspace offers a task at the terminal', async () => {
  const root = tempFolder({ a: '' });
  const busy = startChimera(scriptedRun([{ tool: 'hanging' }, { hang: 'until cancel' }]), { cwd: root });
  await expect.poll(() => busy.output.stdout).toMatch('hanging');
  const terminal = inTerminal(['run', '--agent-command', scriptedAgent(), 'Fix the cart'], { cwd: root });
  await terminal.shows('as task fix-the-cart?');
  terminal.type('y');
  await terminal.shows('[exit 0]');
  busy.child.kill('SIGINT');
  await busy.finished;
  expect(await commandsIn(root).ok('task', 'list')).toMatchObject([
    { name: 'fix-the-cart', title: 'Fix the cart' },
  ]);
});

test('over HTTP: tasks work at once up to max_agents, and the list says what each is doing', async () => {
  const root = tempFolder({ a: '' });
  const home = tempFolder({ 'config.jsonc': '{ "max_agents": 2 }' });
  const { client } = await startServer(root, { env: { CHIMERA_HOME: home } });
  const start = (task, ...steps) =>
    client.startTurn({
      task,
      message: script(...steps),
      provider: 'custom',
      provider_command: scriptedAgent(),
      permissions: 'ask',
    });
  const statuses = async () => (await client.tasks.list()).map(({ status }) => status);
  const ended = async ({ turn_id }) =>
    (await Array.fromAsync(client.events(turn_id))).map(({ data }) => data?.code);
  const asking = await start('asks', { ask: 'May I?', kind: 'execute' });
  const hanging = await start('hangs', { hang: 'until cancel' });
  await expect.poll(statuses).toEqual(['waiting', 'working']);
  await expect(client.tasks.drop('hangs', { force: true })).rejects.toMatchObject({ code: 'workspace_busy' });
  const third = await start('third', { write: 'b', content: 'b' });
  for await (const { data } of client.events(third.turn_id)) if (data?.code === 'waiting_for_agent') break;
  await Promise.all([asking, hanging].map(({ turn_id }) => client.cancel(turn_id)));
  await Promise.all([asking, hanging, third].map(ended));

  expect((await client.sessions({ workspace: root })).map(({ task }) => task).sort()).toEqual([
    'asks',
    'hangs',
    'third',
  ]);
  expect(await client.tasks.preview('third')).toMatchObject({ ok: true, restored: ['b'] });
  const applying = await client.tasks.apply('third');
  await ended(applying);
  expect(await client.tasks.get('third')).toMatchObject({ unapplied: false, applied_turn: applying.turn_id });
  await client.tasks.drop('third');
  expect([readText(root, 'b'), (await statuses()).length]).toEqual(['b', 2]);
});

test('the next task of a large workspace takes a spare copy, and has the workspace as it is by then', async () => {
  const root = tempFolder(
    Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`many/${n % 20}/${n}`, ''])),
  );
  const home = tempFolder();
  const { ok } = commandsIn(root, { env: { CHIMERA_HOME: home } });
  await ok('task', 'create', 'first');
  const spares = join(home, 'spare-copies');
  const spare = () =>
    readdirSync(spares).find((name) => existsSync(join(spares, name, '.chimera-cache/holds')));
  await expect.poll(spare).toBeDefined();
  const { ino } = statSync(join(spares, spare()));
  writeFileSync(join(home, 'config.jsonc'), '{ "spare_copy": false }');
  writeFiles(root, { 'many/0/0': 'changed', 'new/file': 'new' });
  mkdirSync(join(root, 'empty'));
  rmSync(join(root, 'many/1'), { recursive: true });
  const { path } = await ok('task', 'create', 'second');
  expect([statSync(dirname(path)).ino, describeTree(path)]).toEqual([ino, describeTree(root)]);
  expect((await ok('task', 'list')).map(({ unapplied }) => unapplied)).toEqual([false, false]);
});

test('a full disk leaves no task, and no part of a copy', async () => {
  const disk = await smallDisk('6m');
  const root = tempFolder({ zeros: Buffer.alloc(8 << 20) });
  const options = { prefix: disk.prefix, env: { CHIMERA_HOME: join(disk.folder, 'home') } };
  expect((await chimeraJson(['task', 'create', 'big', '-C', root], options)).json.error.code).toBe(
    'disk_full',
  );
  expect((await chimeraJson(['task', 'list', '--all', '-C', root], options)).json).toEqual([]);
  disk.run('test -z "$(ls home/spare-copies)"');
});

test("a folder that was deleted by hand, or that an editor made again after a drop, does not pass for the task's files", async () => {
  const root = dirtyRepository();
  const { ok, run, work, refused } = commandsIn(root);
  await work('one', 'echo new > new');
  const { path } = await ok('task', 'path', 'one');
  const held = stateOf(path);
  rmSync(path, { recursive: true });
  expect(await ok('task', 'list')).toMatchObject([{ paths: ['new'] }]);
  await ok('task', 'path', 'one');
  expect(stateOf(path)).toEqual(held);

  rmSync(path, { recursive: true });
  await ok('task', 'drop', 'one', '--yes');
  writeFiles(path, { new: 'saved late\n' });
  expect([await refused('task', 'restore', 'one'), readText(path, 'new')]).toEqual([
    'task_exists',
    'saved late\n',
  ]);
  rmSync(dirname(path), { recursive: true });
  await ok('task', 'restore', 'one');
  expect(stateOf(path)).toEqual(held);

  await ok('task', 'apply', 'one');
  git(path, 'stash', 'store', git(path, 'stash', 'create'));
  expect((await run('task', 'drop', 'one')).json.error.message).toContain('a stash entry');
});

test('the list names a stash entry, also where it is all that a task holds', async () => {
  const root = tempRepository({ a: '' });
  const { ok, work } = commandsIn(root);
  await ok('task', 'create', 'idle');
  await work('stashed', 'echo draft > a; git -c user.name=A -c user.email=a@example.com stash -q');
  expect(await ok('task', 'list')).toMatchObject([
    { unapplied: false, other_git: false },
    { unapplied: false, other_git: true },
  ]);
  const { stdout } = await chimera(['task', 'list'], { cwd: root });
  expect(stdout).toMatch(/^idle .* no changes.*\nstashed .* a stash entry/);
});

test('of two applies that wait for the workspace, one counts, so its undo leaves the work unapplied', async () => {
  const root = tempFolder({ a: '' });
  const { ok, work } = commandsIn(root);
  await work('one', 'echo new > new');
  const busy = startChimera(['exec', '--', 'sh', '-c', 'echo ready; exec sleep 600'], { cwd: root });
  await expect.poll(() => busy.output.stdout).toMatch('ready');
  // One after the other, so that neither waits for the task itself.
  const applies = await Array.fromAsync([1, 2], async () => {
    const apply = startChimera(['task', 'apply', 'one', '--json', '--wait', '120'], { cwd: root });
    await expect.poll(() => apply.output.stderr).toContain(`turn in ${root}`);
    return apply;
  });
  busy.child.kill('SIGINT');
  await busy.finished;
  const receipts = await Promise.all(
    applies.map(async ({ finished }) => JSON.parse((await finished).stdout)),
  );
  expect(receipts.flatMap(({ error }) => error?.code ?? [])).toEqual(['task_changed']);
  await ok('undo', receipts.find(({ error }) => !error).turn_id);
  expect(await ok('task', 'list')).toMatchObject([{ unapplied: true }]);
});
