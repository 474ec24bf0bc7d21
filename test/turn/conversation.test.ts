import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { script, scriptedAgent, scriptedRun } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { describeTree, failingProject, tempFolder, tempRepository } from '../support/tree.ts';
import { stage } from './stage.ts';

const sum = (body) => ({ edit: 'sum.js', content: `export const sum = (a, b) => ${body};\n` });

test('--fix sends the failure back, as one turn with one undo', async () => {
  const cwd = tempRepository(failingProject);
  const before = describeTree(cwd);
  const steps = [
    sum('a * b'),
    { next: [{ echo: true }, sum('a + b'), { edit: 'NOTES.md', content: 'Fixed.\n' }] },
  ];
  const { code, json } = await chimeraJson(scriptedRun(steps, '--fix', '3'), { cwd });
  expect({ code, ...json }).toMatchObject({ code: 0, fix_rounds: 1, verdict: { state: 'passed' } });
  expect(json.changes).toMatchObject([
    { path: 'NOTES.md', kind: 'added' },
    { path: 'sum.js', added: 1, removed: 1 },
  ]);
  expect(json.answer).toMatch(/npm test[^]*6 == 5/);
  expect((await chimeraJson(['log'], { cwd })).json).toHaveLength(1);
  expect((await chimera(['undo'], { cwd })).code).toBe(0);
  expect(describeTree(cwd)).toEqual(before);
});

test('--fix stops after N rounds', async () => {
  const { code, json } = await chimeraJson(
    scriptedRun([{ edit: 'a', content: 'a' }], '--fix', '2', '--verify', 'false'),
    { cwd: tempFolder() },
  );
  expect({ code, ...json }).toMatchObject({ code: 1, fix_rounds: 2, verdict: { state: 'failed' } });
});

test('a newcomer is told what was said, changed and verified, once; the first agent only what it missed', async () => {
  const { run } = await stage({ 'a.txt': 'a\n' });
  const other = scriptedAgent({ tag: 'other' });
  const { session_id } = await run([{ edit: 'a.txt', content: 'b\n' }, { say: 'I chose the letter b.' }], {
    verify: 'test -e a.txt',
  });
  const told = async (fields) => (await run([], { session_id, message: 'Go on.', ...fields })).answer;

  expect(await told({ provider_command: other })).toMatch(
    /I chose the letter b\.[^]*a\.txt \(modified\)[^]*test -e a\.txt\): passed[^]*Go on\.$/,
  );
  expect(await told({ provider_command: other, message: 'Second remark.' })).toBe('Second remark.');
  const back = await told({});
  expect(back).toContain('Second remark.');
  expect(back.match(/^User: .*/m)[0]).toBe('User: Go on.');
});

test('the digest of a long conversation is bounded, and keeps its first and last turns', async () => {
  const { run } = await stage({});
  let session_id;
  for (let turn = 0; turn < 15; turn++)
    ({ session_id } = await run([{ say: `turn-${turn} ` }, { say: 'word ', repeat: 5000 }], { session_id }));
  const { answer } = await run([], {
    session_id,
    message: 'Go on.',
    provider_command: scriptedAgent({ tag: 'other' }),
  });
  expect(answer.length).toBeLessThan(25_000);
  expect(answer).toMatch(/turn-0 [^]*turns are left out[^]*turn-14 /);
});

test('after an undo the agent is told which files went back, once', async () => {
  const { client, run } = await stage({ 'a.txt': 'a\n' });
  const { session_id, revert_token } = await run([{ edit: 'a.txt', content: 'b\n' }]);
  await client.undo(revert_token);
  expect((await run([], { session_id, message: 'Go on.' })).answer).toMatch(/undid[^]*a\.txt/);
  expect((await run([], { session_id, message: 'Go on.' })).answer).toBe('Go on.');
});

