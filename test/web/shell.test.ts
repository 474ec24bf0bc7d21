import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { script } from '../support/scripted-agent.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openScreen, openWindow, see } from './screen.ts';

test('with nothing installed the row is absent, doctor has the fixes, and the demo runs', async () => {
  const { page, button, message, receipts, server } = await openScreen({
    agent: null,
    config: { verify: undefined },
    env: { TMPDIR: tempFolder() },
    window: { permissions: ['clipboard-read', 'clipboard-write'] },
  });
  await see(page.getByRole('heading', { name: 'No agent is set up yet' })).toBeVisible();
  await see(message).toBeVisible();
  await see(page.getByText('Who runs')).toHaveCount(0);
  expect(await accessibilityFaults(page)).toEqual([]);

  await button('Set up an agent').click();
  await button('Copy').first().click();
  const { external_agents } = await server.client.doctor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(external_agents[0].install_hint);
  expect(await accessibilityFaults(page)).toEqual([]);

  await page.goBack();
  await button('Run the demo').click();
  await see(receipts).toContainText('Checks passed');
  await see(receipts.getByRole('button', { name: /CHANGELOG\.md/ })).toContainText('not mentioned');
});

test('the sign-in link works once and leaves nothing in the address or the history', async () => {
  const { page, message, server } = await openScreen();
  await see(message).toBeVisible();
  const { entries } = await (await page.context().newCDPSession(page)).send('Page.getNavigationHistory');
  expect(entries.map(({ url }) => url).join()).not.toMatch(/sign-in|token/);

  const stranger = await openWindow(server.appUrl);
  await see(stranger.page.getByRole('heading')).toHaveText('This window is not signed in');
  expect(stranger.page.url()).not.toContain('sign-in');
  await stranger.page.goto((await server.client.signInLink()).app_url);
  await see(stranger.message).toBeVisible();
});

test('a stopped server shows as such, the draft is kept, and the screen recovers by itself', async () => {
  const { page, send, message, server, restart, receipts, button } = await openScreen();
  await send({ say: 'Begun' }, { hang: 'until cancel' });
  await see(page.getByText('Begun', { exact: true })).toBeVisible();
  await message.fill('keep this');
  await server.stop('SIGKILL');
  await see(page.getByRole('alert')).toContainText('The Chimera server has stopped.');
  await message.press('Enter');
  expect(await message.inputValue()).toBe('keep this');

  await restart();
  await see(receipts).toContainText('Interrupted');
  await see(page.getByText('The Chimera server has stopped.')).toBeHidden();
  await button('Send').click();
  await see(receipts).toHaveCount(2);
});

test('conversations are found, renamed and deleted, and a folder is opened', async () => {
  const { page, server, sidebar, button, dialog, transcript } = await openScreen();
  for (const message of ['apples', 'pears']) await server.client.runTurn({ message });
  await see(sidebar.getByRole('link')).toHaveText([/pears/, /apples/]);
  await sidebar.getByRole('searchbox').fill('apples');
  await see(sidebar.getByRole('link')).toHaveText([/apples/]);
  await sidebar.getByRole('searchbox').clear();

  await button('Actions for pears').click();
  await page.getByRole('menuitem', { name: 'Rename' }).click();
  await dialog.getByRole('textbox').fill('quinces');
  await page.keyboard.press('Enter');
  await see(sidebar).toContainText('quinces');
  await see(dialog).toBeHidden();
  // Ctrl+K on a Russian keyboard.
  await sidebar.dispatchEvent('keydown', { key: 'л', code: 'KeyK', ctrlKey: true });
  await page.keyboard.type('quinc');
  expect(await accessibilityFaults(page)).toEqual([]);
  await page.keyboard.press('Enter');
  await see(transcript).toContainText('pears');

  await button('Actions for quinces').click();
  await page.getByRole('menuitem', { name: 'Delete' }).click();
  await button('Delete').click();
  await see(sidebar.getByRole('link')).toHaveText([/apples/]);
  expect(await server.client.sessions()).toHaveLength(1);

  const other = tempFolder({ 'inner/a.txt': '' });
  await button('Open a folder').click();
  await dialog.getByRole('textbox').fill(`${other}/absent`);
  await page.keyboard.press('Enter');
  await see(dialog.getByRole('alert')).toContainText(basename(other));
  await dialog.getByRole('textbox').fill(`${other}/in`);
  await see(dialog.getByRole('option')).toHaveText(['inner']);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await see(page.getByRole('heading', { name: 'What should change in inner?' })).toBeVisible();
});

