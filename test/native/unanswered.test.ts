import { expect, test } from 'vitest';
import { BLOCKS, startGeminiServer } from '../support/gemini-wire.ts';
import { tempFolder } from '../support/tree.ts';
import { runTurn, say, shell, textOf, useModel } from './harness.ts';

const model = useModel();
const spoken = (request) => request.messages.slice(1).map((message) => [message.role, textOf(message)]);

test('C10: a turn that is stopped before its reply is closed, and its request is no part of the next', async () => {
  const workspace = tempFolder();
  const [asked, released] = [Promise.withResolvers(), Promise.withResolvers()];
  model.play(() => (asked.resolve(), released.promise));
  const { receipt } = await runTurn(workspace, {
    message: 'Delete the docs',
    onEvent: ({ event }, { cancel }) => event === 'session' && asked.promise.then(cancel),
  });
  released.resolve(say('Too late.'));
  expect(receipt.stopped_reason).toBe('cancelled');

  await runTurn(workspace, { session_id: receipt.session_id, message: 'What time is it?' });
  expect(spoken(model.requests.at(-1))).toEqual([
    ['user', 'Delete the docs'],
    ['assistant', expect.stringContaining('This turn ended before')],
    ['user', 'What time is it?'],
  ]);
});

test('C10: so is a turn that ends after a tool call, with no answer', async () => {
  const workspace = tempFolder();
  model.play(shell('true'));
  const { session_id } = (await runTurn(workspace, { max_steps: 1 })).receipt;
  await runTurn(workspace, { session_id, message: 'Something else' });
  expect(spoken(model.requests.at(-1)).slice(-3)).toEqual([
    ['tool', expect.any(String)],
    ['assistant', expect.stringContaining('This turn ended before')],
    ['user', 'Something else'],
  ]);
});

test.for(Object.keys(BLOCKS))(
  'C11: a Gemini safety block of the %s is told, and blocks no later turn',
  async (kind) => {
    process.env.GOOGLE_GEMINI_BASE_URL = (await startGeminiServer(BLOCKS[kind])).url;
    const [workspace, gemini] = [tempFolder(), { model: 'google/gemini-3.5-flash' }];
    const { receipt, notices } = await runTurn(workspace, { ...gemini, message: 'Something forbidden' });
    expect([receipt.stopped_reason, notices]).toMatchObject(['refusal', [{ code: 'blocked_reply' }]]);
    const next = await runTurn(workspace, { ...gemini, session_id: receipt.session_id });
    expect(next.receipt).toMatchObject({ stopped_reason: 'end_turn', answer: 'Done.' });
  },
);
