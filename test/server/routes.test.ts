import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Doctor } from '../../src/contract/doctor.ts';
import { SessionDetail } from '../../src/contract/session.ts';
import { chimera } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { tempFolder, tempRepository, writeFiles } from '../support/tree.ts';

let server, client, home;
beforeAll(async () => {
  home = tempFolder();
  server = await startServer(home, {
    shared: true,
    env: { TMPDIR: tempFolder(), DEPLOY_TOKEN: 'a-secret-value' },
  });
  client = server.client;
});
afterAll(() => server.stop());

const agent = { provider: 'custom', provider_command: scriptedAgent() };

test('conversations are listed, searched, renamed and deleted, and activity tells of it', async () => {
  const workspace = tempFolder();
  const stop = new AbortController();
  const heard = [];
  const listening = (async () => {
    for await (const { event, data } of client.activity({ signal: stop.signal }))
      heard.push(`${event} ${data.title ?? data.id}`);
  })();
  await expect.poll(() => heard).toHaveLength(1);

  const { session_id } = await client.runTurn({ ...agent, workspace, message: 'tidy 100% of it' });
  expect(SessionDetail.parse(await client.session(session_id)).turns).toHaveLength(1);
  expect((await client.features('custom', agent.provider_command)).modes).not.toEqual([]);
  expect(await client.features('gemini')).toBeNull();
  expect(await client.sessions({ search: '100% of' })).toMatchObject([{ id: session_id }]);
  expect(await client.sessions({ workspace: home })).toEqual([]);
  expect((await client.workspaces()).map(({ path }) => path)).toEqual([home, workspace]);

  await client.renameSession(session_id, 'Tidying');
  await expect.poll(() => heard).toContain('session Tidying');
  await chimera(['exec', '-C', workspace, '--', 'true']);
  await expect.poll(() => heard).toContain('session true');

  rmSync(workspace, { recursive: true });
  expect(await client.sessions({ workspace })).toHaveLength(2);
  await client.deleteSession(session_id);
  await expect.poll(() => heard).toContain(`session_deleted ${session_id}`);
  await expect(client.session(session_id)).rejects.toMatchObject({ status: 404 });
  stop.abort();
  await listening;
});

test('folders can be browsed and opened', async () => {
  const root = tempFolder({ 'b/.git/HEAD': '', 'a/x': '', '.hidden/x': '', file: '' });
  symlinkSync('a', join(root, 'link'));
  symlinkSync('file', join(root, 'other-link'));
  expect((await client.folders(root)).folders).toMatchObject([
    { name: 'a', repository: false },
    { name: 'b', repository: true },
    { name: 'link' },
  ]);
  expect((await client.folders()).path).toBe(process.env.HOME);
  expect(await client.openWorkspace(join(root, 'link'))).toEqual({ path: join(root, 'a'), name: 'a' });
  await expect(client.openWorkspace(join(root, 'file'))).rejects.toMatchObject({ code: 'bad_workspace' });
});

test('file search is loose, and leaves out ignored and secret files', async () => {
  const names = ['src/user-profile.ts', 'src/deep/other.ts', '.github/ci.yml', 'out/user-profile.js', '.env'];
  const workspace = tempRepository({
    '.gitignore': 'out\n',
    ...Object.fromEntries(names.map((name) => [name, ''])),
  });
  expect(await client.files({ workspace, search: 'usrprof' })).toEqual(['src/user-profile.ts']);
  expect(await client.files({ workspace, search: '' })).toEqual([
    '.gitignore',
    '.github/ci.yml',
    'src/user-profile.ts',
    'src/deep/other.ts',
  ]);
});

test('S3: trust is given only to the content that was read', async () => {
  const workspace = tempFolder({ '.chimera.jsonc': '{ "sandbox": "off" }' });
  const seen = await client.trustStatus(workspace);
  expect(seen).toMatchObject({ trusted: false, waiting: ['sandbox'], content: '{ "sandbox": "off" }' });
  writeFiles(workspace, { '.chimera.jsonc': '{ "verify": "make" }' });
  await expect(client.trust({ workspace, digest: seen.digest })).rejects.toMatchObject({ status: 409 });
  const { digest } = await client.trustStatus(workspace);
  expect(await client.trust({ workspace, digest })).toMatchObject({ trusted: true, waiting: [] });
});

test('S8: the allow line of a blocked check can be remembered, and nothing else can', async () => {
  const workspace = tempFolder({ 'check.sh': ': "${DEPLOY_TOKEN:?is not set}"' });
  const run = (content) =>
    client.runTurn({
      ...agent,
      workspace,
      verify: 'sh check.sh',
      message: `script: ${JSON.stringify([{ edit: 'a', content }])}`,
    });
  const { blocked, verdict } = await run('1');
  expect(verdict.state).toBe('abstained');
  await client.remember({ workspace, allow: blocked[0].allow });
  expect((await run('2')).verdict.state).toBe('passed');
  for (const allow of ['--sandbox off', '--pass-env', '--allow-write ""', 'a "b'])
    await expect(client.remember({ workspace, allow })).rejects.toMatchObject({ code: 'bad_allow_line' });
});

test('memory facts', async () => {
  const { id } = await client.addFact({ text: 'Uses tabs' });
  await client.addFact({ text: 'Writes in Italian', workspace: null });
  await client.editFact(id, 'Uses spaces');
  expect(await client.facts()).toMatchObject([{ workspace: null }, { text: 'Uses spaces', workspace: home }]);
  await client.forgetFact(id);
  await expect(client.forgetFact(id)).rejects.toMatchObject({ status: 404 });
  expect((await server.request('DELETE', '/api/code/memory/abc')).status).toBe(404);
});

test('the demo, checks run again, and doctor', async () => {
  const { turn_id, verdict } = await client.runTurn(await client.demo());
  expect(verdict.state).toBe('passed');
  expect((await client.verify(turn_id)).verdict.state).toBe('passed');
  expect(Doctor.parse(await client.doctor()).external_agents).toHaveLength(4);
});

test('the OpenAPI document is whole', async () => {
  const text = await (await server.request('GET', '/api/openapi.json')).text();
  const { components } = JSON.parse(text);
  const references = [...text.matchAll(/"#\/components\/schemas\/(\w+)"/g)].map(([, name]) => name);
  expect(references).toEqual(expect.arrayContaining(['Receipt', 'TurnRequest', 'TurnEvent', 'UndoResult']));
  expect(references.filter((name) => !components.schemas[name])).toEqual([]);
  expect(components.schemas.TurnRequest.required).toEqual(['message']);
});
