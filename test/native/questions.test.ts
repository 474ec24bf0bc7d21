import { expect, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { call, runTurn, textOf, useModel } from './harness.ts';

const model = useModel();

test("the native loop's model gets the user's answer, or is told that nobody was there", async () => {
  const told = async (request) => {
    model.play(call('ask_user', { question: 'Which database?', options: ['Postgres', 'SQLite'] }));
    await runTurn(tempFolder(), request);
    return textOf(model.requests.at(-1).messages.at(-1));
  };
  const onEvent = ({ event, data }, { reply }) =>
    event === 'question' &&
    data.status === 'pending' &&
    reply(data.id, { choice: 'SQLite', text: 'In memory' });
  expect(await told({ questions: true, onEvent })).toBe('SQLite\nIn memory');
  expect(await told()).toContain('No answer. Nobody was there');
});
