import { expect, test } from 'vitest';
import { readText } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('the transcript and the receipt list the files of each tool call, and undo starts from any of them', async () => {
  const { send, button, receipts, workspace, page, transcript } = await openScreen({
    files: { 'a.txt': '', 'b.txt': '' },
  });
  await send({ edit: 'a.txt', content: 'one' }, { shell: 'echo two > a.txt; echo two > b.txt' });
  await see(transcript.getByRole('button', { name: /^echo two/ })).toContainText(/Changed\s*a.txt, b.txt/);
  await receipts.getByText('Changes by tool call').click();
  const second = receipts.getByRole('listitem').filter({ hasText: '2. echo two' });
  await see(second).toContainText('a.txt, b.txt');
  expect(await accessibilityFaults(page)).toEqual([]);
  await second.getByRole('button', { name: 'Undo from here' }).click();
  await see(button('Redo')).toBeVisible();
  expect([readText(workspace, 'a.txt'), readText(workspace, 'b.txt')]).toEqual(['one', '']);
});
