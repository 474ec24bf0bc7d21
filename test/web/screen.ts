import { AxeBuilder } from '@axe-core/playwright';
import { expect as playwrightExpect } from '@playwright/test';
import { afterAll, expect, onTestFinished } from 'vitest';
import { BARE_PATH } from '../support/cli.ts';
import { PIXEL_PNG } from '../support/pixel.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { failingProject, tempFolder, tempRepository } from '../support/tree.ts';
import { launchBrowser } from './browser.ts';

const PATIENCE_MS = 45_000;
const browser = launchBrowser();
afterAll(async () => (await browser).close());

/** Playwright's assertions, which wait for the page. */
export const see = playwrightExpect.configure({ timeout: PATIENCE_MS });

export async function openWindow(url, options = {}) {
  const context = await (
    await browser
  ).newContext({
    viewport: { width: 1400, height: 1000 },
    locale: 'en-US',
    reducedMotion: 'reduce',
    ...options,
  });
  return openPage(context, url);
}

/** The test fails if the page throws, or breaks the content security policy. */
export async function openPage(context, url) {
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on(
    'console',
    (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);

  const message = page.locator('#message');
  const posture = page.getByRole('note');
  return {
    page,
    message,
    posture,
    transcript: page.getByRole('log'),
    receipts: page.getByRole('region', { name: 'Receipt' }),
    // The transcript hides a row while it measures it. Without such rows, `last()` can be an earlier turn's.
    editButtons: page.getByRole('button', { name: 'Edit this message', exact: true, includeHidden: true }),
    review: page.getByRole('complementary', { name: 'Review' }),
    sidebar: page.getByRole('navigation', { name: 'Conversations' }),
    dialog: page.getByRole('dialog'),
    button: (name, within = page) => within.getByRole('button', { name, exact: true }),
    picker: (name, within = page) => within.getByRole('button', { name: new RegExp(`^${name}:`) }),
    async pick(name, choice, within = page) {
      await within.getByRole('button', { name: new RegExp(`^${name}:`) }).click();
      await page.getByRole('menuitemradio', { name: new RegExp(`^${choice}`) }).click();
    },
    /** Sends a text, or steps for the scripted agent. */
    async send(...steps) {
      await see(posture).not.toBeEmpty();
      await message.fill(typeof steps[0] === 'string' ? steps[0] : script(...steps));
      await message.press('Enter');
    },
  };
}

/** The built server on a new project, with the scripted agent configured, and a window on it. */
export async function openScreen({ files = failingProject, config = {}, agent = {}, env = {}, window } = {}) {
  const workspace = tempRepository(files);
  const settings = { agent_command: agent ? scriptedAgent(agent) : undefined, verify: false, ...config };
  const home = tempFolder({ 'config.jsonc': JSON.stringify(settings) });
  const start = (port) =>
    startServer(workspace, { port, env: { CHIMERA_HOME: home, PATH: BARE_PATH, ...env } });
  const server = await start();
  return {
    workspace,
    home,
    server,
    restart: () => start(server.port),
    ...(await openWindow(server.appUrl, window)),
  };
}

/** On the real agents of a lab. `options` are those of `lab.serve`. */
export async function openLabScreen(lab, options) {
  const workspace = tempRepository(failingProject);
  const server = await lab.serve(workspace, options);
  await server.expose();
  return { workspace, server, ...(await openWindow(server.app_url)) };
}

/** axe's serious and critical findings on the page as it stands, in both themes. */
export async function accessibilityFaults(page) {
  const faults = [];
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.waitForFunction(
      () => !document.getAnimations().some((animation) => animation instanceof CSSTransition),
    );
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ resultTypes: ['violations'] })
      .analyze();
    for (const { id, impact, nodes } of violations)
      if (impact === 'serious' || impact === 'critical')
        faults.push(
          ...nodes.map((node) => `${colorScheme} ${id}: ${node.html.slice(0, 160)} ${node.failureSummary}`),
        );
  }
  return faults;
}

export const dropImage = (target) =>
  target.evaluate(
    (element, bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], 'shot.png', { type: 'image/png' }));
      element.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
    },
    [...PIXEL_PNG],
  );

/** The log also lists a turn that is still running. */
export const endedTurns = async ({ client }) => (await client.log()).filter(({ running }) => !running);
