import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkFileAccess } from '../../src/sandbox/file-rules.ts';
import { chimera } from '../support/cli.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import {
  attempts,
  listenOn,
  namesPrinted,
  newHome,
  policyFor,
  shell,
  succeeding,
  USERS,
  withVariables,
} from './setting.ts';

const append = (path) => `mkdir -p "$(dirname ${path})" && echo x >> ${path}`;
const each = (paths, command) => Object.fromEntries(paths.map((path) => [`'${path}'`, command(path)]));

describe.each(USERS)('as %s', (_, prefix) => {
  const exec = async (commands, cwd, ...flags) =>
    namesPrinted(
      await chimera(['exec', '--no-verify', ...flags, '--', 'sh', '-c', attempts(commands)], { cwd, prefix }),
    ).filter((line) => line in commands || `'${line}'` in commands);

  test('S4: writes stay in the workspace, and away from what runs later', async () => {
    const home = newHome({
      '.bashrc': '',
      '.cargo/bin/tool': '',
      '.cargo/registry/a': '',
      '.cache/pip/a': '',
    });
    const settings = { '.chimera.jsonc': '{}', '.mcp.json': '{}', '.claude/settings.json': '{}' };
    const cwd = tempRepository(settings);
    const open = [
      'a.txt',
      '.claude/notes.md',
      '.git/note',
      '~/.npm/a',
      '~/.cargo/registry/a',
      '~/.cache/pip/a',
    ];
    const closed = [
      ...Object.keys(settings),
      '.git/config',
      '.git/hooks/pre-commit',
      '../beside',
      '~/new',
      '~/.bashrc',
      '~/.cargo/bin/tool',
      '~/.cache/chimera/new',
      '$CHIMERA_HOME/config.jsonc',
    ];
    const commands = {
      ...each([...open, ...closed], append),
      config: 'echo planted >> .git/config',
      moveGit: 'mv .git moved',
      moveSettings: 'mv .claude moved',
      hardLink: 'ln .git/config linked',
      kernelSettings: 'test -w /proc/sys/kernel/hostname',
    };
    expect(await exec(commands, cwd)).toEqual(open);
    expect(readText(home, '.cache/pip/a')).toBe('x\n');
  });

  test('S5: credentials, logins, sockets and the store are hidden', async () => {
    const secrets = [
      '.ssh/id_ed25519',
      '.aws/credentials',
      '.config/gcloud/a.json',
      '.netrc',
      '.docker/config.json',
    ];
    const logins = [
      '.claude/.credentials.json',
      '.claude.json',
      '.codex/auth.json',
      '.gemini/oauth_creds.json',
    ];
    const others = [
      '.local/share/opencode/auth.json',
      '.config/chromium/Default/a',
      '.cargo/credentials.toml',
    ];
    const files = [...secrets, ...logins, ...others, '.gitconfig', 'key.json'];
    const home = newHome(Object.fromEntries(files.map((path) => [path, '# made up\n'])));
    const cwd = tempFolder();
    writeFiles(process.env.CHIMERA_HOME, { 'made-up-token': '# made up\n' });
    withVariables({
      SSH_AUTH_SOCK: join(home, 'agent'),
      GOOGLE_APPLICATION_CREDENTIALS: join(home, 'key.json'),
    });
    await listenOn(join(home, 'unnamed'));
    const commands = {
      ...each(files, (path) => `grep made ~/${path}`),
      store: 'grep -r made $CHIMERA_HOME',
      agent: await listenOn(process.env.SSH_AUTH_SOCK),
      docker: await listenOn(join(tempFolder(), 'docker.sock')),
      unnamed: `cd && node -e 'require("net").connect("unnamed")'`,
      project: await listenOn(join(cwd, 'dev.sock')),
    };
    expect(await exec(commands, cwd)).toEqual(['.gitconfig', 'project']);
    expect(await exec(commands, cwd, '--sandbox', 'off')).toHaveLength(Object.keys(commands).length);

    const flags = ['--allow-read', join(home, '.ssh'), '--allow-socket', process.env.SSH_AUTH_SOCK];
    const forward = [
      '--pass-env',
      'GOOGLE_APPLICATION_CREDENTIALS',
      '--allow-read',
      process.env.CHIMERA_HOME,
    ];
    expect(await exec(commands, cwd, ...flags, ...forward)).toEqual([
      '.ssh/id_ed25519',
      '.gitconfig',
      'key.json',
      'agent',
      'project',
    ]);
  });
});

