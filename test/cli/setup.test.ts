import { chmodSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { signIn } from '../../src/client/index.ts';
import { Doctor, GcResult } from '../../src/contract/doctor.ts';
import { chimera, chimeraJson, startChimera } from '../support/cli.ts';
import { SERVER_TOKEN, startServer } from '../support/server.ts';
import { readText, tempFolder } from '../support/tree.ts';

test('demo needs no agent: a real verdict and undo, then how to get one', async () => {
  const { code, json, stderr } = await chimeraJson(['demo'], { env: { TMPDIR: tempFolder() } });
  expect(code).toBe(0);
  expect(json).toMatchObject({ verdict: { state: 'passed' }, undone: true, undo: { ok: true } });
  expect(stderr).toMatch(/scripted[^]*Receipt[^]*Undone[^]*in a project of your own:\n  chimera /);
});

test('demo and doctor know an agent that is installed without its ACP adapter', async () => {
  const programs = tempFolder({ claude: '#!/bin/sh\n' });
  chmodSync(join(programs, 'claude'), 0o755);
  const env = { TMPDIR: tempFolder(), PATH: `${programs}:${process.env.PATH}` };
  expect((await chimera(['demo'], { env })).stdout).toMatch(/Use a real agent.*\n  chimera claude\n/);
  expect((await chimera(['doctor'], { env })).stdout).toMatch(/✗ claude.*\n *`chimera claude` works without/);
});

test('doctor and gc', async () => {
  const doctor = Doctor.parse((await chimeraJson(['doctor'])).json);
  const { stdout } = await chimera(['doctor']);
  for (const { key, install_hint } of doctor.external_agents) expect(stdout).toContain(install_hint ?? key);
  expect(GcResult.parse((await chimeraJson(['gc'])).json).expired_turns).toEqual([]);
});

test('S3: trust lets the config take effect, until it is revoked', async () => {
  const cwd = tempFolder({ '.chimera.jsonc': '{ "verify": "true" }' });
  const verdict = async () =>
    (await chimeraJson(['exec', '--', 'mktemp', '-p', '.'], { cwd })).json.verdict.state;
  expect((await chimera(['exec', '--', 'true'], { cwd })).stderr).toContain('chimera trust');
  expect((await chimeraJson(['trust'], { cwd })).json.trusted).toBe(true);
  expect(await verdict()).toBe('passed');
  await chimera(['trust', '--revoke'], { cwd });
  expect(await verdict()).toBe('none');
});

test('--remember keeps an allowance for this workspace alone', async () => {
  const [cwd, other] = [tempFolder(), tempFolder()];
  const env = { DEPLOY_TOKEN: 'a-secret-value', CHIMERA_HOME: tempFolder() };
  const forwarded = async (folder, ...flags) =>
    (await chimeraJson(['exec', '-C', folder, ...flags, '--', 'true'], { env })).json.env_forwarded;
  await forwarded(cwd, '--pass-env', 'DEPLOY_TOKEN', '--remember');
  expect(await forwarded(cwd)).toEqual(['DEPLOY_TOKEN']);
  expect(await forwarded(other)).toEqual([]);
  const path = (await chimera(['config', 'path'], { env })).stdout.trim();
  expect(JSON.parse(readText(path, ''))).toEqual({ workspaces: { [cwd]: { pass_env: ['DEPLOY_TOKEN'] } } });
});

test("hosts that are allowed at once, also in a task's folder, are all remembered for the workspace", async () => {
  const cwd = tempFolder();
  const env = { CHIMERA_HOME: tempFolder() };
  await chimera(['exec', '--task', 'one', '--', 'true'], { cwd, env });
  const { path } = (await chimeraJson(['task', 'path', 'one'], { cwd, env })).json;
  await Promise.all([
    chimera(['allow', 'a.test'], { cwd, env }),
    chimera(['allow', 'b.test'], { cwd: path, env }),
    chimera(['exec', '--allow-host', 'c.test', '--remember', '--', 'true'], { cwd: path, env }),
  ]);
  const { workspaces } = JSON.parse(readText(env.CHIMERA_HOME, 'config.jsonc'));
  expect(Object.keys(workspaces)).toEqual([cwd]);
  expect(workspaces[cwd].allow_host.sort()).toEqual(['a.test', 'b.test', 'c.test']);
});

test("config schema gives the user's settings, or the project's", async () => {
  expect((await chimeraJson(['config', 'schema'])).json.properties).toHaveProperty('store');
  expect((await chimeraJson(['config', 'schema', '--project'])).json.properties).not.toHaveProperty('store');
});

test('memory adds, lists, edits and forgets, by scope', async () => {
  const cwd = tempFolder();
  const memory = async (...args) => (await chimeraJson(['memory', ...args], { cwd })).json;
  const own = await memory('add', 'Uses tabs');
  await memory('add', '--user', 'Writes in Italian');
  await memory('edit', String(own.id), 'Uses spaces');
  expect((await chimera(['memory'], { cwd })).stdout).toMatch(
    /user +Writes in Italian +\(always sent\)\n.*workspace +Uses spaces/,
  );
  expect(await memory('list', '-C', tempFolder())).toMatchObject([{ text: 'Writes in Italian' }]);
  await memory('forget', String(own.id));
  expect((await memory('forget', String(own.id))).error.code).toBe('fact_not_found');
});

describe('app', () => {
  /** Stand-ins for the browsers, which note their arguments. */
  function browsers(chromiumExit = 0) {
    const noting = (exit) =>
      `#!/bin/sh\nprintf '%s\\n' "$@" > "$0.tmp"; mv "$0.tmp" "$0.args"; exit ${exit}\n`;
    const bin = tempFolder({ chromium: noting(chromiumExit), 'xdg-open': noting(0) });
    for (const name of ['chromium', 'xdg-open']) chmodSync(join(bin, name), 0o755);
    const env = { PATH: `${bin}:${process.env.PATH}`, CHIMERA_SERVER_TOKEN: SERVER_TOKEN };
    const argsOf = async (name) => {
      await expect.poll(() => existsSync(join(bin, `${name}.args`))).toBe(true);
      return readText(bin, `${name}.args`);
    };
    return { env, argsOf };
  }
  const redeem = (text) => signIn(...text.match(/(http:.*)\/#sign-in=(.*)/).slice(1));

  test.for([
    ['a window of its own', 0, 'chromium', '--app=http'],
    ['the default browser when that fails', 1, 'xdg-open', 'http'],
  ])('bare chimera opens %s, with a link that signs in', async ([, exit, opener, start]) => {
    const { env, argsOf } = browsers(exit);
    const cwd = tempFolder();
    const { child, finished } = startChimera(['--port', '0'], { cwd, env });
    onTestFinished(() => void child.kill());
    const args = await argsOf(opener);
    expect(args.slice(0, start.length)).toBe(start);
    expect(args).not.toContain(SERVER_TOKEN);
    expect(await redeem(args)).toEqual({ token: SERVER_TOKEN, workspace: cwd });
    child.kill('SIGINT');
    expect((await finished).code).toBe(0);
  });

  test('a second start opens its workspace on the running server', async () => {
    const { env, argsOf } = browsers();
    const { port } = await startServer(tempFolder());
    const cwd = tempFolder();
    expect((await chimeraJson(['app', '--port', String(port)], { cwd, env })).code).toBe(0);
    expect((await redeem(await argsOf('chromium'))).workspace).toBe(cwd);
  });

  test('another program on the port gets no token, and the user gets the fix', async () => {
    const heard = [];
    const stranger = createServer((request, response) => {
      heard.push(request.url, ...request.rawHeaders);
      response.end('{"ok":true}');
    });
    await new Promise((resolve) => stranger.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void stranger.close());
    const { code, json } = await chimeraJson(['app', '--port', String(stranger.address().port)], browsers());
    expect(code).toBe(2);
    expect(json.error).toMatchObject({ code: 'port_in_use', fix: expect.stringContaining('--port') });
    expect(heard.join()).toContain('/api/health');
    expect(heard.join()).not.toContain(SERVER_TOKEN);
  });
});
