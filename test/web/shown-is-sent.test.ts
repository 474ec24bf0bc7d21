import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { PIXEL_PNG } from '../support/pixel.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { dropImage, endedTurns, openLabScreen, openPage, openScreen, see } from './screen.ts';

const inspecting = { script: [{ inspect: true }] };

/** What the scripted agent had received in the latest turn, once there are `count` turns. */
async function received({ client }, count) {
  await expect.poll(() => endedTurns({ client })).toHaveLength(count);
  return JSON.parse((await client.log())[0].answer);
}

const modeOf = async ({ api }) => (await (await api('/api/code/features/claude')).json()).mode;

test('C1: the model and mode on the pickers are those of a new conversation, a hand-off and a race', async () => {
  const { page, server, send, pick, picker, button, receipts, dialog } = await openScreen({
    agent: inspecting,
  });
  const other = scriptedAgent({ ...inspecting, tag: 'other' });
  await server.client.runTurn({ message: 'earlier', provider_command: other, mode: 'plan', model: 'large' });
  await server.client.runTurn({ message: 'earlier', mode: 'plan', model: 'large' });
  await page.reload();

  // What the agent had last time is not what it starts with.
  await see(picker('Mode')).toHaveText('Agent’s choice');
  await see(picker('Model')).toHaveText('Agent’s choice');
  await pick('Mode', 'plan');
  await pick('Model', 'large');
  await send('first');
  expect(await received(server, 3)).toMatchObject({ mode: 'plan', model: 'large' });
  await see(receipts).toHaveCount(1);
  await see(picker('Mode')).toHaveText('plan');

  // The next conversation keeps the model and not the mode, on the pickers as in the request.
  await button('New conversation').click();
  await see(receipts).toHaveCount(0);
  await see(picker('Mode')).toHaveText('Agent’s choice');
  await see(picker('Model')).toHaveText('large');
  await send('with no new pick');
  expect(await received(server, 4)).toMatchObject({ mode: 'auto', model: 'large' });
  await see(receipts).toHaveCount(1);

  await page.keyboard.press('Control+k');
  await page.keyboard.type('Who runs: Custom');
  await page.keyboard.press('Enter');
  await dialog.getByRole('textbox').fill(other);
  await button('Save').click();
  await see(picker('Mode')).toHaveText('Agent’s choice');
  await pick('Mode', 'default');
  await send('hand-off');
  expect(await received(server, 5)).toMatchObject({ mode: 'default', model: 'small' });

  await button('New conversation').click();
  await see(picker('Model')).toHaveText('large');
  await pick('Mode', 'plan');
  await button('Race').click();
  await page.getByRole('button', { name: /^Custom/ }).click();
  await button('Save').click();
  const attempts = page.getByRole('list', { name: 'Attempts' }).getByRole('listitem');
  await see(picker('Mode', attempts)).toHaveText(['plan', 'Agent’s choice']);
  await pick('Mode', 'default', attempts.last());
  await send('race');
  await see(button('Delete race')).toBeVisible();
  const [{ lanes }] = await server.client.races.list();
  const answers = await Promise.all(lanes.map(({ turn_id }) => server.client.receipt(turn_id)));
  expect(answers.map(({ answer }) => JSON.parse(answer))).toMatchObject([
    { mode: 'plan', model: 'large' },
    { mode: 'default', model: 'small' },
  ]);
});

test('C1, C3: a configured model is shown, Ask overrules a configured mode, and Reset keeps Ask', async () => {
  const { server, send, pick, picker, button, posture } = await openScreen({
    agent: inspecting,
    config: { model: 'large', mode: 'auto' },
  });
  await see(picker('Model')).toHaveText('large');
  await see(picker('Mode')).toHaveText('auto');
  await pick('Permissions', 'Ask me');
  await button('Turn options').click();
  await button('Reset').click();
  await button('Done').click();
  await see(picker('Permissions')).toHaveText('Ask me');
  await see(picker('Mode')).toHaveText('default');
  await see(posture).toContainText('wait for your approval');
  await send('hello');
  expect(await received(server, 1)).toMatchObject({ mode: 'default', model: 'large' });
});