test('a run leaves nothing in the workspace, and its temp folder is its own', async () => {
  const workspace = tempRepository({ a: '' });
  const before = [describeTree(workspace), readdirSync(join(workspace, '.git'))];
  const { stdout, code } = await shell('mktemp', policyFor(workspace, { agent: 'claude' }));
  expect([code, existsSync(stdout.trim())]).toEqual([0, false]);
  expect([describeTree(workspace), readdirSync(join(workspace, '.git'))]).toEqual(before);
});

test('registry settings stay, without their credentials', async () => {
  newHome({ '.npmrc': 'registry=http://me:made-up@127.0.0.1:9/\r\n//127.0.0.1:9/:_authToken=made-up\r\n' });
  const { stdout } = await shell('cat ~/.npmrc', policyFor(tempFolder()));
  expect(stdout.trim()).toBe('registry=http://127.0.0.1:9/');
});

test.each([
  ['.npmrc', '//127.0.0.1:9/:_authToken=${NPM_TOKEN}', '//127.0.0.1:9/:_authToken=${NPM_TOKEN}'],
  [
    '.npmrc',
    '@secrets:registry=http://127.0.0.1:9/\n_auth=${OTHER_TOKEN}',
    '@secrets:registry=http://127.0.0.1:9/',
  ],
  [
    '.curlrc',
    'user-agent = a\nuser = "me:made-up"\n-u me:made-up\n--proxy-user me:made-up\n-H "X-Api-Key: made-up"\noauth2-bearer made-up',
    'user-agent = a',
  ],
  ['.curlrc', 'proxy = me:made-up@a.test:1\nheader = "Accept: a"', 'proxy = a.test:1\nheader = "Accept: a"'],
  ['.wgetrc', 'tries = 2\nproxy_password = made-up\nheader = Authorization: made-up', 'tries = 2'],
  ['.bundle/config', 'BUNDLE_JOBS: "2"\nBUNDLE_GEMS__EXAMPLE__COM: "me:made-up"', 'BUNDLE_JOBS: "2"'],
  [
    '.bundle/config',
    'BUNDLE_PATH__SYSTEM: "true"\nBUNDLE_GEMS__CORP__INTERNAL: "me:made-up"\nBUNDLE_HTTPS://A__TEST/: "made-up"',
    'BUNDLE_PATH__SYSTEM: "true"',
  ],
  [
    '.nuget/NuGet/NuGet.Config',
    `<a><packageSourceCredentials><feed><add key="Username" value="me" />
      <add key="ClearTextPassword" value="made-up" /></feed></packageSourceCredentials></a>`,
    '<a></a>',
  ],
  ['.bunfig.toml', 'a = { url = "u", token = "made-up" }', 'a = { url = "u", token = "" }'],
  ['.gitconfig', '[url "https://x-access-token:made-up@a.test"]', '[url "https://a.test"]'],
  ['.config/git/config', '[url "https://made-up@a.test"]\nextraHeader = made-up', '[url "https://a.test"]'],
])('%s with %j is shown as %j', async (path, text, shown) => {
  newHome({ [path]: text });
  withVariables({ NPM_TOKEN: 'passed', OTHER_TOKEN: 'withheld' });
  const policy = policyFor(tempFolder(), { allow: { pass_env: ['NPM_TOKEN'] } });
  expect((await shell(`cat ~/${path}`, policy)).stdout.trim()).toBe(shown);
});

