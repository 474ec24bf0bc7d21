import { chmodSync, existsSync, lstatSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chimera, startChimera } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { describeTree, readText, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openPage, openScreen, see } from './screen.ts';

const chooseAction = async (page, receipt, name) => {
  await receipt.getByRole('button', { name: 'More actions' }).click();
  await page.getByRole('menuitem', { name }).click();
};

test('Review shows the whole conversation as it stands, and a comment on it follows the file', async () => {
  const { page, server, workspace, send, button, pick, receipts, review, message } = await openScreen({
    files: { 'a.txt': 'one\n' },
  });
  await send({ edit: 'a.txt', content: 'two\n' }, { edit: 'b.txt', content: 'b\n' });
  await see(receipts).toHaveCount(1);
  writeFiles(workspace, { 'mine.txt': 'mine\n' });
  await send({ edit: 'a.txt', content: 'three\n' }, { edit: 'c.txt', content: 'c\n' });
  await see(receipts).toHaveCount(2);

  await button('Review the whole conversation').click();
  await see(review.getByRole('region')).toHaveText([/^a\.txt/, /^b\.txt/, /^c\.txt/]);
  const file = review.getByRole('region', { name: 'a.txt' });
  await see(file.locator('[data-line]')).toHaveText(['one', 'three']);
  expect(await accessibilityFaults(page)).toEqual([]);
  const [, first] = await server.client.log();
  await server.client.undo(first.revert_token, { paths: ['b.txt'] });
  await see(review.getByRole('region')).toHaveText([/^a\.txt/, /^c\.txt/]);

  await button('Comment', file).click();
  await review.getByRole('textbox', { name: 'Comment' }).fill('Why three?');
  await pick('Changes of', 'This turn');
  await see(file.locator('[data-line]')).toHaveText(['two', 'three']);
  writeFiles(workspace, { 'a.txt': 'my heading\nthree\n' });
  await message.press('Enter');
  await see(button('Stop').or(receipts.nth(2))).toBeVisible();
  await expect
    .poll(async () => (await server.client.log())[0].answer)
    .toContain('a.txt:2\n> three\nWhy three?');
});

test("H13: undoing later turns names another conversation's and asks first; one Redo returns it all", async () => {
  const { page, server, workspace, send, button, receipts, dialog } = await openScreen();
  const before = describeTree(workspace);
  const elsewhere = (name) =>
    server.client.runTurn({
      message: `Write ${name}`,
      provider_command: scriptedAgent({ script: [{ edit: name, content: name }] }),
    });
  await send({ edit: 'a.txt', content: 'a' });
  await see(receipts).toHaveCount(1);
  await elsewhere('theirs.txt');

  await chooseAction(page, receipts, 'Undo this and all later turns');
  await see(dialog.getByRole('listitem')).toHaveText([/Write theirs\.txt/]);
  await elsewhere('meanwhile.txt');
  const after = describeTree(workspace);
  await button('Undo them all').click();
  await see(dialog.getByRole('listitem')).toHaveText([/theirs/, /meanwhile/]);
  expect(describeTree(workspace)).toEqual(after);
  await button('Undo them all').click();
  await see(receipts).toContainText(/Undone with it.*theirs.*meanwhile/s);
  expect(describeTree(workspace)).toEqual(before);

  await page.reload();
  await button('Redo').click();
  await see(button('Undo')).toBeVisible();
  expect(describeTree(workspace)).toEqual(after);
});

test('C5: Overwrite replaces only what the dialog showed, and the dialog masks secrets', async () => {
  const { workspace, send, button, receipts, dialog } = await openScreen({
    files: { 'a.txt': 'old\n', 'b.txt': 'old\n' },
  });
  await send({ edit: 'a.txt', content: 'agent\n' }, { edit: 'b.txt', content: 'agent\n' });
  await see(receipts).toHaveCount(1);
  const secret = 'sk-live-0123456789abcdef';
  writeFiles(workspace, { '.env': `API_KEY=${secret}\n`, 'a.txt': `key ${secret}\n` });
  await button('Undo').click();
  await see(dialog.locator('[data-line]')).toHaveText(['key [masked]', 'old']);

  for (const [path, text] of [
    ['b.txt', 'typed meanwhile'],
    ['a.txt', 'typed again'],
  ]) {
    writeFiles(workspace, { [path]: `${text}\n` });
    const mine = describeTree(workspace);
    await button('Overwrite').click();
    await see(dialog).toContainText(text);
    await see(dialog).toContainText('Later edits to 2 files');
    expect(describeTree(workspace)).toEqual(mine);
  }
  await button('Overwrite').click();
  await see(button('Redo')).toBeVisible();
  expect([readText(workspace, 'a.txt'), readText(workspace, 'b.txt')]).toEqual(['old\n', 'old\n']);
});

