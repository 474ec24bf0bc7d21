import { connect } from 'node:net';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { request as send } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createClient, signIn } from '../../src/client/index.ts';
import { isOwnConnection } from '../../src/server/peer.ts';
import { SignInLinks } from '../../src/server/sign-in.ts';
import { ErrorBody } from '../../src/contract/error.ts';
import { SERVER_TOKEN, startServer } from '../support/server.ts';
import { describeTree, readText, tempFolder } from '../support/tree.ts';

let server, workspace;
beforeAll(async () => {
  workspace = tempFolder({ 'a.txt': 'a' });
  server = await startServer(workspace, { shared: true });
});
afterAll(() => server.stop());

/** fetch would correct the Host header and the path. */
const raw = (path, headers, { method = 'GET', body } = {}) =>
  new Promise((resolve, reject) => {
    const all = { authorization: `Bearer ${SERVER_TOKEN}`, ...headers };
    send(
      { host: '127.0.0.1', port: server.port, path, method, headers: all, agent: false },
      async (response) => resolve({ status: response.statusCode, code: (await json(response)).error?.code }),
    )
      .on('error', reject)
      .end(body);
  });

test('S1: every documented route under /api needs the token, but for health', async () => {
  const { paths } = await (await server.request('GET', '/api/openapi.json')).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path]),
  );
  expect(routes.length).toBeGreaterThan(30);
  for (const [method, path] of [...routes, ['GET', '/api/unknown'], ['GET', '/%61pi/doctor']]) {
    if (path === '/api/health' || path === '/sign-in') continue;
    for (const authorization of ['', 'Bearer', `Bearer ${SERVER_TOKEN}x`, SERVER_TOKEN]) {
      const response = await server.request(method, path.replaceAll(/\{\w+\}/g, '1'), undefined, {
        authorization,
      });
      expect(response.status, `${method} ${path}`).toBe(401);
      ErrorBody.parse(await response.json());
    }
  }
  expect(await (await fetch(`${server.url}/api/health`)).json()).toEqual({ ok: true });
});

test('S1: another host name or origin is refused, even with the token', async () => {
  for (const path of ['/api/info', '/api/health', '/']) {
    for (const host of [
      'rebound.example',
      `localhost.rebound.example:${server.port}`,
      '127.0.0.1.rebound.example',
    ])
      expect(await raw(path, { host })).toEqual({ status: 403, code: 'bad_host' });
    for (const origin of ['https://other.example', 'null', `http://127.0.0.1:${server.port + 1}`])
      expect(await raw(path, { origin })).toEqual({ status: 403, code: 'bad_origin' });
  }
  expect((await raw('/api/info', { origin: server.url })).status).toBe(200);
  expect((await raw('/api/info', { host: 'localhost:9000', origin: 'http://localhost:9000' })).status).toBe(
    200,
  );
  expect(await raw('/api/info', { host: 'not a host' })).toEqual({ status: 400, code: 'bad_request' });
});

test('the sign-in link holds no token, works once and sets no cookie', async () => {
  const { hash, search } = new URL(server.appUrl);
  const code = hash.replace('#sign-in=', '');
  expect(search + hash).not.toContain(SERVER_TOKEN);
  expect(
    (await server.request('GET', '/api/info', undefined, { authorization: `Bearer ${code}` })).status,
  ).toBe(401);
  const response = await fetch(`${server.url}/sign-in`, { method: 'POST', body: JSON.stringify({ code }) });
  expect(await response.json()).toEqual({ token: SERVER_TOKEN, workspace });
  expect(response.headers.getSetCookie()).toEqual([]);
  await expect(signIn(server.url, code)).rejects.toMatchObject({ status: 401, code: 'link_used' });
});

test.for([
  ['{"message": ', 400, 'bad_json', 'not JSON'],
  ['[]', 400, 'bad_request', 'the body'],
  [{}, 400, 'bad_request', '"message"'],
  [{ message: 'x', provider: 'clod' }, 400, 'bad_request', '"provider"'],
  [{ message: 'x', sandbx: 'require' }, 400, 'bad_request', 'sandbx'],
  [{ message: 'x', workspace: 'a.txt' }, 400, 'bad_workspace', 'not a folder'],
  [{ message: 'x', workspace: 'a\0b' }, 400, 'bad_workspace', 'cannot be opened'],
  [{ message: 'x', provider: 'custom' }, 400, 'missing_command', 'command'],
  [{ message: 'x', session_id: 'none' }, 404, expect.any(String), 'none'],
])('the turn %j is refused with the cause and a fix', async ([body, status, code, words]) => {
  const before = describeTree(workspace);
  const response = await server.request('POST', '/api/code/turn', body);
  expect(ErrorBody.parse(await response.json()).error).toMatchObject({
    code,
    message: expect.stringContaining(words),
  });
  expect(response.status).toBe(status);
  expect(describeTree(workspace)).toEqual(before);
});

