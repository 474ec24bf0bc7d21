import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { BLOCKS, startGeminiServer } from '../support/gemini-wire.ts';
import { PIXEL_PNG } from '../support/pixel.ts';
import { tempRepository } from '../support/tree.ts';
import { converse } from './conversation.ts';

test('an image reaches the provider through Gemini CLI', async () => {
  const { port, bodies } = await startGeminiServer();
  await using lab = await startAgentLab({ modelPort: port });
  const cwd = tempRepository({ 'dot.png': PIXEL_PNG });
  const { stdout } = await lab.chimera(['run', '--agent', 'gemini', '--attach', 'dot.png', 'Look'], { cwd });
  expect(bodies.at(-1).contents.at(-1).parts).toContainEqual({
    inlineData: { mimeType: 'image/png', data: PIXEL_PNG.toString('base64') },
  });
  expect(stdout).toContain('Done.');
  expect(stdout).not.toContain('no answer');
});

test('C11: when the model of Gemini CLI blocks a request, the turn says that there was no answer', async () => {
  await using lab = await startAgentLab({ modelPort: (await startGeminiServer(BLOCKS.prompt)).port });
  const cwd = tempRepository({ 'a.txt': '' });
  const { stdout } = await lab.chimera(['run', '--agent', 'gemini', 'Something forbidden'], { cwd });
  expect(stdout).toContain('Gemini CLI gave no answer. Its model may have blocked the request');
});

test('C11: any agent that ends a turn with no word and no tool call is said to have given no answer', async () => {
  const { turn } = converse();
  const notices = async (...steps) => (await turn(steps)).shown('notice').map(({ code }) => code);
  expect(await notices({ say: '\n' })).toEqual(['empty_reply']);
  expect([await notices({ say: 'Yes.' }), await notices({ shell: 'true' })]).toEqual([[], []]);
});

test('a silent agent that changed files is not said to have been blocked', async () => {
  const { shown } = await converse().turn([{ write: 'a.txt', content: 'two\n' }]);
  expect(shown('notice')).toMatchObject([{ message: 'The agent changed files, but gave no answer.' }]);
});
