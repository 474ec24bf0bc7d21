import { expect, test } from 'vitest';
import { PIXEL_PNG } from '../support/pixel.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, endedTurns, openScreen, see } from './screen.ts';

test('a mention, a pasted image, a command, a model and a mode reach the agent', async () => {
  const { send, page, message, receipts, server, button } = await openScreen({
    agent: { script: [{ inspect: true }] },
  });
  await send('hello');
  await see(receipts).toHaveCount(1);
  const { features } = await server.client.session((await server.client.sessions())[0].id);
  const [command, model] = [features.commands[0].name, features.models.at(-1)];

  await message.pressSequentially(`/${command.slice(0, 2)}`);
  await see(page.getByRole('option').first()).toContainText(command);
  await message.press('Tab');
  await message.pressSequentially('@sumtest');
  await see(page.getByRole('option')).toHaveText(['sum.test.js']);
  expect(await accessibilityFaults(page)).toEqual([]);
  await message.press('Enter');
  await see(message).toHaveValue(`/${command} @sum.test.js `);

  await message.evaluate(
    (field, bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], 'shot.png', { type: 'image/png' }));
      field.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
    },
    [...PIXEL_PNG],
  );
  await see(page.getByAltText('Attached image')).toHaveJSProperty('naturalWidth', 1);
  await page.getByRole('button', { name: /^Model/ }).click();
  await page.getByRole('menuitemradio', { name: model.name }).click();
  await page.getByRole('button', { name: /^Mode:/ }).click();
  await page.getByRole('menuitemradio', { name: 'plan' }).click();
  await button('Send').click();

  await expect.poll(() => endedTurns(server)).toHaveLength(2);
  const seen = JSON.parse((await server.client.log())[0].answer);
  expect(seen).toMatchObject({ mode: 'plan', model: model.id });
  expect(seen.prompt).toContainEqual(
    expect.objectContaining({ type: 'image', data: PIXEL_PNG.toString('base64') }),
  );
  expect(JSON.stringify(seen.prompt.filter(({ type }) => type.startsWith('resource')))).toContain(
    'sum.test.js',
  );
});

test('the posture line follows project settings that a turn has changed', async () => {
  const { send, posture, workspace, page } = await openScreen({
    files: { '.chimera.jsonc': JSON.stringify({ write_region: ['src/**'] }) },
  });
  await send({ say: 'Begun' }, { waitFor: 'go' });
  await see(page.getByText('Begun', { exact: true })).toBeVisible();
  await see(posture).toContainText('src/**');
  writeFiles(workspace, { '.chimera.jsonc': '{}', go: '' });
  await expect.poll(() => posture.textContent(), { timeout: 45_000 }).not.toContain('src/**');
});

test('an agent that declares nothing gets no pickers', async () => {
  const { send, page, message, receipts } = await openScreen({ agent: { bare: true } });
  await send('hello');
  await see(receipts).toHaveCount(1);
  await message.pressSequentially('/');
  expect(
    await page
      .getByRole('button', { name: /^(Model|Mode|Attach)/ })
      .or(page.getByRole('listbox'))
      .count(),
  ).toBe(0);
});

test('Enter does not send during IME composition, nor with Shift', async () => {
  const { page, message, posture, receipts, server } = await openScreen();
  await see(posture).not.toBeEmpty();
  await message.press('a');
  await message.press('Shift+Enter');
  const keyboard = await page.context().newCDPSession(page);
  await keyboard.send('Input.imeSetComposition', { text: 'にほん', selectionStart: 3, selectionEnd: 3 });
  await keyboard.send('Input.dispatchKeyEvent', {
    type: 'rawKeyDown',
    key: 'Enter',
    windowsVirtualKeyCode: 13,
  });
  await keyboard.send('Input.insertText', { text: '日本' });
  await see(message).toHaveValue('a\n日本');

  await message.press('Enter');
  await see(receipts).toHaveCount(1);
  expect((await server.client.log()).map((receipt) => receipt.message)).toEqual(['a\n日本']);
});

test('what is typed while the first turn starts is all in the draft', async () => {
  const { send, page, message, receipts } = await openScreen();
  await send('hello');
  let typed = '';
  while (!(await receipts.isVisible())) {
    await page.keyboard.type(String(typed.length % 10));
    typed += typed.length % 10;
  }
  expect(await message.inputValue()).toBe(typed);
});

test('a turn that cannot start says why and gives the draft back', async () => {
  const { send, page, message } = await openScreen({ config: { agent_command: undefined }, agent: null });
  await send('my long thought');
  await see(page.getByRole('alert')).toContainText('API_KEY');
  expect(await message.inputValue()).toBe('my long thought');
});

test('an agent that needs a login says how', async () => {
  const { send, transcript, server, receipts } = await openScreen({ agent: { start: 'logged out' } });
  await send('hello');
  await see(receipts).toContainText('Ended with an error');
  const [{ error }] = await server.client.log();
  expect(error.fix).toMatch(/log.?in/i);
  await see(transcript.getByRole('alert')).toContainText(
    'Log in to the agent (Run scripted login in a terminal). If it takes a key, name that under “Variables forwarded” in Turn options.',
  );
});

test('S3, B11: project settings wait for trust, and an allow line can be remembered and removed', async () => {
  const outside = tempFolder();
  const { page, button, dialog, posture, send, receipts } = await openScreen({
    files: { '.chimera.jsonc': JSON.stringify({ allow_write: [outside] }) },
    config: {
      verify: 'test -n "$DEPLOY_TOKEN" || { echo DEPLOY_TOKEN is not set; exit 1; }',
    },
    env: { DEPLOY_TOKEN: 'a-token-for-the-checks' },
  });
  await button('Read them').click();
  await see(dialog).toContainText(outside);
  await see(page.locator('[role=note]')).not.toContainText(outside);
  await button('Trust').click();
  await see(posture).toContainText(outside);
  await see(button('Read them')).toBeHidden();

  await send({ edit: 'a.txt', content: 'a' });
  await see(receipts).toContainText('--verifier-pass-env DEPLOY_TOKEN');
  await see(receipts).toContainText('The checks needed something that Chimera withheld.');
  await button('Allow in this workspace').click();
  await see(button('Allowed from now on')).toBeVisible();
  await send({ edit: 'a.txt', content: 'b' });
  await see(receipts.last()).toContainText('Checks passed');

  await button('Turn options').click();
  await button('Remove --verifier-pass-env DEPLOY_TOKEN').click();
  await expect.poll(() => dialog.textContent()).not.toContain('Allowed in this workspace');
  await button('Done').click();
  await send({ edit: 'a.txt', content: 'c' });
  await see(receipts.last()).toContainText('--verifier-pass-env DEPLOY_TOKEN');
});
