import { existsSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { enablingAdvice } from '../../src/sandbox/confinement/backends/enable-bubblewrap.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { git, readText, removeTree, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { attempts, listenOn, policyFor, shell, USERS, WITHOUT_NAMESPACES, withVariables } from './setting.ts';

const USERS_WITHOUT_NAMESPACES = USERS.map(([name, prefix]) => [name, [...prefix, ...WITHOUT_NAMESPACES]]);

/** Outside /tmp, which Landlock leaves writable. */
function folderInVarTmp(files) {
  const folder = mkdtempSync('/var/tmp/chimera-test-');
  onTestFinished(() => removeTree(folder));
  writeFiles(folder, files);
  return folder;
}

test.each(USERS_WITHOUT_NAMESPACES)(
  'B14: without user namespaces, as %s, Landlock keeps writes in and secrets out',
  async (_, prefix) => {
    const home = folderInVarTmp({
      '.ssh/key': 'secret',
      notes: 'mine',
      '.gitconfig': '[user]\nname = Kept\n[github]\ntoken = secret\n',
      'project/.mcp.json': '{}',
    });
    const runtime = folderInVarTmp({ 'tool/a': '' });
    const connect = async (name) =>
      (await listenOn(join(runtime, name))).replace(runtime, '$XDG_RUNTIME_DIR');
    const cwd = join(home, 'project');
    git(cwd, 'init', '-q');
    const open = {
      workspace: 'mkdir a b; echo x > a/f; mv a/f b/f',
      fromTemp: 'f=$(mktemp); echo x > $f; mv $f moved',
      tmp: 'rm $(mktemp -p /tmp)',
      read: 'cat ~/notes',
      npm: 'touch $npm_config_cache/_cacache/a',
      cleaned: 'git config --global user.name',
      socketIsMissing: `${await listenOn(join(tempFolder(), 'agent'))} 2>&1 | grep ENOENT`,
      runtime: 'mkdir $XDG_RUNTIME_DIR/pnpm-locks',
      allowedSocket: await connect('tool/allowed'),
      signals: 'sh -c "kill -PIPE \\$$"; test $? = 141',
    };
    const closed = {
      home: 'echo x > ~/new',
      varTmp: 'mktemp -p /var/tmp',
      mode: 'chmod 777 ~/notes',
      key: 'cat ~/.ssh/key',
      token: 'cat ~/.gitconfig || git config github.token',
      state: 'cat $CHIMERA_HOME/chimera.db',
      npx: 'mkdir -p ~/.npm/_npx/a',
      hook: 'echo x > .git/hooks/pre-commit',
      settings: 'echo x > .mcp.json || ln .mcp.json linked || rm .mcp.json',
      realRuntime: `mkdir ${runtime}/a`,
      otherSocket: await connect('tool/other'),
      realSocket: await listenOn(join(runtime, 'bus')),
      moveGit: 'mv .git other',
    };
    const env = {
      HOME: home,
      CHIMERA_HOME: join(home, 'state'),
      XDG_RUNTIME_DIR: runtime,
      XDG_CACHE_HOME: '',
      XDG_CONFIG_HOME: '',
      GIT_CONFIG_GLOBAL: undefined,
    };
    const options = { cwd, prefix, env };
    const { json, stderr } = await chimeraJson(
      [
        'exec',
        '--allow-socket',
        `${runtime}/tool/allowed`,
        '--',
        'sh',
        '-c',
        attempts({ ...open, ...closed }),
      ],
      options,
    );
    expect(stderr.match(/^\w+$/gm)).toEqual(Object.keys(open));
    expect(json).toMatchObject({ sandbox: { active: true, backend: 'landlock' }, attribution: 'observed' });
    expect(json.changes.map(({ path, by }) => `${path} ${by}`)).toEqual(['b/f executor', 'moved executor']);

    const required = await chimera(['exec', '--sandbox', 'require', '--', 'true'], options);
    expect([required.code, required.stderr]).toEqual([
      2,
      expect.stringContaining('bubblewrap does not work here'),
    ]);
  },
);

test('B14: Landlock holds without the write log, closes the network, and runs no NODE_OPTIONS outside', async () => {
  const outside = folderInVarTmp({});
  const workspace = tempFolder({
    'early.cjs': `try { require('fs').writeFileSync('${outside}/early', '') } catch {}`,
  });
  const bin = tempFolder({ bwrap: '' });
  withVariables({ PATH: `${bin}:${process.env.PATH}`, NODE_OPTIONS: `--require ${workspace}/early.cjs` });
  const commands = {
    options: 'echo $NODE_OPTIONS | grep early',
    inside: 'touch a',
    outside: `touch ${outside}/a`,
    network: `node -e 'net.createServer().listen(0, "127.0.0.1", process.exit)'`,
    socket: await listenOn(join(workspace, 'own.sock')),
  };
  const { stdout, facts } = await shell(
    attempts(commands),
    policyFor(workspace, { sandbox: 'auto', network: false }),
  );
  expect([facts.sandbox.backend, stdout]).toEqual(['landlock', 'options\ninside\nsocket\n']);
  expect(existsSync(join(outside, 'early'))).toBe(false);
});

test.each(USERS_WITHOUT_NAMESPACES)(
  'B14: as %s, a race attempt cannot write to the real workspace',
  async (_, prefix) => {
    const cwd = tempRepository({ a: 'old' });
    const entrant = [
      '--agent-command',
      scriptedAgent({ script: [{ shell: `echo new > ${cwd}/a; echo new > a` }] }),
    ];
    const args = ['race', 'go', '--verify', 'grep new a', ...entrant, ...entrant];
    const { json } = await chimeraJson(args, { cwd, prefix });
    expect(JSON.stringify(json)).toContain('"passed"');
    expect(readText(cwd, 'a')).toBe('old');
  },
);

test.each([
  [{ 'usr/bin/dnf': '' }, undefined, /dnf install -y bubblewrap`/],
  [
    { 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' },
    '/opt/bwrap',
    /"\/opt\/bwrap" flags=\(unconfined\) { userns, }.*apparmor_parser -r/,
  ],
  [
    { 'proc/sys/user/max_user_namespaces': '0\n' },
    '/opt/bwrap',
    /user.max_user_namespaces=15000.*sysctl --system/,
  ],
  [{ '.dockerenv': '' }, '/opt/bwrap', /--security-opt seccomp=unconfined/],
])('B14: doctor has the commands for %j', (files, program, commands) => {
  expect(enablingAdvice(program, `${tempFolder(files)}/`)).toMatch(commands);
});
