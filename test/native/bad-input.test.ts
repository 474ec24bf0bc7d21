import { describe, expect, test } from 'vitest';
import { describeFailure, retryDelayMs } from '../../src/executors/native/models/failure.ts';
import { describeTree, tempFolder } from '../support/tree.ts';
import {
  call,
  promptOf,
  read,
  runTurn,
  say,
  startProxy,
  together,
  undoTurn,
  useModel,
  WIRE_MODELS,
  write,
} from './harness.ts';

const model = useModel();
const refuse = (response, status, headers) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end('{"error":{"type":"e","code":429,"status":"E","message":"Slow down"},"type":"error"}');

test.each([
  [{ model: 'anthropic/claude-sonnet-4-5' }, 'missing_key', 'ANTHROPIC_API_KEY'],
  [{ roles: { review: 'anthropic/claude-sonnet-4-5' } }, 'missing_key', 'ANTHROPIC_API_KEY'],
  [{ model: 'sonnet' }, 'bad_model', 'PROVIDER/NAME'],
  [{ model: 'openai/' }, 'bad_model', 'PROVIDER/NAME'],
  [{ fuse: ['local/a', 'nowhere/b'] }, 'bad_model', 'PROVIDER/NAME'],
])('%j is refused before anything runs', async (options, code, fix) => {
  delete process.env.ANTHROPIC_API_KEY;
  await expect(runTurn(tempFolder(), options)).rejects.toMatchObject({
    kind: 'usage',
    code,
    fix: expect.stringContaining(fix),
  });
  expect(model.requests).toEqual([]);
});

describe.each(WIRE_MODELS)('%s', (id) => {
  test('a 429 is tried again after the time that the server asks for', async () => {
    await startProxy(
      model,
      (response, _, number) => number === 1 && refuse(response, 429, { 'retry-after': '0.1' }),
    );
    const { receipt, notices } = await runTurn(tempFolder(), { model: id });
    expect(receipt).toMatchObject({ stopped_reason: 'end_turn', steps: 1 });
    expect(notices).toMatchObject([
      { code: 'model_retry', message: expect.stringMatching(/429.*again in 0\.1 s/) },
    ]);
  });

  test('a stream that ends early is tried again; its calls do not run and its text is not doubled', async () => {
    await startProxy(model, async (response, forward, number) => {
      if (number > 1) return false;
      const events = (await forward()).split('\n\n');
      const end = events.findIndex((event) =>
        /"finish_reason":"|"stop_reason":"|response\.completed|"finishReason"/.test(event),
      );
      return response
        .setHeader('content-type', 'text/event-stream')
        .end(`${events.slice(0, end).join('\n\n')}\n\n`);
    });
    model.play({ content: 'I will look.', ...write('half.txt') }, say('I will look. All is well.'));
    const { receipt } = await runTurn(tempFolder(), { model: id });
    expect(receipt).toMatchObject({
      stopped_reason: 'end_turn',
      answer: 'I will look. All is well.',
      changes: [],
    });
  });
});

test('a connection that drops in mid-stream is tried again', async () => {
  await startProxy(
    model,
    (response, _, number) =>
      number === 1 && response.write('data: {"choi', () => response.destroy()) !== null,
  );
  expect((await runTurn(tempFolder())).receipt).toMatchObject({
    stopped_reason: 'end_turn',
    answer: 'Done.',
  });
});

test.each([
  [429, { 'retry-after': '0' }, 'rate_limited', 5],
  [429, { 'retry-after': '3600' }, 'rate_limited', 1],
  [503, { 'retry-after': '0' }, 'provider_down', 5],
  [401, {}, 'model_auth', 1],
  [404, {}, 'model_not_found', 1],
])(
  'a lasting %i with %j stops as %s, with a receipt and an undo',
  async (status, headers, code, attempts) => {
    const proxy = await startProxy(
      model,
      (response, _, number) => number > 1 && refuse(response, status, headers),
    );
    const workspace = tempFolder();
    model.play(write('a.txt'));
    const { receipt } = await runTurn(workspace);
    expect(receipt).toMatchObject({
      stopped_reason: 'error',
      error: { code },
      steps: 1,
      changes: [{ path: 'a.txt' }],
    });
    expect(proxy.bodies).toHaveLength(1 + attempts);
    await undoTurn(workspace, receipt);
    expect(describeTree(workspace)).toEqual({});
  },
);

