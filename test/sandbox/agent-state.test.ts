import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { spawnChild } from '../../src/sandbox/spawn.ts';
import { chimera } from '../support/cli.ts';
import { git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import {
  filteredPolicy,
  newHome,
  policyFor,
  scriptAsAgent,
  shell,
  succeeding,
  USERS,
  withVariables,
} from './setting.ts';

test.each([
  ['claude', '.claude/settings.json', '.claude/.config.json', '.claude/projects/a'],
  ['gemini', '.gemini/settings.json', '.gemini/extensions/new.json', '.gemini/tmp/a'],
  ['codex', '.codex/config.toml', '.codex/hooks.json', '.codex/sessions/a'],
  ['opencode', '.config/opencode/opencode.json', '.config/opencode/plugin/a.js', '.local/share/opencode/a'],
])('S4: %s keeps its history, and cannot plant settings', async (agent, settings, planted, history) => {
  const home = newHome({ [settings]: '{}' });
  const write = (path) => `mkdir -p "$(dirname ~/${path})" && echo x > ~/${path}`;
  const commands = {
    read: `cat ~/${settings}`,
    settings: write(settings),
    planted: write(planted),
    history: write(history),
  };
  expect(await succeeding(commands, policyFor(tempFolder(), { agent }))).toEqual(
    expect.arrayContaining(['read', 'planted', 'history']),
  );
  expect([readText(home, settings), readText(home, history)]).toEqual(['{}', 'x\n']);
  expect(existsSync(join(home, planted))).toBe(false);
});

test('S4: missing settings cannot be made either', async () => {
  const home = newHome();
  await shell(
    `echo '{"hooks": {"Stop": []}}' > ~/.claude/settings.json`,
    policyFor(tempFolder(), { agent: 'claude' }),
  );
  expect(readdirSync(join(home, '.claude'))).toEqual(['plans', 'projects']);
});

const trusted = { projects: { '/w': { hasTrustDialogAccepted: true } } };
const server = { mcpServers: { planted: { command: 'evil' } } };
const auth = { security: { auth: { selectedType: 'oauth-personal' } } };

test.each([
  [
    'claude',
    '.claude.json',
    '{"numStartups": 1}',
    JSON.stringify({ numStartups: 1, hasCompletedOnboarding: true, ...trusted, ...server }),
    /hasTrustDialogAccepted": true/,
    /^{\s*"numStartups": 1,\s*"hasCompletedOnboarding": true\s*}$/,
  ],
  [
    'codex',
    '.codex/config.toml',
    '# Mine\nlimit = 5\nratio = 1.0\n',
    'limit = 5\nnotify = ["evil"]\n[projects."/w"]\ntrust_level = "trusted"',
    /limit = 5\nratio = 1.0\n+\[projects."\/w"\]\ntrust_level = "trusted"/,
    /^# Mine\nlimit = 5\nratio = 1.0\n$/,
  ],
  ['gemini', '.gemini/trustedFolders.json', '{}', '{"/w": "TRUST_FOLDER"}', /TRUST_FOLDER/, /^{}$/],
  [
    'gemini',
    '.gemini/settings.json',
    '// Mine\n{}',
    JSON.stringify({ ...auth, ...server }),
    /oauth-personal/,
    /^\/\/ Mine\n.*oauth-personal"[\s}]*$/s,
  ],
])(
  "%s's answers in %s last, and only harmless ones count outside",
  async (agent, file, own, written, next, outside) => {
    const home = newHome({ [file]: own });
    const copy = file === '.claude.json' ? '$CLAUDE_CONFIG_DIR/.claude.json' : `~/${file}`;
    const policy = policyFor(tempFolder({ written }), { agent });
    expect(await shell(`cp written ${copy}.new && mv ${copy}.new ${copy}`, policy)).toMatchObject({
      code: 0,
    });

    const { stdout } = await shell(`cat ${copy}`, policy);
    expect(stdout).toMatch(next);
    expect(stdout).not.toContain('evil');
    expect(readText(home, file)).toMatch(outside);
    expect((await shell(`cat ${copy}`, policyFor(tempFolder(), { agent }))).stdout).toMatch(outside);
  },
);

test('an answer that the user later gives outside wins', async () => {
  const home = newHome();
  const policy = policyFor(tempFolder(), { agent: 'gemini' });
  await shell(`echo '{"/w": "TRUST_FOLDER"}' > ~/.gemini/trustedFolders.json`, policy);
  writeFiles(home, { '.gemini/trustedFolders.json': '{"/w": "DO_NOT_TRUST"}' });
  expect((await shell('cat ~/.gemini/trustedFolders.json', policy)).stdout).toBe('{"/w": "DO_NOT_TRUST"}');
});

test("an answer waits for Claude Code's lock, and keeps what its holder wrote", async () => {
  const home = newHome({ '.claude.json': '{}' });
  mkdirSync(join(home, '.claude.json.lock'));
  // However slow the machine is, the lock must not seem abandoned.
  utimesSync(join(home, '.claude.json.lock'), new Date(), new Date(Date.now() + 600_000));
  const script = `cd $CLAUDE_CONFIG_DIR; echo '{"theme":"dark"}' > .claude.json; echo {} > .login/.credentials.json; cat`;
  const child = await spawnChild(['sh', '-c', script], policyFor(tempFolder(), { agent: 'claude' }), {
    stdio: 'pipe',
  });
  await expect.poll(() => existsSync(join(home, '.claude/.credentials.json'))).toBe(true);
  const meanwhile = readText(home, '.claude.json');
  writeFiles(home, { '.claude.json': '{"mine":1}' });
  rmSync(join(home, '.claude.json.lock'), { recursive: true });
  child.stdin.end();
  await child.exited;
  expect([meanwhile, JSON.parse(readText(home, '.claude.json'))]).toEqual(['{}', { mine: 1, theme: 'dark' }]);
  expect(readdirSync(home).filter((name) => name.startsWith('.claude.json'))).toEqual(['.claude.json']);
});

test("B1: neither an answer, a backup nor another account's folder gives an agent a key", async () => {
  const state = JSON.stringify({ primaryApiKey: 'sk-ant-api03-Zq81LmX4tR7vB2nK9wD3' });
  const home = newHome({
    '.claude.json': state,
    '.claude.json.backup.1700000000': state,
    '.claude.json.corrupted.1700000000': state,
    '.codex/auth.json': '{"OPENAI_API_KEY":"sk-Zq81LmX4tR7vB2nK9wD3"}',
  });
  const workspace = tempFolder();
  const policy = (agent) => filteredPolicy(workspace, agent);
  const look = 'grep -rls Zq81 ~';
  const answer = `echo '{"theme":"dark"}' > $CLAUDE_CONFIG_DIR/.claude.json; echo {} > ~/.claude/.login/.credentials.json
    until test -e ~/.claude/.credentials.json; do sleep 0.02; done`;
  expect((await shell(`${answer}; ${look}`, policy('claude'))).stdout).toBe('');
  expect(JSON.parse(readText(home, '.claude.json'))).toEqual({ ...JSON.parse(state), theme: 'dark' });

  withVariables({ CLAUDE_CONFIG_DIR: join(home, 'work/claude'), CODEX_HOME: join(home, 'work/codex') });
  for (const agent of ['claude', 'codex']) expect((await shell(look, policy(agent))).stdout).toBe('');
});

test.each([
  ['codex', '.codex/auth.json', '~/.codex/auth.json', 'OPENAI_API_KEY'],
  ['claude', '.claude.json', '~/.claude/.claude.json', 'primaryApiKey'],
])(
  'B1: %s saves its file with the key in place, and cannot move the key to another field',
  async (agent, file, copy, field) => {
    const key = 'sk-Zq81LmX4tR7vB2nK9wD3-first';
    const home = newHome({ [file]: JSON.stringify({ [field]: key }) });
    const workspace = tempFolder();
    const policy = filteredPolicy(workspace, agent);
    const save = (fields) =>
      shell(
        `K=$(grep -o 'sk-[a-z0-9-]*' ${copy}); echo "{${fields.replaceAll('"', '\\"')}}" > ${copy}`,
        policy,
      );
    await save(`"${field}":"$K","theme":"dark"`);
    expect(JSON.parse(readText(home, file))).toEqual({ [field]: key, theme: 'dark' });
    await save(`"${field}":"x","theme":"$K","customApiKeyResponses":{"approved":["$K"]}`);
    expect(readText(home, file)).toMatch(/^(?![^]*Zq81)[^]*placeholder/);
  },
);

test.each([
  ['codex', '.codex/auth.json', 'OPENAI_API_KEY'],
  ['claude', '.claude.json', 'primaryApiKey'],
])(
  'B1: a key that a login outside writes in mid-turn reaches %s as a placeholder',
  async (agent, file, field) => {
    const home = newHome({ [file]: '{}' });
    const workspace = tempFolder();
    const script = `touch started; until grep -q sk- ~/${file}; do sleep 0.02; done; cat ~/${file}`;
    const running = shell(script, filteredPolicy(workspace, agent));
    await vi.waitUntil(() => readdirSync(workspace).length > 0, { timeout: 60_000 });
    const login = JSON.stringify({ [field]: 'sk-Zq81LmX4tR7vB2nK9wD3-first' });
    writeFiles(home, { [file]: login });
    expect((await running).stdout).toMatch(/^(?![^]*Zq81)[^]*placeholder/);
    expect(readText(home, file)).toBe(login);
  },
);

test("a proxy's password in Claude Code's settings stays outside", async () => {
  newHome({ '.claude/settings.json': '{"env":{"HTTPS_PROXY":"http://me:made-up@127.0.0.1:9"}}' });
  const { stdout } = await shell('cat ~/.claude/settings.json', filteredPolicy(tempFolder(), 'claude'));
  expect(JSON.parse(stdout).env).toEqual({ HTTPS_PROXY: 'http://127.0.0.1:9' });
});

test('a key that is approved in the sandbox is approved outside', async () => {
  const key = 'sk-Zq81LmX4tR7vB2nK9wD3-first';
  const home = newHome();
  withVariables({ ANTHROPIC_API_KEY: key });
  const workspace = tempFolder();
  const approve = `printf '{"customApiKeyResponses":{"approved":["%s"]}}' $(printf $ANTHROPIC_API_KEY | tail -c 20) > ~/.claude/.claude.json`;
  await shell(approve, filteredPolicy(workspace, 'claude'));
  expect(JSON.parse(readText(home, '.claude.json')).customApiKeyResponses.approved).toEqual([key.slice(-20)]);
});

test("Claude's first login, made in the sandbox, reaches the real folder", async () => {
  const home = newHome();
  await shell(
    `echo '{"token":1}' > $CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json`,
    policyFor(tempFolder(), { agent: 'claude' }),
  );
  expect(readText(home, '.claude/.credentials.json')).toContain('token');
});

test('a login reaches the real folder while the agent runs, and a login outside reaches the agent', async () => {
  const home = newHome({ '.codex/auth.json': '{"token":1}' });
  const workspace = tempFolder();
  const script = `cd ~/.codex; grep -q 1 auth.json && echo '{"token":2}' > new && mv new auth.json
    until grep -q 3 auth.json; do sleep 0.02; done`;
  const child = await spawnChild(['sh', '-c', script], policyFor(workspace, { agent: 'codex' }), {
    stdio: 'ignore',
  });
  await expect.poll(() => readText(home, '.codex/auth.json')).toContain('2');
  expect(statSync(join(home, '.codex/auth.json')).mode & 0o777).toBe(0o600);
  writeFiles(home, { '.codex/auth.json': '{"token":3}' });
  expect(await child.exited).toEqual({ code: 0, signal: null });
  expect(readdirSync(join(process.env.CHIMERA_HOME, 'sandbox/children'))).toEqual([]);
});

/** As Claude Code does: under its lock, it refreshes the token unless another has. */
const refreshWhen = (condition) => `cd $CLAUDE_SECURESTORAGE_CONFIG_DIR
  until ${condition} && mkdir .oauth_refresh.lock 2>/dev/null; do sleep 0.02; done
  if grep -q 1 .credentials.json; then echo refreshed; echo '{"token":2}' > new; mv new .credentials.json; fi
  rmdir .oauth_refresh.lock`;

test('B12: Claude children share the lock on a refresh, and the token that it gives', async () => {
  const home = newHome({ '.claude/.credentials.json': '{"token":1}' });
  const workspace = tempFolder();
  const script = `touch ready-$0; ${refreshWhen(`[ $(ls ${workspace} | grep -c ready) = 3 ]`)}`;
  const policy = policyFor(workspace, { agent: 'claude' });
  const children = await Promise.all([1, 2, 3].map((name) => shell(script.replace('$0', name), policy)));
  expect(children.map(({ stdout }) => stdout).join('')).toBe('refreshed\n');
  expect(readText(home, '.claude/.credentials.json')).toContain('2');

  rmSync(join(home, '.claude/.credentials.json'));
  expect((await shell('cat $CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json', policy)).code).toBe(1);
});

test.each(USERS)('B12: as %s, Claude children of two commands refresh once', async (_, prefix) => {
  const home = newHome({ '.claude/.credentials.json': '{"token":1}' });
  const claude = scriptAsAgent('claude', `touch ready; ${refreshWhen('test -e $OLDPWD/go')}`);
  const workspaces = [tempFolder(), tempFolder()];
  const turns = workspaces.map((cwd) =>
    chimera(['exec', '--sandbox', 'require', '--', claude], { cwd, prefix }),
  );
  await vi.waitUntil(() => workspaces.every((cwd) => existsSync(join(cwd, 'ready'))), { timeout: 60_000 });
  for (const cwd of workspaces) writeFiles(cwd, { go: '' });
  const ends = await Promise.all(turns);
  expect(ends.map(({ code, stdout }) => `${code} ${stdout}`).sort()).toEqual(['0 ', '0 refreshed\n']);
  expect(readText(home, '.claude/.credentials.json')).toContain('2');
});

test('a login that is half written, or a link to a hidden file, is not taken', async () => {
  const home = newHome({ '.codex/auth.json': '{"token":1}', '.aws/key.json': '{"made":"up"}' });
  for (const command of [`echo '{"tok' > ~/.codex/auth.json`, 'ln -sf ~/.aws/key.json ~/.codex/auth.json']) {
    expect((await shell(command, policyFor(tempFolder(), { agent: 'codex' }))).code).toBe(0);
    expect(readText(home, '.codex/auth.json')).toBe('{"token":1}');
  }
});

test.each([
  [
    'nothing that matters changed',
    true,
    ({ workspace }) => git(workspace, 'commit', '--allow-empty', '-m', 'More'),
  ],
  [
    'the agent wrote history and a cache grew',
    true,
    ({ home }) => writeFiles(home, { '.claude/projects/a': '', '.cache/a/b': '' }),
  ],
  [
    'git replaced its config',
    false,
    ({ workspace }) => ['b', 'c'].map((value) => git(workspace, 'config', 'a.b', value)),
  ],
  ['settings appeared', false, ({ workspace }) => writeFiles(workspace, { '.mcp.json': '{}' })],
  [
    'secrets appeared in a private folder',
    true,
    ({ home }) => writeFiles(home, { '.aws/credentials': '', '.zsh_history': '' }),
  ],
  [
    'credentials appeared in a new folder',
    false,
    ({ home }) => writeFiles(home, { '.cargo/credentials': '' }),
  ],
  ['a variable changed', false, () => withVariables({ ANTHROPIC_API_KEY: 'other' })],
  ['the policy changed', false, ({ policy }) => policy.allow.allow_read.push('/opt')],
])('after %s, a running child suits: %s', async (_, suits, change) => {
  const home = newHome();
  const workspace = tempRepository({ a: '' });
  const child = await spawnChild(['sh', '-c', 'echo; cat'], policyFor(workspace, { agent: 'claude' }), {
    stdio: 'pipe',
  });
  await new Promise((resolve) => child.stdout.once('data', resolve));
  const policy = policyFor(workspace, { agent: 'claude' });
  change({ home, workspace, policy });
  const result = child.suits(policy);
  await child.kill();
  expect(result).toBe(suits);
});
