// What a prompt waits for in an agent's own UI, and whether a long sitting wears. A stand-in runs Claude Code's hooks.
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { quoteArgument } from '../../src/platform/argv.ts';
import { installScriptedUi, startScriptedUi } from '../../test/terminals/scripted-ui.ts';
import { median, ratioRow, type Row, sideBySide, timeMs } from '../measure.ts';
import { shadowGit } from '../shadow-git.ts';
import { benchTree, expectUsual, runIn, usualTurns } from '../trees.ts';

const MODEL_MS = 1000;
const PROMPTS = 200;
const WARM_UP = 40;
const COMPARED = 40;
const MOST_GROWTH_KB = 1000;
const LIVE_MEMORY = join(import.meta.dirname, '../../test/soak/live-memory.entry.ts');

async function openSitting(tree: string, scratch: string, extra = {}) {
  const env = { ...installScriptedUi(mkdtempSync(join(scratch, 'bin-'))), ...extra };
  const ui = await startScriptedUi({ cwd: tree, env, args: ['--no-verify'] });
  const next = usualTurns(tree);
  /** The time in the four hooks of a prompt with one tool call. */
  async function prompt(modelMs: number, argv = next(), changed = '13 files') {
    const command = argv.map(quoteArgument).join(' ');
    const call = { tool_name: 'Bash', tool_use_id: 'call', tool_input: { command } };
    let ms = await timeMs(() => ui.begin('the usual turn'));
    await delay(modelMs);
    ms += await timeMs(() => ui.hook('PreToolUse', call));
    await ui.step({ shell: command });
    ms += await timeMs(() => ui.hook('PostToolUse', call));
    await delay(modelMs);
    let receipt = '';
    ms += await timeMs(async () => (receipt = (await ui.hook('Stop', {})).systemMessage));
    if (!receipt.includes(` · ${changed} · `)) throw new Error(`Not the expected turn: ${receipt}`);
    return ms;
  }
  return { ui, next, prompt, [Symbol.asyncDispose]: async () => void (await ui.exit()) };
}

async function* promptWait(scratch: string) {
  const tree = benchTree('LARGE');
  await using sitting = await openSitting(tree, scratch);
  const shadow = shadowGit(tree, scratch, 'tuned');
  shadow.snapshot();
  await sitting.prompt(0);
  await delay(MODEL_MS);
  async function twoSnapshots() {
    let [before, after] = ['', ''];
    // What Chimera's turns have changed is no part of its work.
    shadow.snapshot();
    const first = await timeMs(() => (before = shadow.snapshot()));
    runIn(tree, sitting.next());
    const second = await timeMs(() => (after = shadow.snapshot()));
    expectUsual(shadow.changes(before, after));
    return first + second;
  }
  // A person reads the answer before the next prompt, and the snapshot ends meanwhile.
  const thenRead = (modelMs: number) => () => sitting.prompt(modelMs).finally(() => delay(MODEL_MS));
  const [usual, instant, tuned] = await sideBySide(11, thenRead(MODEL_MS), thenRead(0), twoSnapshots);
  const work = "What a prompt waits in an agent's own UI, LARGE";
  yield ratioRow('P18', work, usual, 'tuned', tuned, 0.25);
  yield ratioRow('P18', `${work}, with a model that answers at once`, instant, 'tuned', tuned, null);
}

async function* longSitting(scratch: string): AsyncGenerator<Row> {
  const env = { NODE_OPTIONS: `--expose-gc --import=${LIVE_MEMORY}` };
  await using sitting = await openSitting(benchTree('SMALL'), scratch, env);
  const { child } = sitting.ui;
  async function liveKb() {
    child.kill('SIGUSR2');
    const { heapKb, buffersKb } = JSON.parse(String(await once(child.stderr, 'data')));
    return heapKb + buffersKb;
  }
  const edit = ['sh', '-c', 'echo more >> notes.txt; echo more >> Makefile'];
  const run = (count: number) => Array.fromAsync({ length: count }, () => sitting.prompt(0, edit, '2 files'));
  await run(WARM_UP);
  const before = await liveKb();
  const times = await run(PROMPTS);
  const growthKb = (await liveKb()) - before;
  const [first, last] = [times.slice(0, COMPARED), times.slice(-COMPARED)].map(median);
  yield ratioRow(
    'P18',
    `The last ${COMPARED} of ${PROMPTS} prompts in one sitting, SMALL`,
    last,
    'the first',
    first,
    1.25,
  );
  yield {
    id: 'P18',
    work: `Live memory after ${PROMPTS} more prompts in one sitting, SMALL`,
    chimera: `${before + growthKb} KB`,
    rival: `before them: ${before} KB`,
    result: `${growthKb} KB more`,
    target: `≤ ${MOST_GROWTH_KB} KB more`,
    met: growthKb <= MOST_GROWTH_KB,
  };
}

export async function* measure(scratch: string): AsyncGenerator<Row> {
  for (const part of [promptWait, longSitting]) yield* part(scratch);
  for (const name of ['LARGE', 'SMALL'] as const) benchTree(name);
}
