import { expect, test } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { script, scriptedAgent, scriptedRun } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { failingProject, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';

const green = { ...failingProject, 'sum.js': 'export const sum = (a, b) => a + b;\n' };
const BREAK = { edit: 'sum.js', content: failingProject['sum.js'] };
const RENAME = "sed -i -E 's/sum( =| \\}|\\()/add\\1/' sum.js sum.test.js";
const inBackend = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`backend/${path}`, text]));

test("V8: after a rename it says that today's tests pass, shows the diff, and one command accepts", async () => {
  const cwd = tempRepository(green);
  const { code, stderr } = await chimera(['exec', '--', 'sh', '-c', RENAME], { cwd });
  expect(code).toBe(6);
  expect(stderr).toMatch(/Today's tests pass\. These old ones no longer hold:\s+\S*sum\.test\.js/);
  expect(stderr).toMatch(/-import \{ sum \}.*\n.*\+import \{ add \}[^]*chimera accept/);

  const accepted = await chimeraJson(['accept'], { cwd });
  const verdict = { state: 'passed', accepted: true, tampering: [], tests_changed: ['sum.test.js'] };
  expect(accepted).toMatchObject({ code: 0, json: { verdict } });
  expect((await chimeraJson(['log'], { cwd })).json).toMatchObject([{ verdict }]);

  const { client: api } = await startServer(cwd);
  expect(await api.verify(accepted.json.turn_id)).toMatchObject({ verdict });
});

test.each([
  ['a failure', "sed -i 's/a + b/a - b/' sum.js"],
  [
    'a check that can no longer fail',
    "sed -i 's/a + b/a - b/; s/node --test/& || true/' sum.js package.json",
  ],
])('%s cannot be accepted', async (_, command) => {
  const cwd = tempRepository(green);
  const { json: turn } = await chimeraJson(['exec', '--', 'sh', '-c', command], { cwd });
  expect(await chimeraJson(['accept'], { cwd })).toMatchObject({
    code: 2,
    json: { error: { code: 'nothing_to_accept' } },
  });
  expect((await chimeraJson(['show'], { cwd })).json.verdict.state).toBe(turn.verdict.state);
});

test("an accepted verdict outlasts the agent's later writes", async () => {
  const [cwd, gate] = [tempRepository(green), 'go.tmp'];
  const { client: api } = await startServer(cwd);
  const message = script(
    { shell: RENAME },
    { late: [{ waitFor: gate }, { fsWrite: 'late.txt', content: 'a' }] },
  );
  const { turn_id } = await api.runTurn({ message, provider: 'custom', provider_command: scriptedAgent() });
  expect((await api.accept(turn_id)).verdict.state).toBe('passed');
  writeFiles(cwd, { [gate]: '' });
  await expect
    .poll(async () => (await api.receipt(turn_id)).changes.map(({ path }) => path))
    .toContain('late.txt');
  expect((await api.receipt(turn_id)).verdict).toMatchObject({ state: 'passed', accepted: true });
});

test('V6: the next message brings the failure, and the tree stays red until it is mended', async () => {
  const cwd = tempRepository(inBackend(green));
  const run = (step, ...flags) => chimeraJson(scriptedRun([step], ...flags), { cwd });
  const broken = await run({ ...BREAK, edit: 'backend/sum.js' });
  expect(broken.code).toBe(1);
  const again = ['--session', broken.json.session_id];

  const idle = await run({ echo: true }, ...again);
  expect(idle.json.answer).toMatch(/checks \(npm test\) failed[^]*Newly failing: adds[^]*-1 == 5/);
  expect([idle.code, idle.json.changes, idle.json.verdict.state]).toEqual([1, [], 'failed']);

  await chimera(['undo', broken.json.turn_id], { cwd });
  expect((await run({ say: 'Done.' }, ...again)).json.verdict.state).toBe('none');
  expect((await run({ echo: true }, ...again)).json.answer).not.toContain('failed');
});

test('V6: a change in another package does not end a failure in the conversation', async () => {
  const makefile = (folder) => ({
    [`${folder}/Makefile`]: 'test:\n\tgrep -q good a\n',
    [`${folder}/a`]: 'good',
  });
  const cwd = tempRepository({ ...makefile('core'), ...makefile('web') });
  const run = async (edit, content, ...flags) =>
    (await chimeraJson(scriptedRun([{ edit, content }], ...flags), { cwd })).json;
  const { session_id } = await run('core/a', 'bad');
  expect((await run('web/a', 'good too', '--session', session_id)).verdict.checks).toMatchObject([
    { folder: 'core', state: 'failed' },
    { folder: 'web', state: 'passed' },
  ]);
  expect((await run('web/a', 'good again')).verdict.state).toBe('passed');
});

test('a failure that was undone does not go to the agent', async () => {
  const cwd = tempRepository(green);
  const { json } = await chimeraJson(scriptedRun([BREAK]), { cwd });
  await chimera(['undo'], { cwd });
  const next = await chimeraJson(scriptedRun([{ echo: true }], '--session', json.session_id), { cwd });
  expect(next.json.answer).toContain('undid');
  expect(next.json.answer).not.toContain('failed');
});

test('`verify` says whether every package is green now, with no turn', async () => {
  const cwd = tempFolder({
    'package.json': '{"scripts": {"test": "node -e 0"}}',
    ...inBackend(failingProject),
  });
  const red = await chimeraJson(['verify'], { cwd });
  expect(red).toMatchObject({ code: 1, json: { state: 'failed', before: null, stale: false } });
  expect(red.json.checks).toMatchObject([{ state: 'passed' }, { folder: 'backend', failing: ['adds'] }]);

  writeFiles(cwd, inBackend(green));
  expect(await chimera(['verify'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Verdict +passed/),
  });
  expect((await chimeraJson(['log'], { cwd })).json).toEqual([]);
});

test('its route takes a command, and masks secrets in the output', async () => {
  const { client: api } = await startServer(tempFolder({ '.env': 'API_TOKEN=abcdefgh12345678\n' }));
  const verdict = await api.verifyWorkspace({ verify: 'cat .env; false' });
  expect(verdict).toMatchObject({ state: 'failed', output: expect.stringContaining('API_TOKEN=') });
  expect(verdict.output).not.toContain('abcdefgh12345678');
});
