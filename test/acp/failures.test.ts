import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { processesIn } from '../support/processes-in.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { describeTree, failingProject, tempFolder, writeFiles } from '../support/tree.ts';
import { converse } from './conversation.ts';

describe.concurrent('A1: an agent that does not start', () => {
  async function run(command) {
    const workspace = tempFolder({ 'a.txt': 'one' });
    const before = describeTree(workspace);
    const { code, json } = await chimeraJson(['run', '-C', workspace, '--agent-command', command, 'hi']);
    return {
      code,
      error: json.error,
      untouched: [describeTree(workspace), before],
      left: processesIn(workspace),
    };
  }

  test.for([
    ['is missing', 'no-such-agent --acp', 3, 'agent_not_found', /no-such-agent.*PATH/],
    ['has an unclosed quote', 'node "agent.js', 2, 'bad_command', /unclosed/],
    [
      'exits',
      scriptedAgent({
        onStart: [{ stderr: 'noise\n', repeat: 9000 }, { stderr: 'bad flag\n' }, { crash: 7 }],
      }),
      3,
      'agent_start_failed',
      /code 7[^]{1,200}bad flag$/,
    ],
    ['prints its usage', 'echo Usage: agent', 3, 'agent_start_failed', /Usage: agent/],
    [
      'never answers',
      scriptedAgent({ stubborn: true, onStart: [{ stderr: 'loading\n' }, { hang: 'ignoring cancel' }] }),
      3,
      'agent_unresponsive',
      /initialize[^]*loading/,
    ],
    [
      'gives no session id',
      scriptedAgent({ answers: { 'session/new': { sessionId: null } } }),
      3,
      'agent_start_failed',
      /without an id/,
    ],
    [
      'speaks another version',
      scriptedAgent({ protocolVersion: 2 }),
      3,
      'agent_protocol_version',
      /version 2/,
    ],
  ])('%s', async ([, command, exitCode, code, message], { expect }) => {
    const result = await run(command);
    expect(result).toMatchObject({
      code: exitCode,
      error: { code, message: expect.stringMatching(message), fix: expect.stringMatching(/\w/) },
      left: [],
    });
    expect(result.untouched[0]).toEqual(result.untouched[1]);
  });
});

test('an agent that the sandbox keeps from its own state gets the line that allows it', async () => {
  const state = join(process.env.HOME, '.some-agent');
  writeFiles(state, { 'state.json': '{}' });
  const chat = converse({ agent: { onStart: [{ write: join(state, 'state.json') }] } });
  const { error, blocked } = await chat.turn('hi');
  expect([error.message, blocked]).toMatchObject([
    expect.stringContaining('EROFS'),
    [{ allow: expect.stringMatching(/^--allow-write .*some-agent/) }],
  ]);
  expect((await chat.turn('hi', { allow_write: [state] })).error).toBe(null);
});

test('A2: after a crash there is a receipt, a verdict and undo, and the next turn gets a new child', async () => {
  const chat = converse({ files: failingProject, verify: 'node --test' });
  const before = describeTree(chat.workspace);
  const first = await chat.inspect({ verify: false });
  const crashed = await chat.turn([
    { edit: 'sum.js', content: 'export const sum = (a, b) => a + b;\n' },
    { spawn: 'sleep 600' },
    { say: 'last words' },
    { tool: 'Left open', steps: [{ stderr: 'out of memory\n' }, { crash: 9 }] },
  ]);
  expect(crashed).toMatchObject({
    stopped_reason: 'error',
    answer: 'last words',
    error: { code: 'agent_crashed', message: expect.stringMatching(/code 9[^]*out of memory/) },
    changes: [{ path: 'sum.js', by: 'executor' }],
    verdict: { state: 'passed' },
  });
  expect(crashed.shown('tool').at(-1)).toMatchObject({ title: 'Left open', status: 'failed' });
  expect(processesIn(chat.workspace)).toEqual([]);
  await chat.app.undo(crashed.turn_id);
  expect(describeTree(chat.workspace)).toEqual(before);
  const next = await chat.inspect({ verify: false });
  expect(next.instance).not.toBe(first.instance);
  expect(next.session).toBe(first.session);
});

test.for([
  ['A3: ignores it', 'ignoring cancel', 'auto'],
  ['obeys it but leaves a command running', 'until cancel', 'off'],
])('a cancel ends the whole tree of an agent that %s', async ([, hang, sandbox]) => {
  const chat = converse({ agent: { stubborn: hang === 'ignoring cancel' }, sandbox });
  const running = await chat.start([{ write: 'b.txt' }, { spawn: 'sleep 600' }, { say: 'busy' }, { hang }]);
  await running.until('token');
  await expect.poll(() => JSON.stringify(processesIn(chat.workspace))).toContain('sleep 600');
  chat.app.cancel(running.turnId);
  expect(await running.receipt).toMatchObject({
    stopped_reason: 'cancelled',
    error: null,
    changes: [{ path: 'b.txt' }],
  });
  expect(processesIn(chat.workspace)).toEqual([]);
});

test('a cancel does not wait for an agent that is still starting', async () => {
  const chat = converse({ agent: { onStart: [{ write: 'hook.txt' }, { hang: 'ignoring cancel' }] } });
  const running = await chat.start('hi');
  await expect.poll(() => describeTree(chat.workspace)).toHaveProperty(['hook.txt']);
  chat.app.cancel(running.turnId);
  expect(await running.receipt).toMatchObject({
    stopped_reason: 'cancelled',
    changes: [{ path: 'hook.txt' }],
  });
  expect(processesIn(chat.workspace)).toEqual([]);
});

