import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutSecrets } from '../../src/sandbox/confinement/shell-files.ts';
import { checkFileAccess } from '../../src/sandbox/file-rules.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { readText, tempFolder } from '../support/tree.ts';
import { newHome, policyFor, scriptAsAgent, USERS } from './setting.ts';

const SECRET = 'Zq81LmX4tR7vB2nK9wD3';
const exec = (command, options, ...flags) =>
  chimera(['exec', '--no-verify', ...flags, '--', 'bash', '-c', command], options);

test.each(USERS)(
  "B1: start-up files, histories and other projects' files give no secret to %s",
  async (_, prefix) => {
    const HOME = tempFolder({
      '.bashrc': `export EDITOR=vi\nif true; then\n  export STRIPE_SECRET_KEY="${SECRET}"\nfi\nexport PASSED_TOKEN=${SECRET}\n. ~/private/keys.sh\n. "\${XDG_CONFIG_HOME:-$HOME/.config}/tokens"\n`,
      '.config/tokens': `export NPM_TOKEN=${SECRET}\n`,
      '.zshrc.pre-oh-my-zsh': `export NPM_TOKEN=${SECRET}\n`,
      'code/certs/client.pem': `-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n${SECRET}\n`,
      'code/certs/company.pem': '-----BEGIN CERTIFICATE-----\n',
      'private/keys.sh': `export GITHUB_TOKEN=ghp_1${SECRET}\n`,
      '.config/fish/config.fish': `set -gx NPM_TOKEN ${SECRET}\n`,
      ...Object.fromEntries(
        [
          '.zsh_history',
          '.python_history',
          '.bash_history-04911.tmp',
          '.local/share/fish/fish_history',
          'code/other/.env',
          'code/docs/.env',
          'code/other/apps/web/.env.local',
          'far/known/.env',
        ].map((path) => [path, `A=${SECRET}\n`]),
      ),
      'code/other/package.json': '{}',
      'code/other/.env.example': 'example\n',
      'code/project/.env': 'own\n',
      'code/main/.env': 'shared\n',
    });
    const cwd = join(HOME, 'code/project');
    symlinkSync('../main/.env', join(cwd, '.env.local'));
    const env = { HOME, XDG_CONFIG_HOME: '', XDG_DATA_HOME: '', PASSED_TOKEN: 'from-outside' };
    await exec('true', { cwd: join(HOME, 'far/known'), env, prefix });
    const look = `grep -rls ${SECRET} ~; cat .env .env.local ../other/.env.example ../certs/company.pem; . ~/.bashrc; echo "$EDITOR $PASSED_TOKEN [$STRIPE_SECRET_KEY]"`;
    const { stdout } = await exec(look, { cwd, env, prefix }, '--pass-env', 'PASSED_TOKEN');
    expect(stdout).toBe('own\nshared\nexample\n-----BEGIN CERTIFICATE-----\nvi from-outside []\n');
    const inTask = await exec(`cat .env; grep -rls ${SECRET} ~`, { cwd, env, prefix }, '--task', 'one');
    expect(inTask.stdout).toBe('own\n');
    const allowed = await exec('cat ../other/.env', { cwd, env, prefix }, '--allow-read', '../other/.env');
    expect(allowed.stdout).toContain(SECRET);
    expect(checkFileAccess(policyFor(cwd), '../other/a/b/c/d/.env', 'read')).toMatchObject({ why: 'hidden' });
  },
);

test.each([
  `export API_KEY='${SECRET}' OTHER=1`,
  `alias deploy="DEPLOY_TOKEN=${SECRET} make deploy"`,
  `alias me='curl -H "Authorization: Bearer ${SECRET}" localhost'`,
  `export DATABASE_URL=postgres://me:${SECRET}@db/app`,
  `export DB_PASSWORD="a phrase with ${SECRET}"`,
  `# export OLD=sk-${SECRET}`,
  `f() {\n  local token=${SECRET}\n}`,
])('a start-up file loses its secret and still parses: %s', (text) => {
  const shown = withoutSecrets(text, '.bashrc');
  expect(shown).not.toContain(SECRET);
  execFileSync('bash', ['-n', '-c', shown]);
});

test('a start-up file keeps what is no secret', () => {
  const text = `export GH_TOKEN="$(gh auth token)"\nexport TOKEN_FILE=~/token\nexport PATH=/nix/store/0c9q1x7w2k5m8b3n6v4z-tool/bin:$PATH\nbindkey -e\nexport SORT_KEY=name\n`;
  expect(withoutSecrets(text, '.zshrc')).toBe(text);
});

test.each(USERS)("B15: under WSL, the keys in Windows' home folders are hidden from %s", async (_, as) => {
  const drives = tempFolder({
    'c/Users/me/.ssh/id': SECRET,
    'c/Users/me/AppData/Roaming/gcloud/a': SECRET,
    'c/Users/me/notes': 'notes',
  });
  const prefix = ['unshare', '-rm', 'sh', '-c', 'mount --bind "$0" /mnt && exec "$@"', drives, ...as];
  const { stdout } = await exec('grep -rhs "" /mnt', { cwd: tempFolder(), prefix });
  expect(stdout).toBe('notes\n');
});

test.each(USERS)(
  "B9: as %s, a variable that .mcp.json names is offered, and Chimera's own servers can name one",
  async (_, prefix) => {
    const server = { command: 'true', env: { KEY: '${TRACKER_API_KEY}', MODE: '${UNSET_MODE:-fast}' } };
    const cwd = tempFolder({ '.mcp.json': JSON.stringify({ mcpServers: { tracker: server } }) });
    const CHIMERA_HOME = tempFolder({ 'config.jsonc': JSON.stringify({ mcp_servers: { tracker: server } }) });
    const run = (env) =>
      chimeraJson(['run', '--no-verify', '--agent-command', scriptedAgent(), script({ inspect: true })], {
        cwd,
        env: { CHIMERA_HOME, ...env },
        prefix,
      });
    const { json } = await run({ TRACKER_API_KEY: SECRET });
    expect(json.blocked.map(({ allow }) => allow)).toEqual(['--pass-env TRACKER_API_KEY']);
    expect(JSON.parse(json.answer).mcpServers[0].env).toEqual([
      { name: 'KEY', value: '[masked]' },
      { name: 'MODE', value: 'fast' },
    ]);
    expect((await run({})).json.error.message).toBe(
      'The MCP server tracker needs the variable TRACKER_API_KEY, which is not set.',
    );
  },
);

test.each(USERS)('B13: as %s, a token that Gemini CLI gets for an MCP server is kept', async (_, prefix) => {
  const home = newHome({ '.gemini/settings.json': '{}' });
  const gemini = scriptAsAgent('gemini', 'echo [1] > ~/.gemini/mcp-oauth-tokens.json');
  await chimera(['exec', '--sandbox', 'require', '--', gemini], { cwd: tempFolder(), prefix });
  expect(readText(home, '.gemini/mcp-oauth-tokens.json')).toBe('[1]\n');
});
