import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { restoreState, savedState, userMessage } from '../../src/executors/native/history.ts';
import { modelProviderStatuses } from '../../src/executors/native/providers.ts';
import { chimeraJson, startChimera } from '../support/cli.ts';
import { PIXEL_PNG } from '../support/pixel.ts';
import { describeTree, failingProject, readText, tempFolder, tempRepository } from '../support/tree.ts';
import {
  call,
  edit,
  promptOf,
  read,
  runTurn,
  say,
  shell,
  startProxy,
  textOf,
  together,
  undoTurn,
  useModel,
  WIRE_MODELS,
  write,
} from './harness.ts';

const model = useModel();
const PIXEL = PIXEL_PNG.toString('base64');
const usage = (input, output, more) => ({
  usage: {
    prompt_tokens: input,
    completion_tokens: output,
    input_tokens: input,
    output_tokens: output,
    promptTokenCount: input,
    candidatesTokenCount: output,
    ...more,
  },
});

describe.each(WIRE_MODELS)('%s', (id) => {
  test('fixes a failing test, and the turn can be undone', async () => {
    const workspace = tempRepository(failingProject);
    const before = describeTree(workspace);
    model.play(
      { ...together(read('sum.js'), call('search', { pattern: 'sum\\(' })), ...usage(1000, 20) },
      { ...edit('sum.js', 'a - b', 'a + b'), ...usage(1500, 30) },
      { ...say('The sign was wrong.'), ...usage(1200, 10) },
    );
    const { receipt, of } = await runTurn(workspace, { model: id, verify: undefined });
    expect(receipt).toMatchObject({
      executor: 'native',
      external: null,
      stopped_reason: 'end_turn',
      answer: 'The sign was wrong.',
      model: id,
      steps: 3,
      prompt_tokens: 3700,
      completion_tokens: 60,
      context_peak_tokens: 1500,
      tainted: false,
      fused: false,
      verdict: { state: 'passed' },
      changes: [{ path: 'sum.js', by: 'executor', reported: true }],
      auto_approved: ['Edit sum.js'],
    });
    expect(of('edit')[0].patch).toContain('+export const sum = (a, b) => a + b;');
    expect(promptOf(model.requests[1])).toMatch(/a - b[^]*sum\.test\.js:5:/);
    expect((await undoTurn(workspace, receipt)).ok).toBe(true);
    expect(describeTree(workspace)).toEqual(before);
  });

  test('sends attached images, and those that it reads', async () => {
    const proxy = await startProxy(model);
    model.play(read('dot.png'));
    const attachments = [{ type: 'image', media_type: 'image/png', data: PIXEL }];
    await runTurn(tempFolder({ 'dot.png': Buffer.from(PIXEL, 'base64') }), { model: id, attachments });
    expect(proxy.bodies.map((body) => JSON.stringify(body).split(PIXEL).length - 1)).toEqual([1, 2]);
  });
});

describe('cost', () => {
  test('follows the price table', async () => {
    model.play({ ...say('Hi.'), ...usage(100_000, 10_000) });
    const { receipt } = await runTurn(tempFolder(), { model: 'anthropic/claude-sonnet-4-5' });
    expect(receipt.usd).toBeCloseTo(0.1 * 3 + 0.01 * 15, 6);
  });

  test('is what OpenRouter says it was', async () => {
    model.play({ ...say('Hi.'), ...usage(10, 10, { cost: 0.125 }) });
    expect((await runTurn(tempFolder(), { model: 'openrouter/some/new-model' })).receipt.usd).toBe(0.125);
  });

  test.each(['anthropic/unheard-of', 'local/gpt-5'])('is null for %s, and max_usd is refused', async (id) => {
    expect((await runTurn(tempFolder(), { model: id })).receipt).toMatchObject({ steps: 1, usd: null });
    await expect(runTurn(tempFolder(), { model: id, max_usd: 1 })).rejects.toMatchObject({
      kind: 'usage',
      code: 'unknown_price',
    });
  });
});