test('C3: with Ask, real Claude Code asks before `rm` although Accept edits was picked; Deny holds in mid-turn', async () => {
  await using lab = await startAgentLab();
  const { page, server, workspace, send, pick, picker, button, receipts } = await openLabScreen(lab);
  lab.script('claude', [{ shell: 'rm sum.js' }]);
  await pick('Mode', 'Accept edits');
  await pick('Model', 'Haiku');
  await pick('Permissions', 'Ask me');
  await see(picker('Mode')).toHaveText('Manual');
  await picker('Mode').click();
  await see(page.getByRole('menuitemradio', { name: /^Accept edits/ })).toBeDisabled();
  await page.keyboard.press('Escape');
  await send('Remove it');
  await button('Deny').click();
  await see(receipts).toHaveCount(1);
  expect(existsSync(join(workspace, 'sum.js'))).toBe(true);
  expect(lab.requests('claude')[0].model).toContain('haiku');

  // Back under Allow it runs in Accept edits, until Deny is picked while it works.
  const step = Promise.withResolvers();
  lab.script('claude', [() => step.promise]);
  await pick('Permissions', 'Allow');
  await see(picker('Mode')).toHaveText('Accept edits');
  const asked = lab.requests('claude').length;
  await send('Remove it now');
  await expect.poll(() => lab.requests('claude').length).toBeGreaterThan(asked);
  await pick('Permissions', 'Deny');
  await expect.poll(() => modeOf(server)).toBe('default');
  step.resolve({ shell: 'rm sum.js' });
  await see(receipts.last()).toContainText('1 request denied');
  await see(receipts).toHaveCount(2);
  expect(existsSync(join(workspace, 'sum.js'))).toBe(true);
});

test('C3: Deny picked in mid-turn holds at once, and Allow does not loosen that turn', async () => {
  const { page, server, workspace, send, pick, receipts, transcript, button } = await openScreen();
  const ask = (name) => ({ ask: name, allowed: [{ write: name }] });
  await send(ask('first'), { waitFor: 'go' }, ask('second'), { waitFor: 'on' }, ask('third'), {
    inspect: true,
  });
  await see(transcript).toContainText('[allow_once]');
  // The choice is the workspace's, so it counts from any of its pages.
  await button('New conversation').click();
  await pick('Permissions', 'Ask me');
  await page.goBack();
  await see(transcript).toContainText('From here on, requests wait');
  writeFiles(workspace, { go: '' });
  await see(button('Allow once')).toBeVisible();
  await pick('Permissions', 'Deny');
  await see(button('Allow once')).toBeHidden();
  await pick('Permissions', 'Allow');
  writeFiles(workspace, { on: '' });
  await see(receipts).toHaveCount(1);
  const [{ answer, posture }] = await server.client.log();
  expect(posture).toMatch(/approved automatically.*changed to ask\..*changed to deny\.$/);
  expect(answer).toMatch(/^\[allow_once\]\[reject_once\]\[reject_once\].*"mode":"default"/s);
});

test('C3: Deny picked while a race runs holds for each of its attempts', async () => {
  const { page, server, send, pick, button, dialog } = await openScreen({ config: { sandbox: 'off' } });
  const gate = tempFolder();
  await button('Race').click();
  await page.getByRole('button', { name: /^Custom/ }).click();
  await button('Save', dialog).click();
  await send({ ask: 'first' }, { waitFor: join(gate, 'go') }, { ask: 'second' });
  await see(page.getByText('[allow_once]')).toHaveCount(2);
  await button('New conversation').click();
  await pick('Permissions', 'Deny');
  await page.goBack();
  await see(page.getByText('From here on, requests are denied')).toHaveCount(2);
  writeFiles(gate, { go: '' });
  await see(button('Delete race')).toBeVisible();
  const [{ race_id }] = await server.client.races.list();
  const { attempts } = await server.client.races.get(race_id);
  expect(attempts.map(({ answer }) => answer)).toEqual(Array(2).fill('[allow_once][reject_once]'));
});