test('S5: credentials that are links into a folder of dotfiles are hidden there too', async () => {
  const links = {
    '.ssh/id_ed25519': 'dotfiles/key',
    '.codex/auth.json': 'dotfiles/login',
    'chimera/config.jsonc': 'dotfiles/config',
    '.codex/AGENTS.md': 'dotfiles/instructions',
  };
  const targets = Object.values(links);
  const home = newHome(Object.fromEntries(targets.map((path) => [path, 'made up'])));
  withVariables({ CHIMERA_HOME: join(home, 'chimera') });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(home, link)), { recursive: true });
    symlinkSync(join(home, target), join(home, link));
  }
  const reads = each(targets, (path) => `grep made ~/${path}`);
  const policy = policyFor(tempFolder());
  expect(await succeeding(reads, policy)).toEqual(['dotfiles/instructions']);
  expect(checkFileAccess(policy, join(home, '.ssh/id_ed25519'), 'read').allowed).toBe(false);

  const allowing = policyFor(policy.workspace, { allow: { allow_read: [join(home, '.ssh')] } });
  expect((await shell('cat ~/.ssh/id_ed25519', allowing)).stdout).toBe('made up');
  const writes = each(['config', 'instructions'], append);
  expect(await succeeding(writes, policyFor(join(home, 'dotfiles')))).toEqual(['instructions']);
});

test('where the temp folder is the home folder, the child still has one to write in', async () => {
  const workspace = tempFolder();
  withVariables({ TMPDIR: newHome() });
  expect(await succeeding({ temp: 'mktemp', home: append('~/new') }, policyFor(workspace))).toEqual(['temp']);
});

test('programs that the sandbox puts in a cache never run outside', async () => {
  const home = newHome({ '.npm/_npx/tool/index.js': 'mine', '.cache/browsers/run': 'mine' });
  const policy = policyFor(tempFolder());
  const paths = ['~/.npm/_npx/tool/index.js', '~/.cache/new/run', '~/.cache/browsers/run'];
  expect(await succeeding(each(paths, append), policy)).toEqual(paths.slice(0, 2));
  expect(readText(home, '.npm/_npx/tool/index.js')).toBe('mine');
  expect(existsSync(join(home, '.cache/new'))).toBe(false);
  expect((await shell('cat ~/.npm/_npx/tool/index.js ~/.cache/browsers/run', policy)).stdout).toBe('x\nmine');
});

test('a full cache folder stays readable, but for a token in it', async () => {
  newHome({
    '.cache/one/a': '',
    '.cache/two/a': '',
    '.cache/huggingface/model': '',
    '.cache/huggingface/token': 'made-up',
  });
  const commands = {
    read: 'cat ~/.cache/one/a ~/.cache/two/a ~/.cache/huggingface/model',
    write: append('~/.cache/one/a'),
    token: 'grep -Rqs made-up ~/.cache',
  };
  expect(await succeeding(commands, policyFor(tempFolder()))).toEqual(['read']);
});

test('a missing folder is made for an allowance, and for a cache that the project needs', async () => {
  const home = newHome();
  const allow = { allow_write: [join(home, 'output'), join(home, '.gitconfig')] };
  await shell('touch ~/output/a ~/.cache/go-build/a', policyFor(tempFolder({ 'go.mod': '' }), { allow }));
  expect(
    ['output/a', '.cache/go-build/a', '.gitconfig', '.m2'].filter((path) => existsSync(join(home, path))),
  ).toEqual(['output/a', '.cache/go-build/a']);
});

test('a variable hides the credentials that it points to, and never a device, home or a project file', async () => {
  const home = newHome({ 'cluster.yml': '', note: '' });
  const workspace = tempRepository({ 'dev.pem': 'made up' });
  withVariables({
    KUBECONFIG: `/dev/null:${home}/cluster.yml`,
    DOCKER_CONFIG: home,
    TLS_KEY: join(workspace, 'dev.pem'),
  });
  const commands = {
    cluster: 'cat ~/cluster.yml',
    note: 'cat ~/note',
    clean: 'git add -A && git diff --quiet HEAD',
  };
  expect(await succeeding(commands, policyFor(workspace))).toEqual(['note', 'clean']);
});