describe('limits', () => {
  const writeForever = (more) => model.answer(() => ({ ...write(`file-${model.requests.length}`), ...more }));

  test('max_steps stops the loop, and the conversation can go on', async () => {
    const workspace = tempFolder();
    writeForever();
    const { receipt } = await runTurn(workspace, { max_steps: 3 });
    expect(receipt).toMatchObject({ stopped_reason: 'max_steps', steps: 3, error: null });
    expect(receipt.changes).toHaveLength(3);
    model.play();
    await runTurn(workspace, { session_id: receipt.session_id });
    expect(model.requests.at(-1).messages.filter(({ role }) => role === 'tool')).toHaveLength(3);
  });

  test('max_usd stops it once the limit is reached', async () => {
    writeForever(usage(100_000, 0));
    const { receipt } = await runTurn(tempFolder(), { model: 'anthropic/claude-sonnet-4-5', max_usd: 0.5 });
    expect(receipt).toMatchObject({ stopped_reason: 'budget', steps: 2, error: null });
  });

  test('max_steps and usage span the rounds of --fix', async () => {
    model.play(write('a.txt'), say('Done.'), edit('sum.js', 'a - b', 'a + b'), say('Now fixed.'));
    const { receipt } = await runTurn(tempFolder(failingProject), {
      verify: 'grep -q "a + b" sum.js',
      fix: 1,
      max_steps: 3,
    });
    expect(receipt).toMatchObject({ stopped_reason: 'max_steps', steps: 3, fix_rounds: 1 });
    expect(promptOf(model.requests[2])).toContain('Created a.txt');
  });

  test.each([
    ['length', 'max_tokens'],
    ['content_filter', 'refusal'],
  ])('a reply that ends with %s stops the turn as %s', async (finishReason, stopped) => {
    model.play({ ...say('Half'), finishReason });
    expect((await runTurn(tempFolder())).receipt.stopped_reason).toBe(stopped);
  });
});

describe('cancel', () => {
  test('ends a command, skips the calls after it, and leaves a valid history', async () => {
    const workspace = tempFolder();
    model.play(together(shell('touch started; sleep 600'), write('never.txt')));
    const { receipt } = await runTurn(workspace, {
      async onEvent({ data }, { cancel }) {
        if (data.status !== 'in_progress') return;
        await expect.poll(() => existsSync(join(workspace, 'started'))).toBe(true);
        cancel();
      },
    });
    expect(receipt).toMatchObject({ stopped_reason: 'cancelled', changes: [{ path: 'started' }] });
    await runTurn(workspace, { session_id: receipt.session_id });
    const results = model.requests.at(-1).messages.filter(({ role }) => role === 'tool');
    expect(results.map(textOf)).toEqual(['[Cancelled.]', 'Not run: the turn was cancelled.']);
  });

  test('ends a stream that hangs', async () => {
    await startProxy(model, (response) => {
      response.write(`data: ${JSON.stringify({ choices: [{ delta: { content: 'Thinking' } }] })}\n\n`);
      return true;
    });
    const { receipt } = await runTurn(tempFolder(), {
      onEvent: ({ event }, { cancel }) => event === 'token' && cancel(),
    });
    expect(receipt).toMatchObject({ stopped_reason: 'cancelled', answer: 'Thinking' });
  });

  test('ends a wait for approval', async () => {
    model.play(write('a.txt'));
    const onEvent = ({ data }, { cancel }) => data.answer === 'pending' && cancel();
    const { receipt } = await runTurn(tempFolder(), { permissions: 'ask', interactive: true, onEvent });
    expect(receipt).toMatchObject({ stopped_reason: 'cancelled', changes: [], steps: 1 });
  });
});