test('a server that is not there is named as such, and given up on sooner', () => {
  const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
  expect(describeFailure({ id: 'local/m', provider: 'local' }, refused).info).toMatchObject({
    code: 'model_unreachable',
    fix: expect.stringContaining('CHIMERA_LOCAL_URL'),
  });
  expect([retryDelayMs(refused, 2), retryDelayMs(refused, 3)]).toEqual([expect.any(Number), null]);
});

test('the wait can be given as a date, in milliseconds, or in the body', () => {
  const delay = (more) => retryDelayMs({ statusCode: 429, isRetryable: true, ...more }, 1);
  expect(
    delay({ responseHeaders: { 'retry-after': new Date(Date.now() + 100_000).toUTCString() } }),
  ).toBeGreaterThan(60_000);
  expect(delay({ responseHeaders: { 'retry-after-ms': '250', 'retry-after': '1' } })).toBe(250);
  expect(delay({ responseBody: '{"retryDelay": "7s"}' })).toBe(7000);
  expect(delay({ responseHeaders: { 'retry-after': 'soon' } })).toBeLessThan(1000);
});

test('malformed calls go back to the model, which recovers', async () => {
  const bad = [
    call('write_file', '{"path": "a.txt", "content": "cut o'),
    call('write_file', '["a.txt"]'),
    call('write_file', { path: 7 }),
    call('read_file', { path: 'a\0b' }),
    call('make_coffee', {}),
  ];
  model.play(together(...bad), write('b.txt'), read('b.txt', { line: null }));
  const { receipt, results } = await runTurn(tempFolder());
  expect(results.map(({ ok }) => ok)).toEqual([false, false, false, false, false, true, true]);
  expect(promptOf(model.requests[1])).toMatch(
    /not a JSON object[^]*Invalid arguments[^]*content[^]*no tool named make_coffee/,
  );
  expect(receipt).toMatchObject({ stopped_reason: 'end_turn', changes: [{ path: 'b.txt' }] });
});

test.each([1, 2])('a model that repeats a cycle of %i steps is warned, then stopped', async (period) => {
  model.answer(() => read(`${model.requests.length % period}.txt`));
  const { receipt } = await runTurn(tempFolder({ '0.txt': 'a', '1.txt': 'b' }));
  expect(receipt).toMatchObject({
    stopped_reason: 'error',
    error: { code: 'model_repeats' },
    steps: period + 7,
  });
  expect(promptOf(model.requests.at(-1))).toContain('You have made these calls before');
});

test('an image that the provider refuses does not spoil the conversation', async () => {
  model.play({ status: 400, error: { message: 'Could not process image' } });
  const attachments = [{ type: 'image', media_type: 'image/png', data: 'AAAA' }];
  const { receipt, notices } = await runTurn(tempFolder(), { attachments });
  expect([receipt.stopped_reason, notices[0].code]).toEqual(['end_turn', 'images_dropped']);
  expect(JSON.stringify(model.requests[1])).not.toContain('AAAA');
});

test('a base URL may lack its version, but not its scheme', async () => {
  process.env.CHIMERA_LOCAL_URL = `${model.mock.url}/`;
  expect((await runTurn(tempFolder())).receipt.answer).toBe('Done.');
  process.env.CHIMERA_LOCAL_URL = 'server:11434';
  await expect(runTurn(tempFolder())).rejects.toMatchObject({ kind: 'usage', code: 'bad_base_url' });
});

test('an empty reply is said, and is not sent back', async () => {
  const workspace = tempFolder();
  model.play(say(''));
  const { receipt, notices } = await runTurn(workspace);
  expect(notices).toMatchObject([{ code: 'empty_reply' }]);
  await runTurn(workspace, { session_id: receipt.session_id });
  expect(model.requests[1].messages.filter(({ role }) => role === 'assistant')).toMatchObject([
    { content: expect.stringContaining('This turn ended before I answered') },
  ]);
});
