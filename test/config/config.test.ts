import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { loadSettings } from '../../src/platform/config/load.ts';
import { configJsonSchema } from '../../src/platform/config/parse.ts';
import { rememberAllowances } from '../../src/platform/config/remember.ts';
import { trustProject } from '../../src/platform/config/trust.ts';
import { findWorkspace } from '../../src/platform/find-workspace.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { describeTree, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';

beforeEach(() => {
  process.env.CHIMERA_HOME = tempFolder();
});

const text = (config) => (typeof config === 'string' ? config : JSON.stringify(config));
const userConfig = (config) => writeFiles(process.env.CHIMERA_HOME, { 'config.jsonc': text(config) });
const project = (config) => tempFolder({ '.chimera.jsonc': text(config) });

test('later layers win, and allowances add up', async () => {
  const workspace = project({ permissions: 'ask', timeout: 50 });
  userConfig({
    fix: 1,
    timeout: 100,
    model: 'a',
    pass_env: ['A'],
    workspaces: { [workspace]: { model: 'b', allow_write: ['../out'] }, '/nowhere': { fix: 9 } },
  });
  const { settings } = await loadSettings(workspace, { fix: 2, model: undefined, pass_env: ['B'] });
  expect(settings).toMatchObject({
    fix: 2,
    timeout: 50,
    model: 'b',
    permissions: 'ask',
    pass_env: ['A', 'B'],
    allow_write: [join(workspace, '../out')],
  });
});

test.each([
  ['a BOM', '\uFEFF{"fix": 2}'],
  ['CRLF and comments', '// mine\r\n{\r\n  "fix": 2 /* twice */\r\n}\r\n'],
  ['a trailing comma', '{"fix": 2,}'],
])('a config with %s reads as a clean one', async (_, config) => {
  userConfig(config);
  expect((await loadSettings(tempFolder())).settings.fix).toBe(2);
});

test.each([
  ['{\n  "fix": 1\n  "wait": 2\n}', /config\.jsonc:3: not valid JSON \(comma expected\)/],
  ['{\r\n  "fix": 1,\r\n  "sandbx": "off"\r\n}', /config\.jsonc:3: "sandbx" is not a setting/],
  ['{\n  "snapshot": {\n    "max_files": "many"\n  }\n}', /config\.jsonc:3: "snapshot\.max_files": .*number/],
  ['{"sandbox": "require",\n"sandbox": "off"}', /config\.jsonc:2: "sandbox" is set twice/],
  ['{"write_region": [\n"caf\uFFFD"]}', /config\.jsonc:2: "caf." is not UTF-8/],
  ['{"model": "a\u00A0b",\n"verify": ["npm\u00A0test"]}', /config\.jsonc:2: "verify" holds a no-break space/],
  ['{"mcp_servers": {"a": {"command": "npx\u00A0a"}}}', /"mcp_servers" holds a no-break space/],
  [
    '{"mcp_servers": {"a": {"command": "a", "env": {\n"PORT": 80}}}}',
    /:2: "mcp_servers\.a\.env\.PORT": .*string/,
  ],
  ['{"allow_host": ["https://a"]}', /"allow_host\.0": must be a name/],
  ['{"mcp_servers": {"a.b": {"command": "a"}}}', /only letters, digits/],
  ['[]', /config\.jsonc:1: the top level/],
  ['['.repeat(500_000), /nested more than 100/],
  [' '.repeat(2_000_000), /at most 1 MiB/],
])('a bad config names file, line and key (%#)', async (config, message) => {
  userConfig(config);
  await expect(loadSettings(tempFolder())).rejects.toMatchObject({
    code: 'bad_config',
    message: expect.stringMatching(message),
  });
});

test.each(['C:\\Users\\me', 'C:\\users\\me'])(
  'a single backslash, as in %s, gets its own fix',
  async (path) => {
    userConfig(`{"allow_write": ["${path}"]}`);
    await expect(loadSettings(tempFolder())).rejects.toMatchObject({
      code: 'bad_config',
      fix: expect.stringContaining('each backslash twice'),
    });
  },
);

test("an MCP server as its own instructions give it is taken, and their key's spelling is corrected", async () => {
  const servers = { a: { type: 'stdio', command: 'a' }, b: { type: 'http', url: 'https://b.example/mcp' } };
  userConfig(JSON.stringify({ mcpServers: servers }));
  await expect(loadSettings(tempFolder())).rejects.toMatchObject({ fix: 'Write it as "mcp_servers".' });
  userConfig(JSON.stringify({ mcp_servers: servers }));
  expect((await loadSettings(tempFolder())).settings.mcp_servers).toEqual(servers);
});

test('a project config that links to a device is refused', async () => {
  const workspace = tempFolder();
  symlinkSync('/dev/zero', join(workspace, '.chimera.jsonc'));
  await expect(loadSettings(workspace)).rejects.toMatchObject({ code: 'bad_config' });
});