test('C6: Review shows a link, a mode, line ends, a name that is not UTF-8 and an undone folder as they are', async () => {
  const { workspace, send, button, review } = await openScreen({
    files: { '.gitignore': 'zdeps\n', 'ends.txt': 'same\n', 'link.txt': 'was a file\n', 'run.sh': 'echo\n' },
    window: { viewport: { width: 1400, height: 1400 } },
  });
  chmodSync(join(workspace, 'run.sh'), 0o644);
  await send({
    shell: `ln -sf run.sh link.txt; chmod 755 run.sh; printf 'same\\r\\n' > ends.txt; echo latin > "$(printf 'caf\\351.txt')"; mkdir zdeps; cd zdeps; touch $(seq 1001)`,
  });
  await button('Review').click();
  const file = (name) => review.getByRole('region', { name });
  await see(file('link.txt')).toContainText(/File → Link to run\.sh-was a file$/);
  await see(file('run.sh')).toContainText('644 → 755 (executable)');
  await see(file('ends.txt')).toContainText('LF → CRLF');
  await see(file('ends.txt').locator('[data-line]')).toHaveText(['same', 'same^M']);
  await see(file(/^caf/).locator('[data-line]')).toHaveText(['latin']);
  await see(file(/^caf/)).toContainText('caf\\xe9.txt');

  for (const name of [/^caf/, 'zdeps']) {
    await button('Undo this file', file(name)).click();
    await see(button('Redo this file', file(name))).toBeVisible();
  }
  expect(existsSync(Buffer.from(join(workspace, 'caf\xe9.txt'), 'latin1'))).toBe(false);
  expect(existsSync(join(workspace, 'zdeps/1'))).toBe(false);
  expect(lstatSync(join(workspace, 'link.txt')).isSymbolicLink()).toBe(true);
});

test('C8: what an undo kept shows after a reload and in a second window, until it is redone', async () => {
  const { page, workspace, send, button, receipts } = await openScreen();
  await send({ edit: 'new/a.txt', content: 'a' });
  await see(receipts).toHaveCount(1);
  const second = await openPage(page.context(), page.url());
  writeFiles(workspace, { 'new/mine.txt': 'mine' });
  await button('Undo').click();
  const kept = /Kept as they are.*added afterwards/s;
  await see(receipts).toContainText(kept);
  await see(second.receipts).toContainText(kept);
  await second.page.reload();
  await see(second.receipts).toContainText(kept);
  await second.button('Redo').click();
  await see(button('Undo')).toBeVisible();
  expect(await receipts.textContent()).not.toContain('Kept');
});

test('V12: checks that are run again show their result, and the old one is marked stale', async () => {
  const { page, server, home, workspace, send, receipts, sidebar } = await openScreen({
    config: { verify: 'grep good a.txt && grep good b.txt' },
  });
  await send({ edit: 'a.txt', content: 'good' }, { edit: 'b.txt', content: 'good' });
  await see(receipts).toContainText('Checks passed');
  writeFileSync(join(workspace, 'a.txt'), 'bad');
  await chooseAction(page, receipts, 'Run the checks again');
  await see(receipts).toContainText(/^Checks failed.*Checks passed.*stale/s);
  await page.reload();
  await see(receipts).toContainText(/^Checks failed.*Checks passed.*stale/s);
  await see(sidebar.getByRole('link')).toContainText('Checks failed');

  writeFileSync(join(workspace, 'a.txt'), 'good');
  await chooseAction(page, receipts, 'Run the checks again');
  await see(receipts).not.toContainText(/failed|stale/);
  const [{ revert_token }] = await server.client.log();
  await server.client.undo(revert_token, { paths: ['b.txt'] });
  await see(receipts).toContainText(/^Checks passed.*stale/s);
  const { stdout } = await chimera(['show', '-C', workspace], { env: { CHIMERA_HOME: home } });
  expect(stdout).toContain('Stale');
});

