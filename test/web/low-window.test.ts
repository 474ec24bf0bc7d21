import { expect, test } from 'vitest';
import { EVERY_FIELD, questionStep } from '../support/questions.ts';
import { script } from '../support/scripted-agent.ts';
import { writeFiles } from '../support/tree.ts';
import { cues } from '../turn/stage.ts';
import { openScreen, see } from './screen.ts';

const window = { viewport: { width: 1280, height: 620 } };

test('"Stop the checks" stops only them: the turn has still ended by itself', async () => {
  const cue = cues();
  const { send, button, receipts, server } = await openScreen({
    window,
    config: { verify: cue.pause('checks'), allow_write: [cue.folder] },
  });
  await send({ edit: 'a.txt' });
  await button('Stop the checks').click();
  await see(receipts).toContainText(/^No clear verdict.*The checks were stopped\./s);
  expect(await server.client.log()).toMatchObject([{ stopped_reason: 'end_turn' }]);
});

test("while a task's action runs, its other actions are disabled", async () => {
  const { page, server, sidebar, button } = await openScreen({ window });
  await server.client.runTurn({ task: 'login', message: script({ edit: 'a.txt' }) });
  await sidebar.getByRole('button', { name: /^Tasks in/ }).click();
  const slow = Promise.withResolvers();
  await page.route('**/api/code/tasks/login/update*', (route) => slow.promise.then(() => route.abort()));
  const item = (name) => page.getByRole('menuitem', { name });
  await button('Actions for login').click();
  await item('Take in').click();
  await see(button('Apply')).toBeDisabled();
  await button('Apply').press('Enter');
  await button('Actions for login').click();
  await see(item('Drop task')).toBeDisabled();
  await see(item('Copy the path')).toBeEnabled();
  slow.resolve();
  await see(item('Drop task')).toBeEnabled();
  await see(button('Apply')).toBeEnabled();
  expect(await server.client.tasks.list()).toMatchObject([{ unapplied: true }]);
});

test('a question says that it goes on below, and which field keeps it from being answered', async () => {
  const { page, send, button } = await openScreen({ window });
  await send(questionStep('Set up the database', EVERY_FIELD, ['database']));
  const form = page.getByRole('form', { name: 'The agent asks' });
  await see(button('Answer')).toHaveAccessibleDescription('Fill in or correct: Database');
  await form.getByLabel(/SQLite/).check();
  await button('More below').click();
  await see(form.getByRole('spinbutton')).toBeInViewport();
  await form.getByRole('spinbutton').fill('80');
  await see(button('Answer')).toHaveAccessibleDescription('Fill in or correct: Port');
  expect(await form.getByRole('spinbutton').getAttribute('aria-invalid')).toBe('true');
  await form.getByLabel('No', { exact: true }).check();
  await form.getByRole('spinbutton').fill('5000');
  await see(button('Answer')).toBeEnabled();
  await see(button('More below')).toBeHidden();
});

test('the transcript keeps to its end while the diff in a prompt is highlighted', async () => {
  const { page, send, transcript, button } = await openScreen({ window, config: { permissions: 'ask' } });
  const diffs = [{ path: 'a.txt', newText: 'new\n'.repeat(9) }];
  await send({ say: 'A line\n\n'.repeat(9) }, { ask: 'Go on' }, { ask: 'Edit', diffs });
  await button('Deny').click();
  await see(page.getByRole('alert').locator('[data-line]')).toHaveCount(9);
  // A scroll event comes with the next frame.
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  expect(await button('Go to the end').count()).toBe(0);
  await see(transcript.getByText('Needs your answer')).toBeInViewport();
});

test('a comment whose lines have moved says that its numbers are those of now', async () => {
  const { workspace, send, button, review, receipts } = await openScreen({ window });
  await send({ edit: 'a.txt', content: 'one\n' });
  await see(receipts).toHaveCount(1);
  writeFiles(workspace, { 'a.txt': 'heading\none\n' });
  await button('Review').click();
  await button('Comment').click();
  await see(review).toContainText('Now line 2');
  expect(await review.innerText()).toContain('Line 1');
});

test('the reason why an option is refused comes into sight', async () => {
  const { button, dialog } = await openScreen({ window });
  await button('Turn options').click();
  await dialog.getByLabel('Fix rounds').fill('99');
  const reason = dialog.getByText('Use a whole number');
  await see(reason).toBeInViewport({ ratio: 0.9 });
  await dialog.getByText('For turns in').scrollIntoViewIfNeeded();
  await button('Done').click();
  await see(reason).toBeInViewport({ ratio: 0.9 });
  expect(await dialog.getByLabel('Fix rounds').inputValue()).toBe('99');
});

test('Doctor offers only commands to copy, and a race says where it writes and that it was applied', async () => {
  const { page, server, send, button, dialog, posture, receipts } = await openScreen({ window });
  await button('Doctor').click();
  await see(page.getByText('Set ANTHROPIC_API_KEY.')).toBeVisible();
  await see(button('Copy')).toHaveCount((await server.client.doctor()).external_agents.length);

  await button('New conversation').click();
  await button('Race').click();
  await page.getByRole('button', { name: /^Custom/ }).click();
  await button('Save', dialog).click();
  await see(posture).toContainText('writes stay inside the attempt’s copy');
  await send({ edit: 'a.txt' });
  await see(button('Delete race')).toBeVisible();
  await button('Apply').first().click();
  await see(receipts).toHaveCount(1);
  await page.goBack();
  await see(page.getByRole('link', { name: 'See the one that was applied' })).toBeVisible();
  expect(await page.getByRole('main').innerText()).not.toContain('before you apply');
});