test('C4: New conversation and Memory act on the project of their own window', async () => {
  const { page, server, workspace, send, button, receipts } = await openScreen({ agent: inspecting });
  await send('first');
  await see(receipts).toHaveCount(1);
  const elsewhere = tempRepository({ 'a.txt': '' });
  const second = await openPage(page.context(), (await server.client.signInLink(elsewhere)).app_url);
  await see(second.posture).toContainText(elsewhere);

  await button('New conversation').click();
  await send('second');
  expect((await received(server, 2)).cwd).toBe(workspace);

  await button('Doctor').click();
  await second.page.reload();
  await see(second.posture).toContainText(elsewhere);
  await page.reload();
  await button('Memory').click();
  await page.getByRole('textbox', { name: 'A fact to remember' }).first().fill('Use tabs');
  await page.keyboard.press('Enter');
  await expect.poll(() => server.client.facts(workspace)).toMatchObject([{ workspace }]);
});

test('C9: a path typed in full and an image dropped on the transcript are shown, sent, and sent again', async () => {
  const { page, server, send, editButtons, message, receipts, transcript } = await openScreen({
    agent: inspecting,
    files: {
      'a b.txt': 'spaced',
      'c.txt': 'plain',
      'd.png': PIXEL_PNG,
      'c.txt.bak': 'other',
      '.env': 'KEY=not-for-the-agent',
    },
  });
  await send('hello');
  await see(receipts).toHaveCount(1);
  await dropImage(transcript);
  await see(page.getByAltText('Attached image')).toBeVisible();
  await message.fill('Compare @a b.txt with @c.txtを見て, not @.env, @d.png or me@c.txt.bak.');
  await see(page.getByLabel('Attached file')).toHaveCount(2);
  await message.press('Enter');
  const attached = async (turns) =>
    (await received(server, turns)).prompt.flatMap(({ resource, data }) => resource?.text ?? data ?? []);
  const sent = ['spaced', 'plain', PIXEL_PNG.toString('base64')];
  expect(await attached(2)).toEqual(sent);

  await page.reload();
  await see(transcript.getByAltText('Sent image')).toHaveJSProperty('naturalWidth', 1);
  await see(transcript.getByLabel('Attached file')).toHaveCount(2);
  await message.press('ArrowUp');
  await see(message).toHaveValue(/^Compare/);
  await message.press('Enter');
  expect(await attached(3)).toEqual(sent);

  await editButtons.last().click();
  await see(page.getByAltText('Attached image')).toBeVisible();
});

test('C7: a comment over removed and added lines quotes them all, with the numbers they have now', async () => {
  const middle = 'step();\n'.repeat(20);
  const { page, server, send, button, review, message } = await openScreen({
    files: { 'a.js': `first();\n${middle}oldOne();\noldTwo();\nend();\n` },
  });
  await send({
    edit: 'a.js',
    content: `one();\ntwo();\nthree();\nfirst();\n${middle}newOne();\nnewTwo();\nend();\n`,
  });
  await button('Review').click();
  await button('Undo hunk').first().click();
  await see(button('Redo hunk')).toHaveCount(1);

  await review.locator('[data-line]', { hasText: 'oldOne();' }).hover();
  await review.locator('[data-utility-button]:visible').hover();
  await page.mouse.down();
  await review.locator('[data-line]', { hasText: 'newTwo();' }).hover();
  await page.mouse.up();
  await see(review.getByRole('textbox', { name: 'Comment' })).toBeFocused();
  await page.keyboard.type('Why?');
  await see(page.getByText('a.js:22-23')).toBeVisible();
  await message.press('Enter');
  await expect
    .poll(async () => (await server.client.log())[0].answer)
    .toContain('a.js:22-23\n> -oldOne();\n> -oldTwo();\n> +newOne();\n> +newTwo();\nWhy?');
});
