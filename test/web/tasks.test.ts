import { expect, test } from 'vitest';
import { DEV_SERVER, serveOn } from '../support/dev-server.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { git, readText, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

const start = (client, task, ...steps) =>
  client.startTurn({
    task,
    provider: 'custom',
    provider_command: scriptedAgent(),
    message: script(...steps),
    interactive: true,
    permissions: 'ask',
  });

test('a task goes from the message box, through a conflict and a commit, into the workspace', async () => {
  const { send, button, dialog, receipts, review, workspace, page, server, sidebar, posture } =
    await openScreen({
      files: { 'a.txt': 'old\n', ...DEV_SERVER },
      agent: { script: [{ edit: 'a.txt', content: 'both\n' }] },
    });
  const bar = page.getByRole('region', { name: 'Task', exact: true });
  const rows = page.getByRole('list', { name: 'Tasks' }).getByRole('listitem');
  const openList = () => sidebar.getByRole('button', { name: /^Tasks in/ }).click();

  // The workspace is busy, and a message that waits for it becomes a task.
  const holder = await start(server.client, false, { hang: 'until cancel' });
  await see(button('Use a task')).toBeVisible();
  await send({ edit: 'a.txt', content: 'other\n' });
  await see(page.getByRole('list', { name: 'Queue' })).toContainText('Waiting for another turn');
  await button('Use a task').click();
  await see(bar).toContainText(/script-edit-a-txt.*1 file/);
  await server.client.cancel(holder.turn_id);

  await button('New conversation').click();
  await button('Task').click();
  await page.getByLabel('Task name').fill('script-edit-a-txt');
  await send({ edit: 'a.txt', content: 'agent\n' }, ...serveOn(3000));
  await see(page.getByRole('alert')).toContainText('already');
  await page.getByLabel('Task name').fill('login');
  await see(posture).toContainText('inside the task’s copy');
  await button('Send').click();
  await see(bar).toContainText(/login.*Same files as script-edit-a-txt/);
  expect(readText(workspace, 'a.txt')).toBe('old\n');

  const preview = bar.getByRole('link', { name: 'Preview :3000' });
  const [opened] = await Promise.all([page.context().waitForEvent('page'), preview.click()]);
  await see(opened.locator('body')).toHaveText('start');
  await opened.close();
  await button('Actions for login').click();
  await page.getByRole('menuitem', { name: 'Stop its servers' }).click();
  await see(preview).toBeHidden();

  await openList();
  await button('Review', rows.last()).click();
  await see(review).toContainText('agent');
  await page.keyboard.press('Escape');
  writeFiles(workspace, { 'a.txt': 'mine\n' });
  git(workspace, 'commit', '-qam', 'Mine');
  await button('Apply', bar).click();
  await see(dialog).toContainText(/mine.*agent/s);
  await button('Let its agent resolve it').click();
  await see(receipts).toHaveCount(2);
  expect(readText(workspace, 'a.txt')).toBe('mine\n');

  await button('Commit').click();
  await dialog.getByLabel('Commit message').fill('Log in');
  await button('Commit', dialog).click();
  await see(dialog).toBeHidden();
  await button('Apply', bar).click();
  await see(page.getByRole('heading', { name: /^Apply task login/ })).toBeVisible();
  await see(button('Undo')).toBeVisible();
  expect([readText(workspace, 'a.txt'), git(workspace, 'log', '-1', '--format=%s')]).toEqual([
    'both\n',
    'Log in',
  ]);

  await openList();
  await see(rows.last()).toContainText('Applied');
  await button('Actions for script-edit-a-txt').click();
  await page.getByRole('menuitem', { name: 'Drop task' }).click();
  await button('Drop task', dialog).click();
  await see(rows).toHaveCount(1);
  await button('Restore').click();
  await see(rows.first()).toContainText(/script-edit-a-txt.*1 file/);
});

test('sixteen tasks show at a glance, from one read of the list at a time', async () => {
  const { page, server, sidebar } = await openScreen({ files: { 'a.txt': '' }, config: { max_agents: 2 } });
  const reads = { open: 0, most: 0 };
  const isList = (request) => new URL(request.url()).pathname === '/api/code/tasks';
  page.on('request', (request) => isList(request) && (reads.most = Math.max(reads.most, ++reads.open)));
  page.on('response', (response) => isList(response.request()) && reads.open--);
  await sidebar.getByRole('button', { name: /^Tasks in/ }).click();
  await see(page.getByText('No tasks yet')).toBeVisible();

  await start(server.client, 'asks', { edit: 'a.txt', content: 'one\n' }, { ask: 'Run it', kind: 'execute' });
  const row = (name) => page.getByRole('listitem', { name, exact: true });
  await see(row('asks')).toContainText('Needs your answer');
  await start(server.client, 'works', { edit: 'a.txt', content: 'one\ntwo\n' }, { hang: 'until cancel' });
  // These wait for one of the two agents, as running turns.
  await Promise.all(
    Array.from({ length: 14 }, (_, at) => start(server.client, `waits-${at}`, { say: 'hi' })),
  );
  await see(page.getByRole('listitem').filter({ hasText: /waits-.*Working/ })).toHaveCount(14);
  await see(row('works')).toContainText(/Working.*1 file\+2.*Same files as asks/);
  expect(await accessibilityFaults(page)).toEqual([]);
  await row('asks').getByRole('link').click();
  await see(page.getByRole('button', { name: /Allow once/ })).toBeVisible();
  expect(reads.most).toBe(1);
});