test('A4: banners, a flood on stderr, and unknown or malformed messages do not stop the turn, nor show', async () => {
  const line = (message) => ({ raw: `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n` });
  const agent = scriptedAgent({
    onStart: [{ raw: 'Welcome!\n{"log":1}\n[1]\n{broken\n\x1b]0;title\x07' }],
    script: [
      { say: 'a' },
      { stderr: 'noise '.repeat(100), repeat: 20_000 },
      { update: { sessionUpdate: 'from_the_future' } },
      line({ method: '_vendor/status', params: {} }),
      line({ method: 'session/update' }),
      { update: { sessionUpdate: 'agent_message_chunk', content: { type: 'hologram' } } },
      { update: { sessionUpdate: 'tool_call' } },
      line({ id: 999, result: {} }),
      line({ id: 'x', method: 'unknown/request' }),
      { raw: 'Loaded {1} plugin' },
      { say: 'b' },
    ],
  });
  const { code, json, stderr } = await chimeraJson(['run', '--agent-command', agent, 'go'], {
    cwd: tempFolder(),
  });
  expect({ code, answer: json.answer, stderr }).toEqual({ code: 0, answer: 'ab', stderr: '' });
});

test('A4: null or junk in what an agent declares counts as not declared', async () => {
  const answers = {
    initialize: { agentCapabilities: { mcpCapabilities: null }, authMethods: {} },
    'session/new': {
      modes: { currentModeId: 'a', availableModes: [null, { id: 'a' }, { id: 7 }] },
      models: { availableModels: null },
      configOptions: [null, { id: 'model', type: 'select', options: null }],
    },
  };
  const mcpServers = { docs: { url: 'http://127.0.0.1:1' } };
  const receipt = await converse({ agent: { answers }, context: { mcpServers } }).turn('hi');
  expect([receipt.error, receipt.shown('features')[0]]).toMatchObject([
    null,
    { modes: [{ id: 'a', name: 'a' }], models: [], model: null, login: [] },
  ]);
});

test.for([
  ['nesting', '['],
  ['values', '{},'],
])('A5: a message past the limit on %s is refused unparsed', async ([words, raw]) => {
  const steps = [{ raw: '{"jsonrpc":"2.0","params":[' }, { raw, repeat: 5e6 }, { raw: '\n' }];
  expect((await converse().turn(steps)).error).toMatchObject({
    code: 'agent_message_too_large',
    message: expect.stringContaining(words),
  });
});

test('A5: a prompt that no agent could take is refused, and the conversation goes on', async () => {
  const chat = converse();
  const image = { type: 'image', media_type: 'image/png', data: 'AAAA'.repeat(4_500_000) };
  expect((await chat.turn('Look', { attachments: [image, image] })).error.code).toBe('prompt_too_large');
  expect((await chat.turn('Again')).error).toBe(null);
});

test('A5: a 30 MB message is handled', async () => {
  const receipt = await converse().turn([{ say: 'word ', repeat: 6_000_000 }, { say: 'END' }]);
  const said = receipt
    .shown('token')
    .map(({ text }) => text)
    .join('');
  expect([receipt.stopped_reason, said.length, said.slice(-8)]).toEqual(['end_turn', 30_000_003, 'word END']);
});

test('A5: a line that never ends is refused', async () => {
  const chat = converse();
  const receipt = await chat.turn([{ times: 1e9, steps: [{ raw: 'x', repeat: 1e6 }] }]);
  expect(receipt.error).toMatchObject({
    code: 'agent_message_too_large',
    message: expect.stringContaining('32 MiB'),
  });
  expect(processesIn(chat.workspace)).toEqual([]);
});

test('A7: authenticate is never called, and a login is explained', async () => {
  expect((await converse().inspect()).methods).toEqual(['initialize', 'session/new', 'session/prompt']);
  const receipt = await converse({ agent: { start: 'logged out' } }).turn('hi');
  expect(receipt.error).toMatchObject({
    code: 'agent_not_logged_in',
    fix: expect.stringContaining('scripted login'),
  });
  expect(receipt.shown('features')).toMatchObject([{ login: [{ id: 'login', name: 'Log in' }] }]);
});

test('a long silence after the prompt is said, since a wrong key looks like that', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  const chat = converse();
  const notices = [];
  for (const [index, first] of [{ cost: 0 }, { think: 'Hm' }].entries()) {
    const marker = { update: { sessionUpdate: 'current_mode_update', currentModeId: `mode-${index}` } };
    const running = await chat.start([first, marker, { waitFor: `go-${index}` }, { say: 'Done.' }]);
    await running.until('features', ({ mode }) => mode === `mode-${index}`);
    timers.mock.calls.findLast(([, ms]) => ms === 30_000)[0]();
    writeFiles(chat.workspace, { [`go-${index}`]: '' });
    notices.push(await running.until('notice').catch(() => null));
  }
  timers.mockRestore();
  expect(notices).toMatchObject([{ code: 'agent_silent' }, null]);
});

test("an agent's own error ends the turn and keeps the agent", async () => {
  const chat = converse();
  const { instance } = await chat.inspect();
  const { error } = await chat.turn([{ fail: 'Rate limit reached' }]);
  expect(error).toMatchObject({
    code: 'agent_error',
    message: expect.stringContaining('Rate limit reached'),
  });
  expect((await chat.inspect()).instance).toBe(instance);
});
