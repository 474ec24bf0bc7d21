// sandbox-exec exists only on macOS. These tests read the profile, or have bubblewrap apply its file rules.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { reachOf } from '../../src/sandbox/confinement/policy-rules.ts';
import { seatbelt } from '../../src/sandbox/confinement/backends/seatbelt.ts';
import { policyEnvironment } from '../../src/sandbox/confinement/variables.ts';
import { AGENTS, startAgentLab } from '../support/agents.ts';
import { BARE_PATH, chimera, chimeraJson } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { attempts, newHome, policyFor, USERS, WITHOUT_NAMESPACES, withVariables } from './setting.ts';

const AS_MACOS = { NODE_OPTIONS: `--import ${join(import.meta.dirname, 'as-macos.entry.ts')}` };
const WITHOUT_AGENTS = { PATH: BARE_PATH };

test('M2, M3, M8: the profile follows the same policy, with the deciding rule last', () => {
  const home = newHome();
  const user = join(tempFolder({ 'var/folders/ab/cd/T/a': '' }), 'var/folders/ab/cd');
  const workspace = `${tempFolder({ 'a "b"/c': '' })}/a "b"`;
  git(workspace, 'init');
  withVariables({ TMPDIR: `${user}/T` });
  function profile(more) {
    const policy = policyFor(workspace, more);
    const launch = seatbelt('sandbox-exec').wrap([], {
      ...policy,
      rules: reachOf(policy, policyEnvironment(policy)),
    });
    onTestFinished(launch.cleanUp);
    return { text: launch.argv[2], env: launch.env };
  }
  const { text, env } = profile({ agent: 'claude' });
  const lines = text.split('\n');
  const at = (rule, path) => lines.indexOf(`(${rule} (subpath ${JSON.stringify(path)}))`);

  const denial = lines.indexOf('(deny file-write* file-mount file-unmount)');
  expect(denial).toBeGreaterThan(0);
  for (const open of [
    workspace,
    `${home}/Library/Keychains`,
    `${home}/.claude/.oauth_refresh.lock`,
    `${user}/C`,
    `${user}/T`,
    '/tmp',
  ])
    expect(at('allow file-write*', open), open).toBeGreaterThan(denial);
  for (const closed of ['.git/hooks', '.mcp.json'])
    expect(at('deny file-write*', join(workspace, closed))).toBeGreaterThan(
      at('allow file-write*', workspace),
    );
  for (const hidden of [`${home}/.ssh`, `${home}/.codex`, process.env.CHIMERA_HOME])
    expect(at('deny file-read-data file-write*', hidden)).toBeGreaterThan(0);
  expect(env).toMatchObject({ CLAUDE_SECURESTORAGE_CONFIG_DIR: '', TMPPREFIX: `${env.TMPDIR}/zsh` });
  expect(lines).toContain('(allow network-outbound (remote ip "*:*"))');
  expect(lines).toContain('(deny system-fcntl (fcntl-command 80 110))');
  expect(profile({ network: false }).text).not.toMatch(/\*:\*|allow file-write.*Keychains/);
});

test.each(USERS)(
  'M3, M5, M8: as %s, here-documents and cleaned settings work, and npx’s own folder is closed',
  async (_, prefix) => {
    const home = newHome({
      '.gitconfig': '[include]\npath = more\n[github]\ntoken = secret\n',
      more: '[alias]\nincluded = status\n',
      '.npmrc': 'registry=http://packages.test/\n//packages.test/:_authToken=secret\n',
    });
    const open = {
      hereDocument: `zsh -fc 'cat <<< text'`,
      git: 'git included',
      npm: 'grep packages.test $NPM_CONFIG_USERCONFIG',
      cache: 'mkdir $XDG_CACHE_HOME/tool $npm_config_cache/_npx/a',
    };
    const closed = {
      secret: 'cat ~/.npmrc $NPM_CONFIG_USERCONFIG $GIT_CONFIG_GLOBAL | grep secret',
      npx: 'mkdir ~/.npm/_npx/b',
    };
    const { json, stderr } = await chimeraJson(['exec', '--', 'sh', '-c', attempts({ ...open, ...closed })], {
      cwd: tempRepository({ a: '' }),
      env: { ...AS_MACOS, ...WITHOUT_AGENTS, GIT_CONFIG_GLOBAL: undefined, CHIMERA_HOME: tempFolder() },
      prefix,
    });
    expect(json.sandbox.backend).toBe('sandbox-exec');
    expect(stderr.match(/^\w+$/gm)).toEqual(Object.keys(open));
    expect(readdirSync(join(home, '.npm/_npx'))).toEqual([]);
  },
);