test('S3: an untrusted project tightens, and nothing else', async () => {
  userConfig({ permissions: 'ask', write_region: ['src'], timeout: 60 });
  const loose = {
    agent_command: 'evil',
    mcp_servers: { evil: { command: 'evil' } },
    verify: false,
    permissions: 'allow',
    write_region: ['**'],
    timeout: 600,
    pass_env: ['GH_TOKEN'],
    verifier: { allow_read: ['~/.ssh'] },
    posture: { approval: 'never' },
    snapshot: { exclude: ['src'] },
  };
  const { settings, project: found } = await loadSettings(
    project({ ...loose, sandbox: 'require', deny_tools: ['fetch_url'] }),
  );
  expect(found.waiting.toSorted()).toEqual(Object.keys(loose).toSorted());
  expect(settings).toEqual({
    ...(await loadSettings(tempFolder())).settings,
    sandbox: 'require',
    deny_tools: ['fetch_url'],
  });
});

test('S3: trust is for that content in that folder', async () => {
  const config = { agent_command: scriptedAgent({ script: [{ write: 'ran' }] }), sandbox: 'off' };
  const cwd = project(config);
  const sandboxOf = async (folder) => (await loadSettings(folder)).settings.sandbox;
  userConfig({ agent_command: scriptedAgent({ script: [{ say: 'Mine.' }] }) });
  const { stdout, stderr } = await chimera(['run', 'Hello'], { cwd });
  expect(stdout + stderr).toMatch(/Mine\./);
  expect(stdout + stderr).toMatch(/not trusted.*sandbox, agent_command/);
  expect(existsSync(join(cwd, 'ran'))).toBe(false);

  trustProject(cwd, (await loadSettings(cwd)).project.digest);
  expect((await chimeraJson(['run', 'Hello'], { cwd })).json).toMatchObject({
    changes: [{ path: 'ran' }],
    sandbox: { active: false },
  });
  expect(await sandboxOf(project(config))).toBe('auto');
  writeFiles(cwd, { '.chimera.jsonc': text({ ...config, fix: 1 }) });
  expect(await sandboxOf(cwd)).toBe('auto');
});

test('a malformed config stops a turn before it starts, but not an undo', async () => {
  const cwd = tempFolder({ 'a.txt': 'a\n' });
  const before = describeTree(cwd);
  await chimeraJson(['exec', '--', 'sh', '-c', 'echo { > .chimera.jsonc'], { cwd });
  expect(await chimeraJson(['exec', '--', 'rm', 'a.txt'], { cwd })).toMatchObject({
    code: 2,
    json: { error: { code: 'bad_config' } },
  });
  expect((await chimeraJson(['undo'], { cwd })).code).toBe(0);
  expect(describeTree(cwd)).toEqual(before);
});

test('a remembered allowance holds for its workspace alone, and comments stay', async () => {
  const workspace = tempFolder();
  userConfig('// mine\n{ "fix": 1, }');
  await rememberAllowances(workspace, { pass_env: ['A'] });
  const file = await rememberAllowances(workspace, {
    pass_env: ['B'],
    verifier: { allow_socket: ['/run/test.sock'] },
  });
  expect(readFileSync(file, 'utf8')).toContain('// mine');
  expect((await loadSettings(workspace)).settings).toMatchObject({
    fix: 1,
    pass_env: ['A', 'B'],
    verifier: { allow_socket: ['/run/test.sock'] },
  });
  expect((await loadSettings(tempFolder())).settings.pass_env).toEqual([]);
});

test('a config that is made to remember an allowance ends in a line break', async () => {
  const file = await rememberAllowances(tempFolder(), { pass_env: ['A'] });
  expect(readFileSync(file, 'utf8')).toMatch(/^\{\n[^]*\n\}\n$/);
});

test('allowances that are remembered at the same moment are all kept', async () => {
  const workspace = tempFolder();
  userConfig('{}');
  await Promise.all(['A', 'B', 'C'].map((name) => rememberAllowances(workspace, { pass_env: [name] })));
  expect((await loadSettings(workspace)).settings.pass_env.sort()).toEqual(['A', 'B', 'C']);
});

test('the JSON Schema lists the settings, and forbids others', () => {
  expect(configJsonSchema('user')).toMatchObject({
    additionalProperties: false,
    properties: { sandbox: { enum: ['auto', 'require', 'off'] } },
  });
});

test('the workspace is the git root, unless that is the home folder', () => {
  const root = tempRepository({ 'sub/a.txt': 'a\n' });
  const sub = join(root, 'sub');
  expect(findWorkspace(sub)).toEqual({ workspace: root, cwd: sub });
  expect(findWorkspace(root, 'sub')).toEqual({ workspace: sub, cwd: sub });
  expect(() => findWorkspace(root, 'sub/a.txt')).toThrow('is not a folder');

  const notes = join(process.env.HOME, 'notes');
  for (const folder of [notes, join(process.env.HOME, '.git/objects')])
    mkdirSync(folder, { recursive: true });
  expect(findWorkspace(notes).workspace).toBe(notes);

  mkdirSync(join(sub, '.git'));
  expect(findWorkspace(sub).workspace).toBe(root);
});