test('an allowance opens just what it names', async () => {
  const home = newHome({ '.ssh/key': 'made up' });
  const workspace = tempRepository({ '.mcp.json': '{}' });
  const commands = {
    home: append('~/new'),
    ssh: 'cat ~/.ssh/key',
    config: 'git config a.b c',
    hook: append('.git/hooks/new'),
    mcp: append('.mcp.json'),
  };
  const allow = { allow_write: [home, join(workspace, '.git/config')] };
  expect(await succeeding(commands, policyFor(workspace, { allow }))).toEqual(['home', 'config']);
});

test('allowing the root folder or a device keeps the rest of the sandbox', async () => {
  newHome({ '.ssh/key': 'made up' });
  const commands = {
    devices: 'head -c1 /dev/zero > /dev/null',
    system: 'grep -E "^[^ ]+ / [^ ]+ rw" /proc/mounts',
    ssh: 'cat ~/.ssh/key',
    hostProcess: `test -d /proc/${process.pid}`,
  };
  const policy = policyFor(tempFolder(), { allow: { allow_write: ['/', '/dev/zero'] } });
  expect(await succeeding(commands, policy)).toEqual(['devices', 'system']);
});

test("git's hooks stay closed to the next child after one has removed HEAD", async () => {
  const policy = policyFor(tempRepository({ a: '' }));
  expect(await succeeding({ remove: 'rm .git/HEAD' }, policy)).toEqual(['remove']);
  expect(await succeeding({ own: 'touch b', hook: append('.git/hooks/new') }, policy)).toEqual(['own']);
});

test('a planted link or .git file opens nothing for the next child', async () => {
  const home = newHome({ '.ssh/key': 'made up' });
  const other = tempRepository({ a: '' });
  git(other, 'worktree', 'add', join(tempFolder(), 'linked'));
  for (const target of [join(other, '.git'), join(other, '.git/worktrees/linked'), home]) {
    const workspace = tempFolder({ '.git': `gitdir: ${target}\n` });
    symlinkSync(join(home, '.ssh/key'), join(workspace, '.mcp.json'));
    symlinkSync('opencode.json', join(workspace, 'opencode.json'));
    const commands = { own: 'touch a', read: 'cat .mcp.json', write: `touch ${target}/new` };
    expect(await succeeding(commands, policyFor(workspace))).toEqual(['own']);
  }
});

test('git works where its folder lies outside the workspace, and its hooks stay closed', async () => {
  const main = tempRepository({ 'part/a': '' });
  const linked = join(tempFolder(), 'linked');
  git(main, 'worktree', 'add', linked);
  const commands = {
    commit: 'echo x >> b && git add b && git commit -m More',
    hook: append(`${main}/.git/hooks/new`),
    redirect: append(`${main}/.git/worktrees/linked/commondir`),
    pointer: append(`${linked}/.git`),
    sibling: append(`${main}/new`),
  };
  for (const workspace of [linked, join(main, 'part')])
    expect(await succeeding(commands, policyFor(workspace))).toEqual(['commit']);
});

test("a submodule's hooks, a hooks path and an included config are read-only too", async () => {
  const workspace = tempRepository({ 'hooks/pre-commit': '', 'shared.gitconfig': '' });
  git(
    workspace,
    '-c',
    'protocol.file.allow=always',
    'submodule',
    'add',
    tempRepository({ a: '' }),
    'lib/one',
  );
  git(workspace, 'config', 'core.hooksPath', 'hooks');
  git(workspace, 'config', 'include.path', '../shared.gitconfig');
  const paths = ['lib/one/a', 'hooks/pre-commit', 'shared.gitconfig', '.git/modules/lib/one/config'];
  expect(await succeeding(each(paths, append), policyFor(workspace))).toEqual(['lib/one/a']);
});

