import { expect, test } from 'vitest';
import { describeTree } from '../support/tree.ts';
import { converse } from './conversation.ts';

const attachments = [
  { type: 'image', media_type: 'image/png', data: 'AAAA' },
  { type: 'file', path: 'a.txt' },
];
const mcpServers = {
  local: { command: '/bin/true', args: ['-x'], env: { A: '1' } },
  remote: { url: 'http://127.0.0.1:9/mcp', headers: { B: '2' } },
};
const ids = (choices) => choices.map(({ id }) => id);

test('modes, models, commands, images and MCP servers reach an agent that declares them', async () => {
  const chat = converse({ context: { mcpServers } });
  const agent = await chat.inspect({ model: 'large', mode: 'plan', attachments });
  expect(agent).toMatchObject({
    model: 'large',
    mode: 'plan',
    mcpServers: [
      { name: 'local', command: '/bin/true', args: ['-x'], env: [{ name: 'A', value: '1' }] },
      { name: 'remote', type: 'http', headers: [{ name: 'B', value: '2' }] },
    ],
    prompt: [
      { type: 'text' },
      { type: 'image', mimeType: 'image/png', data: 'AAAA' },
      { type: 'resource', resource: { uri: `file://${chat.workspace}/a.txt`, text: 'one\n' } },
    ],
    receipt: { model: 'large' },
  });
  const features = agent.receipt.shown('features').at(-1);
  expect(features).toMatchObject({
    mode: 'plan',
    model: 'large',
    images: true,
    commands: [{ name: 'review', hint: 'a path' }],
  });
  expect([ids(features.modes), ids(features.models)]).toEqual([
    ['auto', 'default', 'plan'],
    ['small', 'large'],
  ]);
});

test('an agent that declares none of them is sent none, and the user is told', async () => {
  const { prompt, receipt, ...agent } = await converse({
    agent: { bare: true },
    context: { mcpServers },
  }).inspect({
    attachments: [attachments[0]],
  });
  expect([prompt.length, agent.mcpServers.length]).toEqual([1, 1]);
  expect(receipt.shown('notice').map(({ code }) => code)).toEqual(['mcp_server_skipped', 'image_not_sent']);
  expect(receipt.shown('features')).toMatchObject([{ modes: [], models: [], commands: [], images: false }]);
});

test('an unknown mode or model stops the turn before the prompt, and lists the choices', async () => {
  const write = [{ write: 'b.txt' }];
  expect(await converse().turn(write, { mode: 'wild' })).toMatchObject({
    error: { code: 'unknown_mode', fix: 'Choose one of: auto, default, plan.' },
    changes: [],
  });
  expect((await converse({ agent: { bare: true } }).turn(write, { model: 'large' })).error.code).toBe(
    'unknown_model',
  );
});

test('a mode that the agent moves to by itself is announced, and is no part of the answer', async () => {
  const receipt = await converse().turn([
    { update: { sessionUpdate: 'current_mode_update', currentModeId: 'plan' } },
    { say: '[MODE_UPDATE] default' },
  ]);
  expect(
    receipt
      .shown('features')
      .map(({ mode }) => mode)
      .slice(-2),
  ).toEqual(['plan', 'default']);
  expect(receipt.answer).toBe('');
});

test('a slash command comes first in its prompt, so news of an undo waits for the next', async () => {
  const chat = converse();
  await chat.app.undo((await chat.turn([{ edit: 'a.txt', content: 'two' }])).turn_id);
  expect((await chat.turn('/review a.txt')).answer).toBe('/review a.txt');
  expect((await chat.turn('Go on')).answer).toMatch(/undid[^]*a\.txt[^]*Go on$/);
  expect((await chat.turn('And on')).answer).toBe('And on');
});

test('features are learnt with no turn and no write; a custom agent is not started for that unsandboxed', async () => {
  const chat = converse({ agent: { onStart: [{ shell: 'touch hook.txt', silent: true }] } });
  const before = describeTree(chat.workspace);
  expect(await chat.app.discoverFeatures(chat.setup)).toMatchObject({ mode: 'auto', model: 'small' });
  expect(await chat.app.discoverFeatures({ ...chat.setup, sandbox: 'off' })).toBe(null);
  expect([describeTree(chat.workspace), [...(await chat.app.log())]]).toEqual([before, []]);
});

test('the credentials of MCP servers reach the agent, and are masked where it prints them', async () => {
  const mcpServers = {
    local: { command: 'true', env: { TRACKER_TOKEN: 'first-hush', REGION: 'north-east' } },
    remote: { url: 'http://127.0.0.1:1/mcp', headers: { Authorization: 'Bearer second-hush' } },
  };
  expect((await converse({ context: { mcpServers } }).inspect()).mcpServers).toMatchObject([
    { env: [{ value: '[masked]' }, { value: 'north-east' }] },
    { url: 'http://127.0.0.1:1/mcp', headers: [{ value: 'Bearer [masked]' }] },
  ]);
});

test.each([
  ['--api-key made-up-hush', '--api-key [masked]'],
  ['--token=made-up-hush --port 8080', '--token=[masked] --port 8080'],
  ['-e TRACKER_TOKEN=made-up-hush some/image', '-e TRACKER_TOKEN=[masked] some/image'],
  ['--header Authorization:Bearer\tmade-up-hush', '--header Authorization:Bearer\t[masked]'],
  ['postgres://app:made-up-hush@db/app', 'postgres://app:[masked]@db/app'],
  ['https://example.com/mcp?a=1&apiKey=made-up-hush', 'https://example.com/mcp?a=1&apiKey=[masked]'],
  ['-y some-server-package --use-token --verbose', '-y some-server-package --use-token --verbose'],
])('the arguments of an MCP server are masked: %s', async (line, shown) => {
  const words = (text) => text.split(' ').map((word) => word.replace('\t', ' '));
  const mcpServers = { local: { command: 'true', args: words(line) } };
  const [server] = (await converse({ context: { mcpServers } }).inspect()).mcpServers;
  expect(server.args).toEqual(words(shown));
});
