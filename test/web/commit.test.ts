import { expect, test } from 'vitest';
import { addRemote, startGitHub } from '../support/github.ts';
import { git, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('a conversation is committed, and goes to a pull request, as its dialog shows it', async () => {
  const api = await startGitHub();
  const { send, button, dialog, receipts, workspace, page } = await openScreen({
    files: { 'a.txt': 'a\n' },
    env: api.env,
  });
  const remote = addRemote(workspace);
  writeFiles(workspace, { 'mine.txt': 'mine\n' });
  await send({ shell: 'echo b >> a.txt; echo c > c.txt; echo x > server.key; echo {} > lefthook.yml' });
  await see(receipts).toHaveCount(1);
  const file = (name) => dialog.getByRole('checkbox', { name });

  await button('Commit').click();
  await see(dialog.getByRole('alert')).toContainText('lefthook.yml');
  await button('I have read them').click();
  await see(dialog).toContainText('It is a secret file. Untick it to go on.');
  await see(button('Commit', dialog)).toBeDisabled();
  expect(await accessibilityFaults(page)).toEqual([]);
  await file('server.key').uncheck();
  await file('c.txt').uncheck();
  await dialog.getByLabel('Commit message').fill('Add b');
  await see(button('Commit', dialog)).toBeEnabled();
  git(workspace, 'commit', '-q', '--allow-empty', '-m', 'Meanwhile');
  await button('Commit', dialog).click();
  await see(dialog.getByRole('alert')).toContainText('have changed since the preview');
  await button('Commit', dialog).click();
  await see(dialog).toBeHidden();
  expect(git(workspace, 'show', '--format=%s', '--name-only')).toBe('Add b\n\na.txt\nlefthook.yml');

  await button('Pull request').click();
  await button('I have read them').click();
  await file('server.key').uncheck();
  await see(dialog).toContainText(/Earlier commits that are sent too \(2\).*Meanwhile.*Add b/s);
  await dialog.getByLabel('Title').fill('Letters');
  await dialog.getByLabel('Branch').fill('letters');
  await button('Push and open').click();
  await see(dialog.getByRole('link')).toHaveAttribute('href', 'http://github.localhost/shop/cart/pull/1');
  expect(api.pulls).toMatchObject([{ title: 'Letters', headRefName: 'letters', baseRefName: 'main' }]);
  expect(git(remote, 'diff', '--name-only', 'main', 'letters')).toBe('a.txt\nc.txt\nlefthook.yml');
});
