import { expect, test } from 'vitest';
import { promptOf, useModel } from '../native/harness.ts';
import { openScreen, see } from './screen.ts';

const model = useModel();
const nativeScreen = () =>
  openScreen({
    agent: null,
    config: { agent: 'native', model: 'local/scripted', repo_map: false },
    env: { CHIMERA_LOCAL_URL: process.env.CHIMERA_LOCAL_URL },
  });

test('C11: a turn that ends with no answer says so', async () => {
  const { send, transcript, receipts } = await openScreen();
  await send({ think: 'Blocked' });
  await see(receipts).toHaveCount(1);
  await expect.poll(() => transcript.innerText()).toContain('The agent gave no answer.');
});

test('C10: after Stop, the next message reaches the model alone', async () => {
  const { send, button, receipts } = await nativeScreen();
  const released = Promise.withResolvers();
  model.play(() => released.promise);
  await send('Delete the docs');
  await expect.poll(() => model.requests.length).toBe(1);
  await button('Stop').click();
  await see(receipts).toHaveCount(1);
  released.resolve({ content: 'Too late.' });
  await send('What time is it?');
  await see(receipts).toHaveCount(2);
  expect(model.requests[1].messages.at(-1).content).toBe('What time is it?');
});

test('C12: facts added on the Memory page reach the model, and the page says which always do', async () => {
  const { send, page, receipts } = await nativeScreen();
  const facts = ['デプロイは金曜日に行う', 'Always answer in Spanish'];
  await page.getByRole('button', { name: 'Memory' }).click();
  for (const fact of facts) {
    await page.getByLabel('A fact to remember').first().fill(fact);
    await page.keyboard.press('Enter');
    await see(page.getByRole('listitem').filter({ hasText: fact })).toBeVisible();
  }
  await see(page.getByRole('listitem').filter({ hasText: 'Sent with every message' })).toHaveText([
    /Spanish/,
  ]);
  await page.goBack();
  await send('本番にデプロイしてください');
  await see(receipts).toHaveCount(1);
  expect(facts.filter((fact) => promptOf(model.requests[0]).includes(fact))).toEqual(facts);
});