describe('history', () => {
  const calling = {
    role: 'assistant',
    content: [
      { type: 'reasoning', text: 'hm' },
      { type: 'tool-call', toolCallId: 'fn.a:0', toolName: 'search', input: {} },
    ],
  };
  const state = savedState('local/a', [userMessage('Hi'), calling], new Map());

  test('a call that a crash left open gets a result', () => {
    expect(restoreState(state, 'local/a').messages.at(-1).content).toMatchObject([
      { toolCallId: 'fn.a:0', output: { type: 'error-text' } },
    ]);
  });

  test("another model gets no reasoning of the first's, and ids that it accepts", () => {
    const { messages } = restoreState(state, 'local/a');
    const twice = savedState('local/a', [...messages, calling], new Map());
    const ids = restoreState(twice, 'anthropic/b')
      .messages.filter(({ role }) => role !== 'user')
      .map(({ content }) => content.map(({ toolCallId }) => toolCallId));
    expect(ids).toEqual([['c00001000'], ['c00001000'], ['c00002000'], ['c00002000']]);
  });

  test('a conversation goes on after Chimera is killed in mid-command', async () => {
    const cwd = tempFolder();
    const run = ['run', '--agent', 'native', '--model', WIRE_MODELS[0], '--no-verify'];
    model.play(write('a.txt'), shell('touch started; sleep 600'));
    const { child, finished } = startChimera([...run, 'First.'], { cwd });
    await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);
    child.kill('SIGKILL');
    await finished;
    expect((await chimeraJson([...run, '--continue', 'Second.'], { cwd })).json.stopped_reason).toBe(
      'end_turn',
    );
    const results = model.requests.at(-1).messages.filter(({ role }) => role === 'tool');
    expect(results.map(textOf)).toEqual([
      'Created a.txt.',
      expect.stringContaining('may or may not have taken effect'),
    ]);
  });

  test('a conversation moves between providers', async () => {
    const workspace = tempFolder({ 'a.txt': 'marker-one\n' });
    model.play(read('a.txt'));
    const { session_id } = (await runTurn(workspace, { model: WIRE_MODELS[0] })).receipt;
    for (const id of WIRE_MODELS.slice(1)) {
      expect((await runTurn(workspace, { model: id, session_id })).receipt.stopped_reason).toBe('end_turn');
      expect(promptOf(model.requests.at(-1))).toContain('marker-one');
    }
  });

  test('signed reasoning goes back to its model and never into the answer', async () => {
    const proxy = await startProxy(model);
    model.play({ ...read('a.txt'), reasoning: 'private thoughts', reasoningSignature: 'signed-1' });
    const { receipt } = await runTurn(tempFolder({ 'a.txt': 'a' }), { model: WIRE_MODELS[0] });
    expect(receipt.answer).toBe('Done.');
    expect(proxy.bodies[1].messages[1].content[0]).toEqual({
      type: 'thinking',
      thinking: 'private thoughts',
      signature: 'signed-1',
    });
  });

  test('the model is told of an undo', async () => {
    const workspace = tempFolder();
    model.play(write('a.txt'));
    const { receipt } = await runTurn(workspace);
    await undoTurn(workspace, receipt);
    await runTurn(workspace, { session_id: receipt.session_id });
    expect(textOf(model.requests.at(-1).messages.at(-1))).toMatch(/undo|undid/i);
  });
});

