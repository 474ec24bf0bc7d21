import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { script } from '../support/scripted-agent.ts';
import { writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('an earlier message is edited and run again: its turns are undone, forgotten, and still there to open', async () => {
  const { send, page, button, message, transcript, receipts, editButtons, workspace, server } =
    await openScreen({
      files: { 'a.txt': 'one\n' },
      window: { viewport: { width: 1280, height: 620 } },
    });
  const done = (text) => see(receipts.last()).toContainText(text);
  await send('The word is heron');
  await done('No files changed');
  await send({ edit: 'a.txt', content: 'walrus\n' });
  await done('a.txt');
  const notice = page.getByRole('region', { name: 'Edit this message' });
  const editLast = () => editButtons.last().click();
  await editLast();
  await see(message).toHaveValue(/walrus/);
  await button('Cancel', notice).click();
  await see(message).toHaveValue('');

  await editLast();
  // Another client goes on with the conversation, and the user edits the file.
  const [{ id }] = await server.client.sessions();
  await server.client.runTurn({ session_id: id, message: script({ edit: 'newt.txt' }) });
  writeFiles(workspace, { 'a.txt': 'mine\n' });
  await page.reload();
  await see(notice).toContainText('Sending undoes its turn and the later ones (1)');
  await send('The word is otter');
  await see(page.getByRole('alert')).toContainText('Nothing was changed or sent');
  await see(message).toHaveValue('The word is otter');
  await see(notice).toBeVisible();
  expect(await accessibilityFaults(page)).toEqual([]);

  await notice.getByLabel('Keep my version').check();
  await message.press('Enter');
  // The scripted agent says its whole prompt.
  await see(transcript).toContainText(/you may not remember.*heron.*The word is otter/s);
  await done('No files changed');
  await see(transcript).not.toContainText(/walrus|newt/);
  expect(existsSync(join(workspace, 'newt.txt'))).toBe(false);
  expect(readFileSync(join(workspace, 'a.txt'), 'utf8')).toBe('mine\n');
  await see(notice).toBeHidden();

  await page.getByRole('button', { name: 'Turns replaced by an edit (2)' }).click();
  await see(transcript).toContainText(/walrus.*newt.*Undone/s);
});
