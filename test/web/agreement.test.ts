import { expect, test } from 'vitest';
import { script } from '../support/scripted-agent.ts';
import { chimera } from '../support/cli.ts';
import { openScreen, see } from './screen.ts';

const window = { viewport: { width: 1280, height: 620 } };

test('every list calls a pass stale when its receipt does, and the receipt marks what is undone', async () => {
  const { page, server, workspace, home, sidebar, receipts } = await openScreen({
    window,
    config: { verify: 'test -f a.txt' },
  });
  const { client } = server;
  await see(page.getByText('Checks after', { exact: true })).toBeVisible();
  const { revert_token, turn_id } = await client.runTurn({
    task: 'login',
    message: script({ edit: 'a.txt' }, { edit: 'b.txt' }),
  });
  const entry = sidebar.getByRole('link');
  await see(entry).toHaveText(/^Checks passed: .*now$/);
  await entry.click();

  await client.undo(revert_token, { paths: ['b.txt'] });
  await see(receipts).toContainText('stale');
  await see(entry).toContainText('Checks passed (stale): ');
  expect(await entry.locator('.text-good').count()).toBe(0);
  const file = (name) => receipts.getByRole('button').filter({ hasText: name });
  await see(file('b.txt')).toContainText('undone');
  expect(await file('a.txt').innerText()).not.toMatch(/undone/i);
  await page.reload();
  await see(entry).toContainText('Checks passed (stale): ');
  await sidebar.getByRole('button', { name: /^Tasks in/ }).click();
  const row = page.getByRole('listitem', { name: 'login' });
  await see(row).toContainText('Checks passed (stale)');
  const lists = [['sessions'], ['task', 'list'], ['log', '-C', (await client.tasks.list())[0].path]];
  const printed = () =>
    Promise.all(lists.map((args) => chimera(args, { cwd: workspace, env: { CHIMERA_HOME: home } })));
  for (const { stdout } of await printed()) expect(stdout).toMatch(/passed.*\[stale/);

  const listed = async () =>
    [...(await client.sessions()), ...(await client.tasks.list())].map(
      ({ verdict, verdict_stale }) => `${verdict}${verdict_stale ? ' stale' : ''}`,
    );
  await client.undo(revert_token, { paths: ['a.txt'] });
  await client.redo(revert_token, { paths: ['b.txt'] });
  await client.verify(turn_id);
  expect(await listed()).toEqual(['failed', 'failed']);
  for (const { stdout } of await printed()) expect(stdout).toMatch(/failed(?!.*stale)/);
  await client.redo(revert_token);
  expect(await listed()).toEqual(['failed stale', 'failed stale']);
  await client.verify(turn_id);
  expect(await listed()).toEqual(['passed', 'passed']);
});

test('the start page promises no checks that are off, a toast covers nothing, and a page has its title', async () => {
  const { page, server, sidebar, posture, button } = await openScreen({ window });
  const main = page.getByRole('main');
  await see(posture).not.toBeEmpty();
  await see(main).toContainText('Snapshot first');
  expect(await main.innerText()).not.toContain('Checks after');

  const message = script({ edit: 'a.txt' }, { ask: 'Go on' });
  const turn = server.client.runTurn({ task: 'login', message, permissions: 'ask', interactive: true });
  turn.catch(() => {});
  // The toast for a request stays until that is answered.
  await see(button('Open')).toBeVisible();
  await sidebar.getByRole('button', { name: /^Tasks in/ }).click();
  await see(button('Actions for login')).toBeVisible();
  const toast = button('Open').locator('..');
  async function covers(part) {
    const [a, b] = [await toast.boundingBox(), await part.boundingBox()];
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  }
  expect([await covers(main), await covers(sidebar)]).toEqual([false, false]);
  await button('Show or hide the sidebar').click();
  expect(await covers(main)).toBe(false);
  await see(toast).toBeInViewport({ ratio: 1 });
  await button('Show or hide the sidebar').click();
  await button('Open').click();
  await see(main).toContainText('Chimera is set to ask you first.');

  await server.stop();
  await button('Doctor').click();
  await see(page.getByRole('heading', { level: 1 })).toHaveText('Doctor');
});