test('U3: what a turn writes into a secret file is in no event, receipt or stored record', async () => {
  const cwd = tempRepository({ '.gitignore': '.env\n', '.env': 'DB_PASSWORD=old-9f8e7d6c5b4a\n' });
  const home = tempFolder();
  const content = 'DB_PASSWORD=new-1a2b3c4d5e6f\nPLAIN=unremarkable\n';
  const agent = scriptedAgent({
    script: [{ shell: 'cat .env' }, { edit: '.env', content }, { fsRead: '.env' }],
  });
  const { stdout } = await chimera(
    ['run', '--events', '--agent-command', agent, '--verify', 'cat .env', 'Rotate it.'],
    { cwd, env: { CHIMERA_HOME: home } },
  );
  expect(stdout).toContain('"path":".env"');
  expect(stdout).not.toMatch(/9f8e7d6c5b4a|1a2b3c4d5e6f/);
  const stored = readdirSync(home)
    .filter((name) => name.startsWith('chimera.db'))
    .map((name) => readFileSync(join(home, name), 'latin1'));
  expect(stored.join('')).toContain('Rotate it.');
  expect(stored.join('')).not.toContain('9f8e7d6c5b4a');
});

test('U3: a secret that the turn makes is masked as soon as it prints it, and wherever it was stored before', async () => {
  const home = tempFolder();
  const { client } = await startServer(tempRepository({ '.gitignore': '.env*\n' }), {
    env: { CHIMERA_HOME: home },
  });
  const provider_command = scriptedAgent();
  const steps = [
    { say: 'I will use early-7c6b' },
    { plan: ['Write it'] },
    { say: '5a4d3e2f.' },
    { shell: 'echo API_KEY=made-$((6*7))f8e7d6c5b > .env; cat .env' },
    { ask: 'echo TOKEN="asked-1a2b3c" > .env; TOKEN=x rm -r src', kind: 'execute' },
    { shell: 'echo API_KEY=early-7c6b5a4d3e2f > .env.local' },
  ];
  const live = [];
  const { turn_id } = await client.runTurn(
    { message: script(...steps), provider_command, verify: 'cat .env .env.local' },
    (event) => live.push(event),
  );
  expect(JSON.stringify(live)).toContain('API_KEY=[masked]');
  expect(JSON.stringify(live)).toContain('> .env; TOKEN=x rm -r src');
  expect(JSON.stringify(live).match(/42f8e7d6c5b|asked-1a2b3c|=early-7c6b/g)).toBeNull();
  expect((await client.verify(turn_id)).verdict.output).toContain('API_KEY=[masked]');
  const stored = readdirSync(home)
    .filter((name) => name.startsWith('chimera.db'))
    .map((name) => readFileSync(join(home, name), 'latin1'))
    .join('');
  expect(stored).toContain('I will use [masked].');
  expect(stored.match(/42f8e7d6c5b|early-7c6b5a4d3e2f/g)).toBeNull();
});

test("a password that is the project's name leaves paths as they are", async () => {
  const { run } = await stage({ '.env': 'DB_PASSWORD=bookshop\n' });
  expect(await run([{ shell: 'touch bookshop.py' }, { say: 'It is bookshop.' }])).toMatchObject({
    answer: 'It is [masked].',
    changes: [{ path: 'bookshop.py' }],
  });
});

test('a conversation stays in its workspace, and its deletion frees its turns', async () => {
  const { client, run } = await stage({});
  const { session_id, turn_id } = await run([{ say: 'A rare word: quokka. Über!' }]);
  await expect(run([], { session_id, workspace: tempFolder() })).rejects.toMatchObject({
    code: 'wrong_workspace',
  });
  expect(await client.sessions({ search: 'QUOKKA' })).toMatchObject([{ id: session_id, turn_count: 1 }]);
  expect(await client.sessions({ search: 'über' })).toHaveLength(1);
  expect(await client.sessions({ search: 'q%a' })).toEqual([]);
  await client.deleteSession(session_id);
  await expect(client.receipt(turn_id)).rejects.toMatchObject({ code: 'unknown_turn' });
});

test('the checks can be run again, and replace the verdict only for the same files', async () => {
  const { workspace, cue, client, run } = await stage({ 'a.txt': 'a\n' });
  const { turn_id, revert_token, verdict } = await run([{ edit: 'a.txt', content: 'b\n' }], {
    verify: `test -e ${cue.path('ready')} && grep -q b a.txt`,
  });
  expect(verdict.state).toBe('failed');
  cue.give('ready');
  expect((await client.verify(turn_id)).verdict.state).toBe('passed');
  await client.undo(revert_token);
  expect((await client.verify(turn_id)).verdict.state).toBe('failed');
  expect((await chimeraJson(['show'], { cwd: workspace })).json.verdict.state).toBe('passed');
});