test('a body is JSON whatever its type says, with or without a BOM', async () => {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const body = '\ufeff{"message": "x", "provider_command": "sh"}\r\n';
  expect(await (await server.request('POST', '/api/code/posture', body, headers)).json()).toHaveProperty(
    'line',
  );
});

test('a body past the limit is refused before it is read', async () => {
  const tooLarge = { status: 413, code: 'body_too_large' };
  expect(await raw('/api/code/turn', { 'content-length': 2 ** 30 }, { method: 'POST' })).toEqual(tooLarge);
  const chunked = { 'transfer-encoding': 'chunked' };
  expect(await raw('/sign-in', chunked, { method: 'POST', body: 'x'.repeat(2000) })).toEqual(tooLarge);
});

test.for([
  ['values', `{"pass_env":[${'0,'.repeat(10_000_000)}0]}`],
  ['nesting', '['.repeat(20_000_000)],
])('a body past the limit on %s is refused before it is parsed', async ([words, body]) => {
  const response = await server.request('POST', '/api/code/turn', body);
  expect([response.status, (await response.json()).error.message]).toEqual([
    413,
    expect.stringContaining(words),
  ]);
});

test('the screen comes compressed under a strict policy, and no other file does', async () => {
  const page = await fetch(server.url);
  expect(page.headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self' 'wasm-unsafe-eval';.*frame-ancestors 'none'/,
  );
  const script = await fetch(new URL((await page.text()).match(/src="(.*?\.js)"/)[1], server.url));
  expect(Object.fromEntries(script.headers)).toMatchObject({
    'content-type': expect.stringContaining('javascript'),
    'content-encoding': 'gzip',
    'cache-control': expect.stringContaining('immutable'),
  });
  await script.arrayBuffer();
  for (const path of [
    '/../main.cjs',
    '/%2e%2e/main.cjs',
    '/assets/..%2f..%2fmain.cjs',
    '/assets/..\\..\\main.cjs',
    '/a%00',
  ])
    expect((await raw(path, {})).code).toMatch(/^(no_route|bad_request)$/);
});

test('without CHIMERA_SERVER_TOKEN, one is generated, kept for its owner alone, and printed nowhere', async () => {
  const env = { CHIMERA_SERVER_TOKEN: '', CHIMERA_HOME: tempFolder() };
  const servers = await Promise.all([startServer(workspace, { env }), startServer(workspace, { env })]);
  const token = readText(env.CHIMERA_HOME, 'server-token').trim();
  expect(statSync(join(env.CHIMERA_HOME, 'server-token')).mode & 0o777).toBe(0o600);
  for (const { url, output } of servers) {
    expect(await createClient({ url, token }).info()).toMatchObject({ workspace });
    expect(output.stdout + output.stderr).not.toContain(token);
  }
});

test("a link for the user's own window works for that user's processes alone", async () => {
  const code = (await server.client.signInLink(undefined, true)).app_url.split('#sign-in=')[1];
  expect((await signIn(server.url, code)).token).toBe(SERVER_TOKEN);

  const socket = connect(server.port, '127.0.0.1');
  await once(socket, 'connect');
  const asAccepted = { localPort: server.port, remotePort: socket.localPort };
  expect([isOwnConnection(asAccepted), isOwnConnection(asAccepted, process.getuid() + 1)]).toEqual([
    true,
    false,
  ]);
  socket.destroy();

  const links = new SignInLinks();
  const stolen = links.create('/project', true).split('=')[1];
  expect(() => links.redeem(stolen, { localPort: server.port, remotePort: 1 })).toThrow('sign-in link');
});

test('the posture of an agent that cannot start still gives the facts, with the problem', async () => {
  expect(await server.client.posture({ provider: 'native' })).toMatchObject({
    executor: 'native',
    problem: { code: 'missing_key' },
  });
  const missing = { provider_command: '/no/such/agent' };
  expect(await server.client.posture(missing)).toMatchObject({
    executor: 'acp',
    problem: { code: 'agent_not_found' },
  });
  await expect(server.client.startTurn({ ...missing, message: 'Hello' })).rejects.toMatchObject({
    code: 'agent_not_found',
  });
});
