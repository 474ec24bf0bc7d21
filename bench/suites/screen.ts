// P9: the weight of the first screen, and how long a large conversation or change takes to open against a small one.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { scriptedAgent } from '../../test/support/scripted-agent.ts';
import { startServer } from '../../test/support/server.ts';
import { launchBrowser } from '../../test/web/browser.ts';
import { formatMs, type Row, sideBySide } from '../measure.ts';

const RUNS = 11;
const MAX_KILOBYTES = 250;
const MAX_RATIO = 2;
const TASKS = 16;
const PAUSE = { shell: 'sleep 1', silent: true };

/** At least three events a round: text, and a tool call that starts and ends. */
const work = (rounds: number) => [
  {
    times: rounds,
    steps: [
      { say: 'The **parser** drops the last field, ' },
      { say: 'so `readRow` needs ' },
      { say: 'another look.' },
      { tool: 'Read src/parser.ts', kind: 'read', output: 'const row = readRow(line);\n'.repeat(10) },
    ],
  },
  { tool: 'The last step' },
];

const change = (files: number) => [
  {
    shell: `mkdir ${files}; for n in $(seq ${files}); do seq -f 'const line%g = 1;' 10 > ${files}/$n.js; done`,
  },
];

/** From the click until the frame after `text` is in the page, the diff viewer's shadow roots included. */
const timeClick = (page: Page, selector: string, text: string) =>
  page.locator(selector).evaluate(async (element: HTMLElement, wanted) => {
    const start = performance.now();
    element.click();
    const roots = () => [
      document.body,
      ...[...document.querySelectorAll('diffs-container')].map((diff) => diff.shadowRoot),
    ];
    while (!roots().some((root) => root?.textContent?.includes(wanted)))
      await new Promise(requestAnimationFrame);
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
  }, text);

function ratioRow(work: string, largeMs: number, small: string, smallMs: number): Row {
  const ratio = largeMs / smallMs;
  return {
    id: 'P9',
    work,
    chimera: formatMs(largeMs),
    rival: `${small}: ${formatMs(smallMs)}`,
    result: `${ratio.toFixed(1)}x its time`,
    target: `≤ ${MAX_RATIO}x`,
    met: ratio <= MAX_RATIO,
  };
}

async function firstScreen(page: Page, url: string): Promise<Row> {
  const scripts: Promise<Buffer>[] = [];
  page.on(
    'response',
    (response) => response.request().resourceType() === 'script' && scripts.push(response.body()),
  );
  await page.goto(url);
  await page.getByRole('note').getByText(/\w/).waitFor();
  const kilobytes = (await Promise.all(scripts)).reduce((sum, body) => sum + gzipSync(body).length, 0) / 1000;
  page.removeAllListeners('response');
  return {
    id: 'P9',
    work: 'JavaScript of the first screen, by gzip',
    chimera: `${kilobytes.toFixed(0)} KB`,
    rival: 'none',
    result: `${((100 * kilobytes) / MAX_KILOBYTES).toFixed(0)}% of the limit`,
    target: `≤ ${MAX_KILOBYTES} KB`,
    met: kilobytes <= MAX_KILOBYTES,
  };
}

export async function* measure(scratch: string): AsyncGenerator<Row> {
  const workspace = join(scratch, 'project');
  mkdirSync(workspace);
  writeFileSync(join(process.env.CHIMERA_HOME!, 'config.jsonc'), JSON.stringify({ max_agents: TASKS + 1 }));
  await using browser = await launchBrowser();
  const { client, appUrl, stop } = await startServer(workspace, { shared: true, cwd: workspace });
  try {
    const page = await browser.newPage({ viewport: { width: 1600, height: 900 }, locale: 'en-US' });
    yield await firstScreen(page, appUrl);

    async function converse(steps: object[], turns: number, leastEvents = 0) {
      let id: string | undefined;
      const turn = {
        provider: 'custom',
        provider_command: scriptedAgent({ script: steps }),
        verify: false,
      } as const;
      for (let done = 0; done < turns; done++)
        id = (await client.runTurn({ ...turn, message: 'Fix the parser', session_id: id })).session_id;
      const events = (await client.session(id!)).turns.reduce((sum, { event_count }) => sum + event_count, 0);
      if (events < leastEvents) throw new Error(`The conversation has only ${events} events.`);
      return id!;
    }
    // Leaving a conversation drops what was read of it, so each opening reads it from the server again.
    async function open(id: string, text: string) {
      await page.getByRole('button', { name: 'New conversation', exact: true }).click();
      await page.getByRole('note').getByText(/\w/).waitFor();
      return timeClick(page, `a[href="#session=${id}"]`, text);
    }

    const conversations = [
      await converse(work(6), 1),
      await converse(work(1700), 1, 5000),
      await converse(work(16), 100, 5000),
    ];
    const [short, longTurn, manyTurns] = await sideBySide(
      RUNS,
      ...conversations.map((id) => () => open(id, 'The last step')),
    );
    yield ratioRow(
      'Open a conversation of 5,000 events in one turn',
      longTurn,
      'one of about 25 events',
      short,
    );
    yield ratioRow(
      'Open a conversation of 5,000 events in 100 turns',
      manyTurns,
      'one of about 25 events',
      short,
    );

    const changes = [await converse(change(3), 1), await converse(change(2000), 1)];
    const review = (id: string) => async () =>
      (await open(id, 'files changed')) + (await timeClick(page, 'button:text-is("Review")', 'line10'));
    const [few, many] = await sideBySide(RUNS, ...changes.map(review));
    yield ratioRow('Open the receipt and the review of 2,000 files', many, 'of 3 files', few);

    const busy = {
      provider_command: scriptedAgent({
        script: [{ times: 10_000, steps: [...work(1), ...change(5), PAUSE] }],
      }),
      message: 'Keep working',
      verify: false,
    } as const;
    await Promise.all(
      Array.from({ length: TASKS }, (_, at) => client.startTurn({ ...busy, task: `task-${at}` })),
    );
    while (!(await client.tasks.list()).every(({ files }) => files > 0)) await sleep(500);
    // The list shows only the latest conversations.
    const latest = await converse(work(6), 1);
    const [crowded] = await sideBySide(RUNS, () => open(latest, 'The last step'));
    const crowdedRow = ratioRow(
      `Open a conversation while ${TASKS} tasks are at work`,
      crowded,
      'while none is',
      short,
    );
    yield { ...crowdedRow, target: null, met: null };
  } finally {
    await stop();
  }
}
