import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { promptOf, runTurn, say, useModel, write } from './harness.ts';

const model = useModel();

function converse() {
  const workspace = tempFolder();
  let session_id;
  async function run(word, more) {
    model.play(write(`${word}.txt`), say(`Noted ${word}.`));
    const { receipt } = await runTurn(workspace, { session_id, message: `The word is ${word}`, ...more });
    ({ session_id } = receipt);
    return { ...receipt, request: model.requests.at(-2) };
  }
  return { workspace, run };
}

test('after an edit, the model gets the very history that it had before the replaced turn', async () => {
  const { workspace, run } = converse();
  const first = await run('heron');
  const second = await run('walrus');
  await run('newt');
  const edited = await run('otter', { replaces: second.turn_id });
  expect(JSON.stringify(edited.request.messages)).toBe(
    JSON.stringify(second.request.messages).replace('walrus', 'otter'),
  );
  expect(readdirSync(workspace)).toEqual(['heron.txt', 'otter.txt']);

  const anew = await run('lynx', { replaces: first.turn_id });
  expect(JSON.stringify(anew.request.messages)).toBe(
    JSON.stringify(first.request.messages).replace('heron', 'lynx'),
  );
  expect(readdirSync(workspace)).toEqual(['lynx.txt']);
});

test('where that history has been rewritten since, it gets a digest of the turns that stand', async () => {
  const { run } = converse();
  await run('heron');
  const second = await run('walrus', { model: 'anthropic/claude-sonnet-4-5' });
  const sent = promptOf((await run('otter', { replaces: second.turn_id })).request);
  expect(sent).toMatch(/chimera-context[^]*The word is heron[^]*Noted heron[^]*The word is otter/);
  expect(sent).not.toContain('walrus');
});
