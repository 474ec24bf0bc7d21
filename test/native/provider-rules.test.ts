// The mock takes any request. Here a server in front of it refuses what the real providers do.
import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { plainObjectSchema } from '../../src/executors/native/tools/mcp-schema.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';
import { call, read, runTurn, say, startProxy, useModel } from './harness.ts';

const model = useModel();
const CLAUDE = 'anthropic/claude-sonnet-5-5';
const UNBOUND = 'Invalid `signature` in `thinking` block. The block is bound to a different conversation.';

const signatureOf = ({ system, tools, messages }, length) =>
  hash(
    'sha1',
    JSON.stringify([system, tools, messages.slice(0, length)], (key, value) =>
      key === 'cache_control' ? undefined : value,
    ),
  );

/** Signs each reply's thinking for all that came before it, and checks those signatures. Gives the refusals. */
async function bindThinking(next) {
  const refusals = [];
  const { bodies } = await startProxy(model, (response) => {
    const body = bodies.at(-1);
    const unbound = body.messages.some(({ content }, index) =>
      content.some(({ type, signature }) => type === 'thinking' && signature !== signatureOf(body, index)),
    );
    if (!unbound) return false;
    refusals.push(body);
    const error = { type: 'invalid_request_error', message: UNBOUND };
    return response.writeHead(400).end(JSON.stringify({ type: 'error', error }));
  });
  model.answer((request) => ({
    ...next(request),
    reasoning: 'thoughts',
    reasoningSignature: signatureOf(bodies.at(-1)),
  }));
  return { refusals, bodies };
}

test('signed thinking is kept while it holds, and a changed system prompt does not end the conversation', async () => {
  const workspace = tempFolder({ 'a.txt': 'a' });
  const steps = [read('a.txt')];
  const { refusals, bodies } = await bindThinking(() => steps.shift() ?? say('Done.'));
  const { session_id } = (await runTurn(workspace, { model: CLAUDE })).receipt;
  const goOn = async () => (await runTurn(workspace, { model: CLAUDE, session_id })).receipt.stopped_reason;
  expect([await goOn(), refusals.length]).toEqual(['end_turn', 0]);
  expect(JSON.stringify(bodies.at(-1))).toContain('"signature"');

  writeFiles(workspace, { 'AGENTS.md': 'Use tabs.' });
  expect([await goOn(), await goOn(), refusals.length]).toEqual(['end_turn', 'end_turn', 1]);
});

test('compaction sends no thinking that was signed for the longer history', async () => {
  const names = Array.from({ length: 10 }, (_, index) => `f${index}.txt`);
  const workspace = tempFolder(Object.fromEntries(names.map((name) => [name, `${name} `.repeat(500)])));
  const { refusals } = await bindThinking(({ tools }) =>
    tools && names.length > 0 ? read(names.pop()) : say('Done.'),
  );
  const { receipt, notices } = await runTurn(workspace, { model: CLAUDE, context_budget: 8000 });
  expect(notices.map(({ code }) => code)).toContain('compacted');
  expect([receipt.stopped_reason, refusals]).toEqual(['end_turn', []]);
});

test("OpenRouter's reasoning details go back whole, and to no other model", async () => {
  const workspace = tempFolder({ 'a.txt': 'a' });
  const text = { type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0 };
  const encrypted = { type: 'reasoning.encrypted', data: 'opaque', id: 'call_1', index: 1 };
  const pieces = [
    { ...text, text: 'Read ', signature: '' },
    { ...text, text: 'it.' },
    { ...text, signature: 'signed' },
    encrypted,
  ];
  const chunk = (piece) =>
    `data: ${JSON.stringify({ choices: [{ delta: { reasoning: piece.text, reasoning_details: [piece] } }] })}\n\n`;
  const { bodies } = await startProxy(
    model,
    async (response, forward, number) =>
      number === 1 && response.end(pieces.map(chunk).join('') + (await forward())),
  );
  model.play(read('a.txt'));
  const routed = 'openrouter/anthropic/claude-sonnet-4.5';
  const { session_id } = (await runTurn(workspace, { model: routed })).receipt;
  await runTurn(workspace, { model: routed, session_id });
  await runTurn(workspace, { model: 'openrouter/openai/gpt-5', session_id });
  const details = [{ ...text, text: 'Read it.', signature: 'signed' }, encrypted];
  expect(
    bodies.map(({ messages }) => messages.flatMap((message) => message.reasoning_details ?? [])),
  ).toEqual([[], details, details, []]);
});

test('a made-up tool name goes back in a form that providers take', async () => {
  const { bodies } = await startProxy(model);
  model.play(call('functions.read file', {}));
  await runTurn(tempFolder(), { model: 'openai/gpt-5' });
  expect(bodies[1].input.find(({ type }) => type === 'function_call').name).toBe('functions_read_file');
});

test("an MCP tool's schema is a plain object at its top", () => {
  const [id, name] = [{ type: 'integer' }, { type: 'string' }];
  const oneOf = [
    { properties: { by: { const: 'id' }, id }, required: ['id'] },
    { properties: { by: { const: 'name' }, name }, required: ['name'] },
  ];
  expect(plainObjectSchema({ type: 'object', oneOf })).toEqual({
    type: 'object',
    properties: { by: { anyOf: [{ const: 'id' }, { const: 'name' }] }, id, name },
  });
  const plain = { type: 'object', properties: { id }, required: ['id'] };
  expect(plainObjectSchema(plain)).toEqual(plain);
});