test('a slow read of the conversations does not undo newer news of them', async () => {
  const { page, server, workspace, sidebar } = await openScreen();
  await server.client.startTurn({ message: script({ waitFor: 'go' }) });
  const working = sidebar.getByRole('link', { name: /Working/ });
  await see(working).toBeVisible();
  const read = Promise.withResolvers();
  await page.route('**/sessions?*', async (route) => read.resolve([route, await route.fetch()]), {
    times: 1,
  });
  await page.evaluate(() => dispatchEvent(new Event('focus')));
  const [route, response] = await read.promise;
  writeFiles(workspace, { go: '' });
  await see(working).toBeHidden();

  const sessions = await response.json();
  await route.fulfill({
    json: [...sessions, { ...sessions[0], id: 'late', title: 'Read late', status: 'idle' }],
  });
  await see(sidebar).toContainText('Read late');
  expect(await working.count()).toBe(0);
});

test('a turn that ends or asks elsewhere is announced, also with more windows than connections', async () => {
  const { page, server, workspace, sidebar } = await openScreen({
    window: { permissions: ['notifications'] },
  });
  await see(sidebar).toBeVisible();
  let last;
  for (let opened = 0; opened < 6; opened++) {
    last = await page.context().newPage();
    await last.goto(server.url);
  }
  await see(last.getByRole('note')).toContainText('snapshot');
  await last.evaluate(() => {
    document.hasFocus = () => false;
    window.shown = [];
    window.Notification = class extends EventTarget {
      static permission = 'granted';
      constructor(title) {
        super();
        window.shown.push(title);
      }
      close() {}
    };
  });
  await server.client.startTurn({
    message: script({ waitFor: 'go' }, { ask: 'Go on?' }),
    permissions: 'ask',
  });
  await see(last.getByRole('link', { name: /Working/ })).toBeVisible();
  writeFiles(workspace, { go: '' });
  await last.getByRole('button', { name: 'Open', exact: true }).click();
  await last.getByRole('button', { name: 'Allow once' }).click();
  await expect
    .poll(() => last.evaluate(() => window.shown))
    .toEqual(['Needs your answer', 'The turn has ended']);
});

test('the language follows the browser, and language and theme are kept; a narrow window fits', async () => {
  const { page, message, sidebar, send, receipts, button, review } = await openScreen({
    window: { locale: 'ja-JP', viewport: { width: 380, height: 700 } },
  });
  await see(page.getByRole('note')).toContainText('スナップショット');
  async function run(command) {
    await page.keyboard.press('Control+k');
    await page.keyboard.type(command);
    await page.keyboard.press('Enter');
  }
  await run('English');
  await see(message).toHaveAccessibleName('Message');
  await run('theme dark');
  await page.reload();
  await see(page.locator('html')).toHaveCSS('color-scheme', 'dark');

  await see(sidebar).toBeHidden();
  await send(
    { edit: `a/${'long-name-'.repeat(12)}.js`, content: 'word'.repeat(100) },
    { say: 'x'.repeat(300) },
  );
  await see(button('Undo', receipts)).toBeInViewport({ ratio: 1 });
  expect(await page.getByRole('log').evaluate((log) => log.scrollWidth - log.clientWidth)).toBe(0);
  await button('Review').click();
  await see(button('Undo this file', review)).toBeInViewport({ ratio: 1 });
  await page.keyboard.press('Escape');
  await button('Show or hide the sidebar').click();
  await see(sidebar).toBeInViewport();
});

test('of many facts the newest are shown, and the rest are reached by search or on request', async () => {
  const { page, button, server } = await openScreen();
  for (let number = 1; number <= 60; number++) await server.client.addFact({ text: `Rule ${number}.` });
  await button('Memory').click();
  await see(page.getByRole('listitem')).toHaveCount(50);
  await page.getByRole('searchbox', { name: 'Search the facts' }).fill('rule 1.');
  await see(page.getByRole('listitem')).toHaveText('Rule 1.');
  await page.getByRole('searchbox', { name: 'Search the facts' }).clear();
  await button('10 more').click();
  await expect.poll(() => page.getByRole('listitem').count()).toBe(60);
});

test('facts are added, edited and forgotten', async () => {
  const { page, button, dialog, server, workspace } = await openScreen();
  await button('Memory').click();
  await page.getByRole('textbox', { name: 'A fact to remember' }).first().fill('Use tabs');
  await page.keyboard.press('Enter');
  await button('Edit fact').click();
  await dialog.getByRole('textbox').fill('Use spaces');
  // A click beside the dialog does not throw the text away.
  await page.mouse.click(5, 900);
  await dialog.getByRole('textbox').press('Enter');
  await see(page.getByRole('listitem')).toHaveText('Use spaces');
  expect(await server.client.facts()).toMatchObject([{ text: 'Use spaces', workspace }]);
  await button('Forget').click();
  await button('Forget', dialog).click();
  await expect.poll(() => server.client.facts()).toEqual([]);
});