test('C13: a race and a killed turn of another process show without a reload', async () => {
  const { home, workspace, sidebar, posture } = await openScreen();
  await see(posture).toContainText('snapshot');
  const start = (...args) => startChimera([...args, '-C', workspace], { env: { CHIMERA_HOME: home } });
  const { child, finished } = start('run', script({ hang: 'until cancel' }));
  await see(sidebar.getByRole('link')).toContainText('Working');
  child.kill('SIGKILL');
  await finished;
  await see(sidebar.getByRole('link')).not.toContainText('Working');

  const agent = ['--agent-command', scriptedAgent()];
  const race = start('race', 'from the terminal', ...agent, ...agent);
  await see(sidebar.getByRole('link').first()).toContainText('from the terminal');
  expect((await race.finished).stderr).not.toContain('Usage');
});

test('C15, C18: a race needs no outside agent; its attempts are told apart, and one is applied once', async () => {
  const { page, server, workspace, send, button, dialog, receipts } = await openScreen();
  await button('Race').click();
  await button('Remove an attempt by Custom').click();
  for (const name of ['left', 'right']) {
    await page.getByRole('button', { name: /^Custom/ }).click();
    await dialog
      .getByRole('textbox')
      .fill(scriptedAgent({ name, script: [{ edit: 'a.txt', content: 'same' }] }));
    await button('Save').click();
  }
  await send('Write it');
  await see(button('Delete race')).toBeVisible();
  const lane = (name) => page.getByRole('region', { name: /^Custom/ }).filter({ hasText: `"${name}"` });
  const second = await openPage(page.context(), page.url());
  await button('Apply', lane('right')).click();
  await see(receipts).toHaveCount(1);
  expect(readText(workspace, 'a.txt')).toBe('same');
  await see(second.page.getByText('Applied', { exact: true })).toHaveCount(1);

  await page.goBack();
  await see(lane('right')).toContainText('Applied');
  await see(button('Apply', lane('right'))).toBeDisabled();
  await button('Apply', lane('left')).click();
  await see(page.getByText('would change no file')).toBeVisible();
  expect(await server.client.sessions()).toHaveLength(1);
});

test("a file's Undo that is clicked while another is under way follows it, and a double click counts once", async () => {
  const { workspace, page, send, button, review } = await openScreen({ files: { 'a.txt': 'old\n' } });
  await send({ shell: 'touch b.txt c.txt; echo new > a.txt' });
  await button('Review').click();
  const [requests, slow] = [[], Promise.withResolvers()];
  await page.route('**/api/code/revert/*', async (route) => {
    requests.push(...route.request().postDataJSON().paths);
    await slow.promise;
    await route.continue();
  });
  const undoOf = (name) => button('Undo this file', review.getByRole('region', { name }));
  await undoOf('a.txt').dblclick();
  await undoOf('b.txt').click();
  slow.resolve();
  await see(button('Redo this file', review)).toHaveCount(2);
  expect(requests).toEqual(['a.txt', 'b.txt']);
  expect(readText(workspace, 'a.txt')).toBe('old\n');
  expect(['b.txt', 'c.txt'].filter((name) => existsSync(join(workspace, name)))).toEqual(['c.txt']);
});

test("an undo that waits behind a question about a conflict does not take that question's place", async () => {
  const { workspace, page, send, button, review, receipts, dialog } = await openScreen({
    files: { 'a.txt': 'old\n', 'b.txt': 'old\n' },
  });
  await send({ shell: 'echo new | tee a.txt b.txt' });
  await see(receipts).toContainText('2 files');
  writeFiles(workspace, { 'a.txt': 'mine\n', 'b.txt': 'mine\n' });
  await button('Review').click();
  const slow = Promise.withResolvers();
  await page.route('**/api/code/revert/*', (route) => slow.promise.then(() => route.continue()));
  for (const name of ['a.txt', 'b.txt'])
    await button('Undo this file', review.getByRole('region', { name })).click();
  slow.resolve();
  await see(dialog).toContainText('a.txt');
  await see(page.locator('[aria-busy=true]')).toHaveCount(0);
  await dialog.getByRole('button', { name: /^Overwrite/ }).click();
  await see(button('Redo this file', review)).toHaveCount(1);
  expect([readText(workspace, 'a.txt'), readText(workspace, 'b.txt')]).toEqual(['old\n', 'mine\n']);
});