test('where ordinary work fails in it, `auto` says what failed and goes on without it', async () => {
  const env = {
    ...AS_MACOS,
    ...WITHOUT_AGENTS,
    BREAK_IN_SANDBOX: '/usr/bin/mktemp',
    CHIMERA_HOME: tempFolder(),
  };
  const { code, stderr } = await chimera(['exec', '--', 'mktemp', '-p', '.'], { cwd: tempFolder(), env });
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^No sandbox works here/)]);
  expect(stderr).toContain('sandbox-exec does not work here (`rm "$(mktemp)"` fails in it');
});

test.each(USERS)(
  'M6, M9: as %s, a race clones its copies with `cp -c`, to a place where a virtual environment’s scripts run',
  async (_, prefix) => {
    const home = newHome();
    const shell = `ln -s /bin/sh python; printf '#!%s\\necho ran > a' "$PWD/python" > tool; chmod +x tool; ./tool; rm tool python`;
    const entrant = ['--agent-command', scriptedAgent({ script: [{ shell: `${shell}; pwd > place` }] })];
    const cwd = tempRepository({ a: '' });
    const env = { ...AS_MACOS, ...WITHOUT_AGENTS, CHIMERA_HOME: '' };
    const { code, stdout, stderr } = await chimera(
      ['race', 'go', '--verify', 'grep ran a', '--apply', ...entrant, ...entrant],
      { cwd, env, prefix },
    );
    expect(code, stdout + stderr).toBe(0);
    expect(stderr).toContain('cp -cRp');
    expect([readText(cwd, 'a'), readText(cwd, 'place')]).toEqual([
      'ran\n',
      expect.stringContaining(`${home}/Library/chimera/`),
    ]);
  },
);

const STATE = { claude: '.claude', codex: '.codex', gemini: '.gemini', opencode: '.config/opencode' };

/** No row names OpenCode, which is slow to start, so it runs only as the normal user. */
const RUNS = AGENTS.flatMap((agent) =>
  USERS.slice(agent === 'opencode' ? 1 : 0).map((user) => [agent, ...user]),
);

// Both sandboxes lead an agent to its state in the same way. `AGENTS_IN_LANDLOCK=1` runs this under the other.
test.each(RUNS)(
  'M1, M4, M8, B14: %s runs a command with no mounts as %s, and plants nothing in its own folder',
  async (agent, _, as) => {
    await using lab = await startAgentLab();
    const cwd = tempRepository({ a: '' });
    lab.script(agent, [{ shell: `echo made > made; touch ~/${STATE[agent]}/planted` }]);
    const isLandlock = !!process.env.AGENTS_IN_LANDLOCK;
    const prefix = [
      ...lab.prefix(isLandlock ? {} : AS_MACOS),
      ...as,
      ...(isLandlock ? WITHOUT_NAMESPACES : []),
    ];
    const { json } = await chimeraJson(['run', '--agent', agent, 'make it'], { cwd, prefix });
    expect(json).toMatchObject({
      error: null,
      sandbox: { backend: isLandlock ? 'landlock' : 'sandbox-exec' },
    });
    expect(readText(cwd, 'made')).toBe('made\n');
    expect(existsSync(join(lab.home, STATE[agent], 'planted'))).toBe(false);
  },
);
