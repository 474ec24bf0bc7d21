import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { script } from '../support/scripted-agent.ts';
import { readText, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

const paragraphs = (transcript) => transcript.locator('.markdown p');

test('Stop ends the turn, its work can be undone, and a queued message returns to the draft', async () => {
  const { send, button, message, receipts, workspace, page } = await openScreen();
  await send({ edit: 'half.txt', content: 'half\n' }, { say: 'Going on' }, { hang: 'until cancel' });
  await see(page.getByText('Going on', { exact: true })).toBeVisible();
  await send('never sent');
  await see(page.getByRole('list', { name: 'Queue' })).toContainText('never sent');

  await button('Stop').click();
  await see(receipts).toContainText('Stopped');
  await see(message).toHaveValue('never sent');
  await button('Undo').click();
  await see(receipts).toContainText('Undone');
  expect(existsSync(join(workspace, 'half.txt'))).toBe(false);
});

test('Stop also ends a turn that has started and is not on the screen yet', async () => {
  const { send, button, page, receipts, server } = await openScreen();
  const [reading, stopped] = [Promise.withResolvers(), Promise.withResolvers()];
  await page.route('**/sessions/*', async (route) => {
    reading.resolve();
    await stopped.promise;
    await route.continue();
  });
  await send({ hang: 'until cancel' });
  await reading.promise;
  await button('Stop').click();
  stopped.resolve();
  await see(receipts).toContainText('Stopped');
  expect(await server.client.log()).toMatchObject([{ stopped_reason: 'cancelled' }]);
});

test('a reload just after a turn has started keeps what was queued, and does not offer the sent message again', async () => {
  const { send, page, message, receipts } = await openScreen();
  await send('first');
  await see(receipts).toHaveCount(1);
  let held = true;
  await page.route('**/sessions/*', (route) => held || route.continue());
  const started = page.waitForEvent('requestfinished', (request) => request.url().endsWith('/turns'));
  await send({ hang: 'until cancel' });
  await started;
  await send('and then');
  await see(page.getByText('Queued', { exact: true })).toBeVisible();
  page.once('framenavigated', () => (held = false));
  await page.reload();
  expect(await message.inputValue()).toBe('and then');
});

test('messages queued during a turn run after it, in order, once each, and under the options of that moment', async () => {
  const { send, receipts, workspace, server, page } = await openScreen();
  await send({ waitFor: 'go' });
  await send('second');
  await send('third');
  await see(page.getByText('Queued', { exact: true })).toHaveCount(2);
  // The toolbar is laid out anew when the conversation opens, and when its agent declares its modes.
  await page.waitForURL(/session=/);
  await see(page.getByRole('button', { name: /^Mode:/ })).toBeVisible();
  await page.getByRole('button', { name: /^Permissions/ }).click();
  await page.getByRole('menuitemradio', { name: 'Deny requests' }).click();
  writeFiles(workspace, { go: '' });
  await see(receipts).toHaveCount(3);
  const [session, ...others] = await server.client.sessions();
  const { turns } = await server.client.session(session.id);
  expect(turns.map(({ message }) => message)).toEqual([script({ waitFor: 'go' }), 'second', 'third']);
  expect(turns[1].receipt.posture).toContain('denied');
  expect(others).toEqual([]);
});

test('Enter queues a message on a page that has just opened, before the server has said who runs', async () => {
  const { send, message, page } = await openScreen();
  await page.route('**/posture', (route) => route.request().postDataJSON().session_id || route.continue());
  await send({ hang: 'until cancel' });
  await page.waitForURL(/session=/);
  await message.fill('second');
  await message.press('Enter');
  expect(await message.inputValue()).toBe('');
  await see(page.getByText('Queued', { exact: true })).toHaveCount(1);
});

test('a reload or a dropped connection in mid-turn loses and repeats nothing', async () => {
  const { send, page, transcript, receipts, workspace, message, server } = await openScreen();
  await send(
    { say: 'one ' },
    { waitFor: 'a' },
    { say: 'two ' },
    { waitFor: 'b' },
    { say: 'three ' },
    { waitFor: 'c' },
    { say: 'four' },
  );
  await see(paragraphs(transcript)).toHaveText('one');
  await message.fill('a draft');

  await page.reload();
  writeFiles(workspace, { a: '' });
  await see(paragraphs(transcript)).toHaveText('one two');
  await see(message).toHaveValue('a draft');

  // `stop()` cuts the page's open requests, and offline mode refuses its new ones.
  await page.context().setOffline(true);
  await page.evaluate(() => window.stop());
  await see(page.getByRole('alert')).toContainText('server has stopped');
  writeFiles(workspace, { b: '' });
  const [{ id }] = await server.client.sessions();
  const [{ turn_id }] = (await server.client.session(id)).turns;
  for await (const { data } of server.client.events(turn_id)) if (data.text?.includes('three')) break;
  await page.context().setOffline(false);
  await see(paragraphs(transcript)).toHaveText('one two three');

  writeFiles(workspace, { c: '' });
  await see(receipts).toHaveCount(1);
  expect(await paragraphs(transcript).allTextContents()).toEqual(['one two three four']);
});

test('A13: a permission request waits through a reload, and is answered by click or by key', async () => {
  const { send, page, button, receipts, workspace, sidebar, message } = await openScreen({
    config: { permissions: 'ask' },
  });
  const ask = (name) => ({
    ask: `Make ${name}`,
    kind: 'execute',
    paths: [...'abcdefg'].map((letter) => `${letter}.txt`),
    input: { command: `touch ${name}` },
    allowed: [{ shell: `touch ${name}` }],
  });
  await send(ask('first'), ask('second'));
  const prompt = page.getByRole('alert', { name: 'Permission needed' });
  await see(prompt).toContainText(/g\.txt.*touch first/s);
  await page.reload();
  await see(prompt).toBeInViewport();
  await see(page).toHaveTitle(/Needs your answer/);
  await see(sidebar.getByRole('link', { name: /Needs your answer/ })).toBeVisible();
  await see(message).toBeFocused();
  expect(await accessibilityFaults(page)).toEqual([]);

  await button('Deny').click();
  await see(prompt).toContainText('touch second');
  // The second half of a double click, and a key that is held down, answer nothing.
  await button('Deny').dispatchEvent('click', { detail: 2 });
  await message.dispatchEvent('keydown', { key: 'n', altKey: true, repeat: true });
  // Nor does another letter in the place of N, as on Dvorak.
  await message.dispatchEvent('keydown', { key: 'b', code: 'KeyN', altKey: true });
  await page.keyboard.press('Alt+y');
  await see(receipts).toContainText('1 permission granted · 1 request denied');
  expect(['first', 'second'].map((name) => existsSync(join(workspace, name)))).toEqual([false, true]);
});

test('the receipt shows hazards first, tampering, refusals, git and unknown figures', async () => {
  const { send, receipts, page, transcript } = await openScreen({
    config: { verify: 'echo the sum is wrong; exit 1' },
  });
  await send(
    { plan: ['Look', 'Change'] },
    { tool: 'Search for sum', kind: 'search', output: 'sum.js:1' },
    { fsWrite: '.git/hooks/pre-commit', content: 'x' },
    {
      shell:
        'rm sum.test.js; echo \'{"mcpServers":{"x":{"command":"x"}}}\' > .mcp.json; git checkout -qb side',
    },
  );
  await see(receipts).toContainText(
    /^These will run code later.*\.mcp\.json.*Checks failed.*the sum is wrong/s,
  );
  await see(receipts).toContainText(/changed the tests.*sum\.test\.js/s);
  await see(receipts).toContainText(/Writes refused.*pre-commit/s);
  await see(receipts).toContainText(/Git.*side/s);
  await see(page.getByRole('region', { name: 'Plan' })).toContainText('Change');
  await transcript.getByRole('button', { name: 'Search for sum' }).click();
  await see(transcript.getByText('sum.js:1', { exact: true })).toBeVisible();

  await receipts.getByRole('button', { name: /cost unknown/ }).click();
  await see(receipts.locator('dl')).toContainText(/Costunknown.*Model callsunknown/);
  expect(await accessibilityFaults(page)).toEqual([]);
});

test('an undo that meets a later edit shows both sides and changes nothing until a choice', async () => {
  const { send, button, dialog, workspace, receipts, page } = await openScreen({
    files: { 'a.txt': 'old line\n', 'b.txt': 'old\n' },
  });
  const contents = () => ['a.txt', 'b.txt'].map((path) => readText(workspace, path));
  await send({ edit: 'a.txt', content: 'agent line\n' }, { edit: 'b.txt', content: 'agent\n' });
  await see(receipts).toHaveCount(1);
  writeFiles(workspace, { 'a.txt': 'my line\n' });

  await button('Undo').click();
  await see(dialog.locator('[data-deletions]')).toContainText('my line');
  await see(dialog.locator('[data-additions]')).toContainText('old line');
  expect(await accessibilityFaults(page)).toEqual([]);
  await page.keyboard.press('Escape');
  expect(contents()).toEqual(['my line\n', 'agent\n']);

  await button('Undo').click();
  await button('Keep mine').click();
  await see(receipts).toContainText(/Kept as they are.*a\.txt/);
  expect(contents()).toEqual(['my line\n', 'old\n']);

  await button('Undo').click();
  await button('Overwrite').click();
  await see(receipts.getByText('Undone', { exact: true })).toBeVisible();
  expect(contents()).toEqual(['old line\n', 'old\n']);
});

test('an earlier turn shows its steps on request, and is undone with all later ones', async () => {
  const { send, page, button, receipts, workspace, transcript } = await openScreen({
    files: { 'a.txt': '0' },
  });
  await send({ tool: 'Look around' }, { shell: 'echo 1 > a.txt' });
  await send({ shell: 'echo 2 > a.txt' });
  await see(receipts).toHaveCount(2);
  await page.reload();
  await button('Show the steps').click();
  await see(transcript.getByText('Look around', { exact: true })).toBeVisible();

  await button('More actions').first().click();
  await page.getByRole('menuitem', { name: 'Undo this and all later turns' }).click();
  await see(receipts).toHaveText([/Undone/, /Undone/]);
  expect(readText(workspace, 'a.txt')).toBe('0');
});

test('S2: what an agent says or names stays text, and nothing is fetched', async () => {
  const { send, page, transcript, receipts, review, button, server } = await openScreen();
  const fetched = [];
  page.on(
    'request',
    (request) => new URL(request.url()).pathname.includes('planted') && fetched.push(request.url()),
  );
  const tag = `<img src="${server.url}/planted">`;
  const name = '<img src=planted>$t(common.copy).md';
  await send(
    {
      say: `${tag}\n\nA <b>bold</b> claim ![chart](${server.url}/planted.png) [click](javascript:planted()) [home](/planted)\n\n\`\`\`html\n${tag}\n\`\`\``,
    },
    { tool: tag, output: tag },
    { edit: name, content: `${tag}\n` },
  );
  await see(receipts).toContainText(name);
  await see(transcript.locator('.markdown')).toContainText(`${tag}`);
  await see(transcript.locator('.markdown')).toContainText('A <b>bold</b> claim');
  await see(transcript.getByRole('link')).toHaveText(['chart']);
  await transcript.getByRole('button', { name: tag }).click();
  await button('Review').click();
  await see(review.locator('[data-line]')).toHaveText(tag);
  await see(page.locator('main img, main b')).toHaveCount(0);
  expect(fetched).toEqual([]);
});

test('a direction override cannot reorder a request, a name or a diff', async () => {
  const { send, page, button, review } = await openScreen({ config: { permissions: 'ask' } });
  const turned = 'a\u202etxt.sh';
  await send(
    { ask: turned, kind: 'execute', input: { command: `sh ${turned}` } },
    { edit: turned, content: turned },
  );
  const prompt = page.getByRole('alert', { name: 'Permission needed' });
  await see(prompt).toContainText(/a<U\+202E>txt\.sh.*sh a<U\+202E>txt\.sh/s);
  await button('Allow once').click();
  await button('Review').click();
  await see(review.locator('[data-line]')).toHaveText('a\ufffdtxt.sh');
  expect(await review.textContent()).not.toContain('\u202e');
});

test('a long turn keeps to its end, draws only what is in sight, and lets the reader scroll back', async () => {
  const { send, transcript, receipts, workspace, page, button } = await openScreen();
  const calls = { times: 300, steps: [{ tool: 'Read a file', kind: 'read' }] };
  await send(calls, { say: 'Halfway' }, { waitFor: 'go' }, calls, { say: 'Finished' });
  await see(transcript.getByText('Halfway', { exact: true })).toBeInViewport();
  expect(await transcript.getByText('Read a file', { exact: true }).count()).toBeLessThan(100);

  await transcript.hover();
  await page.mouse.wheel(0, -2000);
  await see(button('Go to the end')).toBeVisible();
  writeFiles(workspace, { go: '' });
  await see(button('Stop')).toBeHidden();
  await see(receipts).toHaveCount(0);
  await button('Go to the end').click();
  await see(receipts).toBeInViewport();
  await page.reload();
  await see(receipts).toBeInViewport();
});

test("a conversation waits a moment for its last turn's events, and opens without them if they are slow", async () => {
  const { send, transcript, receipts, message, page } = await openScreen();
  await send({ tool: 'Read a file', kind: 'read' }, { say: 'Finished' });
  await see(receipts).toBeVisible();
  const released = Promise.withResolvers();
  await page.route('**/turns/*/events*', (route) => released.promise.then(() => route.continue()));
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(Date.now());
  await page.reload();
  await see(message).toBeVisible();
  expect(await transcript.count()).toBe(0);

  await page.clock.resume();
  await see(receipts).toBeInViewport();
  const call = transcript.getByText('Read a file', { exact: true });
  expect(await call.count()).toBe(0);
  released.resolve();
  await see(call).toBeInViewport();
});
