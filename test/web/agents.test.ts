import { expect, test } from 'vitest';
import { fixingSteps, startAgentLab } from '../support/agents.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { describeTree, readText, writeFiles } from '../support/tree.ts';
import { accessibilityFaults, openLabScreen, see } from './screen.ts';

test('real Claude Code: send, stream, receipt, undo and redo; then the native loop takes over', async () => {
  await using lab = await startAgentLab();
  const { page, send, button, transcript, receipts, workspace, posture, dialog } = await openLabScreen(lab);
  const before = describeTree(workspace);
  const ending = Promise.withResolvers();
  lab.script('claude', [...fixingSteps.slice(0, -1), () => ending.promise]);

  await button('Claude Code').click();
  await see(posture).toContainText('the network is limited to listed hosts');
  await see(page.getByRole('button', { name: /^Model/ })).toBeVisible();
  await send('Fix the sum');
  await see(transcript.getByRole('button', { name: /by-shell\.txt/ })).toBeVisible();
  await see(button('Stop')).toBeVisible();
  ending.resolve({ say: 'Fixed the **sum**.' });
  await see(transcript.locator('strong')).toHaveText('sum');
  await see(receipts).toContainText(/Checks passed.*3 files changed/s);

  expect(await accessibilityFaults(page)).toEqual([]);

  const after = describeTree(workspace);
  await button('Undo').click();
  await see(button('Redo')).toBeVisible();
  expect(describeTree(workspace)).toEqual(before);
  await button('Redo').click();
  await see(button('Undo')).toBeVisible();
  expect(describeTree(workspace)).toEqual(after);

  await button('Chimera').click();
  await see(page.getByText('Chimera takes over')).toBeVisible();
  await button('Turn options').click();
  await dialog.getByLabel('Reach').selectOption('Edit files');
  expect(await accessibilityFaults(page)).toEqual([]);
  await button('Done').click();
  await see(posture).toContainText(`Edits inside ${workspace}, runs no commands.`);
  lab.script('other', [{ say: 'It was the sign.' }]);
  await send('What was wrong?');
  await see(transcript).toContainText('It was the sign.');
  expect(JSON.stringify(lab.requests('other'))).toContain('Fix the sum');

  await button('Turn options').click();
  await dialog.getByLabel('Sandbox').selectOption('Off');
  await button('Done').click();
  await button('Claude Code').click();
  await see(posture).toHaveText(/^The sandbox is off\./);
  await see(posture).not.toContainText(workspace);
});

test('a race shows its attempts side by side, and the best is applied and undone', async () => {
  await using lab = await startAgentLab();
  const { page, button, dialog, message, workspace, receipts } = await openLabScreen(lab);
  const sum = (body) => `export const sum = (a, b) => ${body};\n`;
  async function enter(...script) {
    await page.getByRole('button', { name: /^Custom/ }).click();
    await dialog.getByRole('textbox').fill(scriptedAgent({ script }));
    await button('Save').click();
  }
  await enter({ edit: 'sum.js', content: sum('a * b') }, { say: 'Multiplied.' });
  await button('Race').click();
  await enter({ ask: 'Add them', allowed: [{ edit: 'sum.js', content: sum('a + b') }] });
  await page.getByRole('button', { name: /^Permissions/ }).click();
  await page.getByRole('menuitemradio', { name: 'Ask me' }).click();
  await message.fill('Fix the sum');
  await button('Send').click();

  await see(page).toHaveTitle(/Needs your answer/);
  await button('Allow once').click();
  const lanes = page.getByRole('region', { name: /^Custom/ });
  await see(lanes).toHaveText([/Custom 2Best.*Checks passed/s, /Checks failed.*Multiplied/s]);
  const [first, second] = [await lanes.first().boundingBox(), await lanes.last().boundingBox()];
  expect(second.y).toBe(first.y);
  expect(await accessibilityFaults(page)).toEqual([]);
  await button('Review', lanes.last()).click();
  await see(page.getByRole('complementary')).toContainText('a * b');
  await page.keyboard.press('Escape');

  writeFiles(workspace, { 'sum.js': sum('0') });
  await button('Apply', lanes.first()).click();
  await see(dialog).toContainText('sum.js');
  await button('Overwrite').click();
  await see(receipts).toContainText('Checks passed');
  expect(readText(workspace, 'sum.js')).toBe(sum('a + b'));
  await button('Undo').click();
  await expect.poll(() => readText(workspace, 'sum.js')).toBe(sum('0'));
});

test.each([
  ['codex', 'Codex'],
  ['opencode', 'OpenCode'],
])('real %s behind the screen: it asks, fixes the test, is reviewed and is undone', async (agent, name) => {
  // Codex's own sandbox does not start inside Chimera's as root.
  await using lab = await startAgentLab({ normalUser: true });
  const { send, button, pick, receipts, review, transcript, workspace } = await openLabScreen(lab);
  const before = describeTree(workspace);
  lab.script(agent, [...fixingSteps.slice(0, 2), { say: 'Fixed the sum.' }]);
  await button(name).click();
  await pick('Permissions', 'Ask me');
  await send('Fix the sum in @sum.js please');
  await see(button('Allow once')).toBeVisible();
  expect(describeTree(workspace)).toEqual(before);
  await button('Allow once').click();
  await see(receipts).toContainText(/Checks passed.*1 file changed/s);
  expect(JSON.stringify(lab.requests(agent)[0])).toMatch(/Fix the sum in @sum\.js please/);

  await button('Review').click();
  await see(review).toContainText('a + b');
  await button('Undo', review).click();
  await see(button('Redo', review)).toBeVisible();
  expect(describeTree(workspace)).toEqual(before);

  // Neither can be made to ask in mid-turn, and the screen must not let the user think so.
  const step = Promise.withResolvers();
  lab.script(agent, [() => step.promise]);
  await button('Close', review).click();
  await pick('Permissions', 'Allow');
  if (agent === 'codex') await pick('Mode', 'Auto review');
  const asked = lab.requests(agent).length;
  await send('Once more');
  await expect.poll(() => lab.requests(agent).length).toBeGreaterThan(asked);
  await pick('Permissions', 'Deny');
  await see(transcript).toContainText(`${name} cannot be made to ask`);
  step.resolve({ say: 'Done.' });
});
