import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { tempFolder } from '../support/tree.ts';
import { openLabScreen, openPage, openScreen, see } from './screen.ts';

test('C14: Review, Memory and Doctor, first opened while the server is down, load when it is back', async () => {
  const { page, server, restart, send, button, review, receipts } = await openScreen();
  await send({ write: 'a.txt', content: 'the new line\n' });
  await see(receipts).toHaveCount(1);
  const memory = await openPage(page.context(), server.url);
  const doctor = await openPage(page.context(), server.url);
  for (const { posture } of [memory, doctor]) await see(posture).toContainText('snapshot');
  await server.stop('SIGKILL');
  await button('Review').click();
  await memory.button('Memory').click();
  await doctor.button('Doctor').click();
  await see(doctor.page.getByRole('alert')).toContainText('has stopped');

  await restart();
  await expect
    .poll(() => review.locator('[data-line]').allTextContents())
    .toEqual([expect.stringContaining('the new line')]);
  await see(memory.page.getByRole('textbox', { name: 'A fact to remember' })).toHaveCount(2);
  await see(doctor.page.getByRole('heading', { name: 'Agents' })).toBeVisible();
});

test('C15: Doctor tells a logged-out agent from a ready one, and leads to a conversation', async () => {
  await using lab = await startAgentLab();
  const { page, button, posture } = await openLabScreen(lab, { env: { ANTHROPIC_API_KEY: undefined } });
  await see(posture).toContainText(['snapshot', 'Claude Code is not logged in']);
  await button('Doctor').click();
  await see(page.getByRole('paragraph').filter({ hasText: /^Claude Code/ })).toContainText('Not logged in');
  await see(page.getByText('claude-agent-acp --cli auth login')).toBeVisible();
  await button('New conversation with Gemini CLI').click();
  await see(button('Gemini CLI')).toHaveAttribute('aria-pressed', 'true');
  expect(await posture.textContent()).not.toContain('logged in');
});

test("C15: after the demo, the next message is not for the demo's agent, and a button leads on", async () => {
  const { page, server, send, button, receipts } = await openScreen({
    agent: null,
    env: { TMPDIR: tempFolder() },
  });
  await button('Run the demo').click();
  await see(receipts).toHaveCount(1);
  await send('Now add a discount');
  await see(page.getByRole('alert')).toContainText('API_KEY');
  expect(await server.client.sessions()).toMatchObject([{ turn_count: 1 }]);
  await button('Set up an agent').click();
  await see(page.getByRole('heading', { name: 'Agents' })).toBeVisible();
});

test('C16: in a low window a request, a draft and the transcript all fit; the drawer takes the focus', async () => {
  const { page, send, message, button, transcript, sidebar } = await openScreen({
    config: { permissions: 'ask' },
    window: { viewport: { width: 1280, height: 620 } },
  });
  const command = 'echo one more line\n'.repeat(40);
  await send({ ask: 'Run a long script', kind: 'execute', input: { command } });
  await see(button('Allow once')).toBeVisible();
  await message.fill('a line of the draft\n'.repeat(30));
  for (const part of [button('Stop'), button('Allow once'), page.getByText('Permission needed'), message])
    await see(part).toBeInViewport({ ratio: 1 });
  expect((await transcript.boundingBox()).height).toBeGreaterThanOrEqual(100);

  await page.setViewportSize({ width: 700, height: 620 });
  await see(sidebar).toBeHidden();
  await message.press('Control+b');
  await see(sidebar.locator(':focus')).toHaveCount(1);
  await page.keyboard.type('x');
  await page.keyboard.press('Escape');
  await see(sidebar).toBeHidden();
  await see(message).toBeFocused();
  expect(await message.inputValue()).not.toContain('x');
});

test('C17: a fact keeps its lines and its text, and a bad option is explained at its field', async () => {
  const { page, server, button, dialog, posture } = await openScreen();
  await server.client.addFact({ text: 'One\nTwo' });
  await button('Turn options').click();
  await dialog.getByLabel('Fix rounds').fill('99');
  await see(dialog.getByLabel('Fix rounds')).toHaveAccessibleDescription('Use a whole number from 0 to 20.');
  await button('Done').click();
  await see(dialog.getByLabel('Fix rounds')).toBeFocused();
  await see(dialog.getByLabel('Fix rounds')).toHaveValue('99');
  await dialog.getByLabel('Write region').fill('../elsewhere');
  await see(dialog.getByLabel('Write region')).toHaveAccessibleDescription(/lies outside the workspace/);
  await dialog.getByLabel('Write region').clear();
  await page.keyboard.press('Escape');
  await see(posture).toContainText('snapshot');

  await button('Memory').click();
  await button('Edit fact').click();
  const field = dialog.getByRole('textbox');
  await see(field).toHaveValue('One\nTwo');
  await field.fill('x'.repeat(2001));
  await button('Save').click();
  await see(dialog.getByRole('alert')).toContainText('2001');
  await see(field).toHaveValue('x'.repeat(2001));
  await field.fill('One\nTwo\nThree');
  await button('Save').click();
  await expect.poll(() => server.client.facts()).toMatchObject([{ text: 'One\nTwo\nThree' }]);
});

test('C13, C18: projects of one name are told apart, and search results are current and never folded away', async () => {
  const { page, server, sidebar, button, dialog } = await openScreen();
  const root = tempFolder({ 'shop/app/a.txt': '', 'blog/app/a.txt': '' });
  for (const [project, message] of [
    ['shop', 'red apples'],
    ['shop', 'green apples'],
    ['blog', 'pears'],
  ])
    await server.client.runTurn({ workspace: join(root, project, 'app'), message });
  await see(button('blog/app', sidebar)).toBeVisible();
  await button('shop/app', sidebar).click();
  await sidebar.getByRole('searchbox').fill('apples');
  await see(sidebar.getByRole('link')).toHaveText([/green apples/, /red apples/]);

  await button('Actions for red apples').click();
  await page.getByRole('menuitem', { name: 'Rename' }).click();
  await dialog.getByRole('textbox').fill('ripe apples');
  await page.keyboard.press('Enter');
  await see(sidebar.getByRole('link')).toHaveText([/green apples/, /ripe apples/]);
  await button('Actions for green apples').click();
  await page.getByRole('menuitem', { name: 'Delete' }).click();
  await button('Delete').click();
  await see(sidebar.getByRole('link')).toHaveText([/ripe apples/]);
  await sidebar.getByRole('link').click();
  await see(page.locator('header')).toContainText('shop/app');
  expect(await server.client.sessions()).toHaveLength(2);
});

test('C17: a fact that is typed while the one before it is being saved is kept', async () => {
  const { page, button, server } = await openScreen();
  const saved = Promise.withResolvers();
  await page.route('**/api/**', async (route) => {
    if (route.request().postData()?.includes('Use tabs')) await saved.promise;
    await route.continue();
  });
  await button('Memory').click();
  const field = page.getByRole('textbox', { name: 'A fact to remember' }).first();
  await field.fill('Use tabs');
  await field.press('Enter');
  await field.pressSequentially('No emoji');
  saved.resolve();
  await see(page.getByRole('listitem')).toHaveText('Use tabs');
  await see(field).toHaveValue('No emoji');
  expect(await server.client.facts()).toHaveLength(1);
});