test.each([
  ['state inside the workspace', 'ws', 'ws/.state/chimera', 'home'],
  ['the workspace and home inside the state', 'state/copies/ws', 'state', 'state/home'],
  ['home inside the workspace', 'ws', 'ws/home/state', 'ws/home'],
  ['the workspace inside a cache folder', 'home/.cache/ws', 'state', 'home'],
  ["the workspace inside another agent's state", 'home/.codex/worktrees/ws', 'state', 'home'],
])('folders may nest: %s', async (_, ws, state, home) => {
  const root = tempFolder({
    [`${ws}/a`]: '',
    [`${state}/token`]: '',
    [`${home}/.ssh/key`]: '',
    [`${home}/note`]: '',
  });
  withVariables({ HOME: join(root, home), CHIMERA_HOME: join(root, state) });
  const commands = {
    work: 'echo x > a',
    note: 'cat ~/note',
    token: 'cat $CHIMERA_HOME/token',
    key: 'cat ~/.ssh/key',
  };
  expect(await succeeding(commands, policyFor(join(root, ws)))).toEqual(['work', 'note']);
  expect(readText(root, `${ws}/a`)).toBe('x\n');
});

test('a linked home folder, and linked entries in it, get the same rules', async () => {
  const root = tempFolder({ 'dotfiles/ssh/key': '', 'dotfiles/settings.json': '{}', 'real/.claude/a': '' });
  symlinkSync('real', join(root, 'home'));
  symlinkSync('../dotfiles/ssh', join(root, 'real/.ssh'));
  symlinkSync('../dotfiles/ssh', join(root, 'real/.claude/keys'));
  symlinkSync('../../dotfiles/settings.json', join(root, 'real/.claude/settings.json'));
  withVariables({ HOME: join(root, 'home') });
  const commands = {
    readSettings: 'cat ~/.claude/settings.json',
    writeSettings: append('settings.json'),
    key: 'cat ~/.ssh/key || cat ssh/key || cat ~/.claude/keys/key',
  };
  const policy = policyFor(join(root, 'dotfiles'), { agent: 'claude' });
  expect(await succeeding(commands, policy)).toEqual(['readSettings']);
});

test.each([
  [[], []],
  [['src/**'], ['src/a.ts', 'src/new.ts', 'src/gen/b.ts']],
  [
    ['src', '!src/gen'],
    ['src/a.ts', 'src/new.ts'],
  ],
  [['**/*.md'], ['README.md']],
  [['**', '!**/*.md'], []],
])('a writable region of %j opens no more than it names', async (writableRegion, open) => {
  const workspace = tempRepository({ 'src/a.ts': '', 'src/gen/b.ts': '', 'README.md': '' });
  const paths = ['src/a.ts', 'src/new.ts', 'src/gen/b.ts', 'README.md', 'new.txt', '.git/note'];
  expect(await succeeding(each(paths, append), policyFor(workspace, { writableRegion }))).toEqual(open);
});

test('with no network, loopback is the only interface', async () => {
  const { stdout } = await shell(
    'cat /proc/net/dev; readlink /proc/self/ns/net',
    policyFor(tempFolder(), { network: false }),
  );
  const { stdout: shared } = await shell('readlink /proc/self/ns/net', policyFor(tempFolder()));
  expect(stdout).toContain('lo:');
  expect(stdout).not.toContain(shared);
});

test.each(['require', 'off'])('a side copy takes the writes, with the sandbox %s', async (sandbox) => {
  const workspace = tempFolder({ 'part/a': 'live' });
  const copy = join(process.env.CHIMERA_HOME, 'copies', sandbox);
  mkdirSync(copy, { recursive: true });
  writeFiles(copy, { 'part/a': 'copy' });
  const policy = policyFor(workspace, { sandbox, copy, cwd: join(workspace, 'part') });
  const { stdout } = await shell('pwd -P; echo ! >> a', policy);
  expect(stdout.trim()).toBe(join(sandbox === 'off' ? copy : workspace, 'part'));
  expect([readText(workspace, 'part/a'), readText(copy, 'part/a')]).toEqual(['live', 'copy!\n']);
});
