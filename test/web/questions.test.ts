import { expect, test } from 'vitest';
import { DATABASE, EVERY_FIELD, EVERY_VALUE, questionStep } from '../support/questions.ts';
import { accessibilityFaults, openPage, openScreen, see } from './screen.ts';

test("the agent's question waits through a reload, and the agent gets the answer that the form showed", async () => {
  const { send, page, button, transcript, receipts } = await openScreen({
    window: { viewport: { width: 1280, height: 620 } },
  });
  await send(
    questionStep('Set up the database', EVERY_FIELD, ['database']),
    questionStep('Which one for <b>tests</b>?', {
      database: DATABASE,
      other: { type: 'string', title: 'Other' },
    }),
  );
  const form = page.getByRole('form', { name: 'The agent asks' });
  await see(form).toContainText('Set up the database');
  await page.reload();
  await see(page).toHaveTitle(/Needs your answer/);
  await see(button('Answer')).toBeDisabled();
  for (const name of ['Answer', 'Stop']) await see(button(name)).toBeInViewport({ ratio: 1 });
  expect(await accessibilityFaults(page)).toEqual([]);

  for (const name of [/SQLite/, 'Backups', 'Logs', 'No'])
    await form.getByLabel(name, { exact: true }).check();
  await form.getByRole('textbox', { name: 'Name' }).fill('shop');
  await form.getByRole('spinbutton').fill('80');
  await see(button('Answer')).toBeDisabled();
  await form.getByRole('spinbutton').fill('5000');
  await button('Answer').click();

  await see(form).toContainText('Which one for <b>tests</b>?');
  await see(form.getByLabel(/SQLite/)).not.toBeChecked();
  await button('Skip').click();
  await see(receipts).toHaveCount(1);
  await see(transcript).toContainText(/Database: SQLite\s+Extras: Backups, Logs[^]*Not answered\./);
  const answers = (await transcript.innerText())
    .match(/\{"result".*/g)
    .map((line) => JSON.parse(line).result);
  expect(answers).toEqual([{ action: 'accept', content: EVERY_VALUE }, { action: 'decline' }]);
});

test('a half-written answer outlives another page and a reload, and two windows send what they show', async () => {
  const { send, page, button, transcript, receipts } = await openScreen();
  await send(questionStep('Set up the database', EVERY_FIELD, ['database']));
  const name = page.getByRole('textbox', { name: 'Name' });
  await page.getByLabel(/SQLite/).check();
  await name.fill('shop');
  await button('New conversation').click();
  await see(name).toBeHidden();
  await page.goBack();
  await see(name).toHaveValue('shop');
  await page.reload();
  await see(name).toHaveValue('shop');

  await page.getByRole('spinbutton').fill('4000');
  const second = await openPage(page.context(), page.url());
  await second.page.getByRole('spinbutton').fill('');
  await second.page.getByRole('spinbutton').pressSequentially('5000');
  await see(page.getByRole('spinbutton')).toHaveValue('5000');
  await button('Answer').click();
  await see(receipts).toHaveCount(1);
  const { content } = JSON.parse((await transcript.innerText()).match(/\{"result".*/)[0]).result;
  expect(content).toMatchObject({ database: EVERY_VALUE.database, name: 'shop', port: 5000 });
  expect(await page.evaluate(() => localStorage.getItem('chimera.drafts'))).not.toContain('shop');
});
