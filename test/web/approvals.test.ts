import { expect, test } from 'vitest';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('C2: the prompt shows a command line by line, and an edit as a diff of each file', async () => {
  const { send, page, button, transcript } = await openScreen({
    files: { 'a.txt': 'kept\nold\n' },
    config: { permissions: 'ask' },
    window: { viewport: { width: 1280, height: 620 } },
  });
  const command = '# list only\nrm -rf docs\necho\u00a0# no comment';
  await send(
    { ask: command, kind: 'execute', input: { command, cwd: 'sub' } },
    { ask: 'Edit files', diffs: ['a.txt', 'b.txt'].map((path) => ({ path, newText: 'kept\n' })) },
  );
  const prompt = page.getByRole('alert', { name: 'Permission needed' });
  const lines = prompt.getByRole('list', { name: 'Command' }).getByRole('listitem');
  await see(lines).toHaveText(['# list only', 'rm -rf docs', 'echo<U+00A0># no comment']);
  await see(lines.last()).toBeInViewport();
  await see(prompt).toContainText('3 lines · Runs in sub');
  expect(await prompt.innerText()).not.toContain('only rm');
  expect(await accessibilityFaults(page)).toEqual([]);

  await button('Deny').click();
  await see(transcript).toContainText('Denied: # list only ⏎ rm -rf docs');
  await see(prompt).toContainText(/a\.txt−1.*b\.txt\+1/s);
  await see(prompt.locator('[data-line-type="change-deletion"]', { hasText: 'old' })).toBeVisible();
});
