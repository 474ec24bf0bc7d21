import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PIXEL_PNG } from '../support/pixel.ts';
import { tempFolder } from '../support/tree.ts';
import { launchProfile } from './browser.ts';
import { endedTurns, openPage, openScreen, see } from './screen.ts';

async function attach(page) {
  await page
    .locator('[type=file]')
    .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: PIXEL_PNG });
  await see(page.getByAltText('Attached image')).toHaveJSProperty('naturalWidth', 1);
}

const storedValues = (page, database, store) =>
  page.evaluate(
    (names) =>
      new Promise((resolve) =>
        indexedDB.open(names[0]).addEventListener('success', ({ target }) => {
          const all = target.result.transaction(names[1]).objectStore(names[1]).getAll();
          all.addEventListener('success', () => resolve(JSON.stringify(all.result)));
        }),
      ),
    [database, store],
  );

test('an image in a draft outlives a reload, can be sent without text, and is then not kept', async () => {
  const { send, page, receipts, server, button } = await openScreen({
    agent: { script: [{ inspect: true }] },
  });
  await send('hello');
  await see(receipts).toHaveCount(1);
  await attach(page);
  await page.reload();
  await see(page.getByAltText('Attached image')).toHaveJSProperty('naturalWidth', 1);
  await button('Send').click();

  await expect.poll(() => endedTurns(server)).toHaveLength(2);
  const [{ message, answer }] = await server.client.log();
  expect(message).toBe('See the attached image.');
  expect(JSON.parse(answer).prompt).toContainEqual(
    expect.objectContaining({ type: 'image', data: PIXEL_PNG.toString('base64') }),
  );
  await expect.poll(() => storedValues(page, 'chimera.images.v1', 'images')).toBe('[]');
});

test('queued messages are in the draft after the browser was killed, and not while their window lives', async () => {
  const { server, page: elsewhere, posture } = await openScreen();
  await see(posture).not.toBeEmpty();
  const token = await elsewhere.evaluate(() => localStorage.getItem('chimera.token'));
  const profile = tempFolder();
  async function launch(url) {
    const context = await launchProfile(profile);
    await context.addInitScript((value) => localStorage.setItem('chimera.token', value), token);
    return openPage(context, url);
  }
  const { send, page, message, transcript } = await launch(elsewhere.url());
  await send({ say: 'Begun' }, { hang: 'until cancel' });
  await see(transcript.getByText('Begun', { exact: true })).toBeVisible();
  await send('second');
  await attach(page);
  await send('third');
  await expect.poll(() => storedValues(page, 'chimera.unsent.v1', 'windows')).toContain('third');

  const url = page.url();
  const other = await openPage(page.context(), url);
  await see(other.posture).not.toBeEmpty();
  await see(other.message).toHaveValue('');
  await see(message).toHaveValue('');

  const closed = page.context().waitForEvent('close');
  // The lock's target is HOST-PID. The browser leads its process group.
  process.kill(-readlinkSync(join(profile, 'SingletonLock')).split('-').at(-1), 'SIGKILL');
  await closed;
  const again = await launch(url);
  await see(again.message).toHaveValue(/^second\n\nthird/);
  await see(again.page.getByAltText('Attached image')).toHaveJSProperty('naturalWidth', 1);
  expect((await server.client.sessions())[0].turn_count).toBe(1);
});