describe('prompt caching', () => {
  test('Anthropic gets cache points, and a prefix that the next turn leaves as it was', async () => {
    const proxy = await startProxy(model);
    const workspace = tempFolder(failingProject);
    const options = { model: WIRE_MODELS[0], repo_map: true };
    const { session_id } = (await runTurn(workspace, options)).receipt;
    await runTurn(workspace, { ...options, session_id, message: 'Something else.' });
    const [first, second] = proxy.bodies;
    expect(second.system.at(-1).cache_control).toEqual({ type: 'ephemeral' });
    expect(second.messages.map(({ content }) => 'cache_control' in content.at(-1))).toEqual([
      false,
      false,
      true,
    ]);
    expect([second.system, second.tools, textOf(second.messages[0])]).toEqual([
      first.system,
      first.tools,
      textOf(first.messages[0]),
    ]);
  });

  test('OpenAI gets a cache key and stores nothing; OpenRouter is asked to cache', async () => {
    const proxy = await startProxy(model);
    const { receipt } = await runTurn(tempFolder(), { model: 'openai/gpt-5' });
    await runTurn(tempFolder(), { model: WIRE_MODELS[3] });
    expect(proxy.bodies).toMatchObject([
      { store: false, prompt_cache_key: receipt.session_id },
      { cache_control: { type: 'ephemeral' } },
    ]);
  });
});

test('AGENTS.md is given from the root, and from a folder once a file in it is read', async () => {
  const workspace = tempFolder({
    'AGENTS.md': '\uFEFFUse tabs.\r\nBe brief.\r\n',
    'lib/AGENTS.md': 'No classes in lib.',
    'lib/a.js': 'a',
    'lib/b.js': 'b',
  });
  model.play(read('lib/a.js'), read('lib/b.js'));
  await runTurn(workspace);
  expect(textOf(model.requests[0].messages[0])).toContain('AGENTS.md:\n\nUse tabs.\nBe brief.');
  expect(model.requests.map((request) => promptOf(request).split('No classes').length - 1)).toEqual([
    0, 1, 1,
  ]);
});

test('an AGENTS.md that is not text is named, and not left out in silence', async () => {
  const { notices } = await runTurn(tempFolder({ 'AGENTS.md': 'Use tabs.\0' }));
  expect(notices).toMatchObject([{ code: 'instructions_skipped', message: expect.stringContaining('NUL') }]);
});

describe('compaction', () => {
  const files = Object.fromEntries(
    Array.from({ length: 12 }, (_, index) => [`f${index}.txt`, `content-${index} `.repeat(500)]),
  );

  test('keeps the context within its budget, with the request and the latest step intact', async () => {
    let next = 0;
    model.answer((request) =>
      !request.tools ? say('SUMMARY so far') : next < 12 ? read(`f${next++}.txt`) : say('Read all.'),
    );
    const { receipt, notices } = await runTurn(tempFolder(files), {
      context_budget: 8000,
      message: 'Read the twelve files.',
    });
    expect(receipt).toMatchObject({
      stopped_reason: 'end_turn',
      answer: 'Read all.',
      steps: model.requests.length,
    });
    expect(notices.map(({ code }) => code)).toContain('compacted');
    expect(Math.max(...model.requests.map((request) => JSON.stringify(request).length / 4))).toBeLessThan(
      8000,
    );
    const last = promptOf(model.requests.at(-1));
    expect(last).toMatch(/SUMMARY so far[^]*Read the twelve files\.[^]*content-11/);
    expect(last).not.toContain('content-0 ');
  });

  test('follows when the provider says that the context is too long', async () => {
    const tooLong = { status: 400, error: { message: 'prompt is too long: 250000 tokens > 200000 maximum' } };
    model.play(read('f0.txt'), tooLong, say('SUMMARY'), write('out.txt'));
    const workspace = tempFolder(files);
    expect((await runTurn(workspace)).receipt.stopped_reason).toBe('end_turn');
    expect(promptOf(model.requests[3])).not.toContain('content-0');
    expect(readText(workspace, 'out.txt')).toBe('new\n');
  });
});

test('doctor says which providers are ready', () => {
  process.env.OPENAI_API_KEY = ' ';
  expect(modelProviderStatuses().slice(0, 2)).toEqual([
    { key: 'anthropic', label: 'Anthropic', ready: true, fix: null },
    { key: 'openai', label: 'OpenAI', ready: false, fix: 'Set OPENAI_API_KEY.' },
  ]);
});
