// Snapshots against a shadow git. Every row runs the built CLI or its server, with default settings.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Receipt } from '../../src/contract/receipt.ts';
import { exec } from '../commands.ts';
import { sideBySide, speedRow, timeMs, type Row } from '../measure.ts';
import { serverTurns } from '../server-turns.ts';
import { shadowGit, type ShadowKind } from '../shadow-git.ts';
import { benchTree, expectUsual, runIn, usualTurns, type TreeName } from '../trees.ts';
import { startMeasuredServer, usageProbe } from '../usage.ts';

const MIB = 1 << 20;

/** A turn that changes nothing, in a new store. */
function firstTurn(tree: string, scratch: string) {
  const home = mkdtempSync(join(scratch, 'home-'));
  const probe = usageProbe(`${home}.usage`);
  const receipt = exec(tree, ['true'], { home, nodeArgs: probe.nodeArgs });
  if (receipt.uncovered.length > 0) throw new Error(`Not all of ${tree} was covered.`);
  return { home, ms: receipt.timing_ms.snapshot, peakBytes: probe.read().peakBytes };
}

/** The room that `folder` takes beyond the tree's own .git, with which it may share hard links. */
function diskBytes(tree: string, folder: string) {
  const lines = execFileSync('du', ['-sk', join(tree, '.git'), folder], { encoding: 'utf8' });
  return 1024 * parseInt(lines.split('\n')[1]);
}

/** Each contender's untimed first step takes in the others' edits, so that all do the same work. */
function afterCatchingUp(catchUp: () => unknown, turn: () => number | Promise<number>) {
  return async () => {
    await catchUp();
    return turn();
  };
}

/** Snapshot, snapshot and changes; the edits between them are not timed. */
function shadowTurn(tree: string, scratch: string, kind: ShadowKind, next: () => string[]) {
  const shadow = shadowGit(tree, scratch, kind);
  return afterCatchingUp(shadow.snapshot, async () => {
    let before: string;
    const beforeMs = await timeMs(() => (before = shadow.snapshot()));
    runIn(tree, next());
    return beforeMs + (await timeMs(() => expectUsual(shadow.changes(before, shadow.snapshot()))));
  });
}

/** The whole turn, edits included. */
const chimeraTurn = (turn: (command: string[]) => Receipt | Promise<Receipt>, next: () => string[]) =>
  afterCatchingUp(
    () => turn(['true']),
    () => timeMs(async () => expectUsual((await turn(next())).changes)),
  );

async function firstSnapshots(name: TreeName, scratch: string, runs: number, ...kinds: ShadowKind[]) {
  const tree = benchTree(name);
  const ours: ReturnType<typeof firstTurn>[] = [];
  const shadows = new Map<ShadowKind, string>();
  const rival = (kind: ShadowKind) => () =>
    timeMs(() => {
      const shadow = shadowGit(tree, scratch, kind);
      shadows.set(kind, shadow.folder);
      shadow.snapshot();
    });
  // Reads every file once, so that nobody meets a cold cache.
  rmSync(firstTurn(tree, scratch).home, { recursive: true });
  const times = await sideBySide(
    runs,
    ...[() => ours[ours.push(firstTurn(tree, scratch)) - 1].ms, ...kinds.map(rival)].map((contender) =>
      // Nobody is timed while the disk still takes what the one before left unflushed.
      afterCatchingUp(() => execFileSync('sync'), contender),
    ),
  );
  return {
    tree,
    times,
    shadows,
    home: ours[0].home,
    peakBytes: Math.max(...ours.map((run) => run.peakBytes)),
  };
}

const limitRow = (work: string, bytes: number, most: number, unit: 'KB' | 'MB'): Row => {
  const inUnit = (value: number) => `${Math.round(value / (unit === 'KB' ? 1e3 : 1e6))} ${unit}`;
  return {
    id: 'P8',
    work,
    chimera: inUnit(bytes),
    rival: '',
    result: inUnit(bytes),
    target: `≤ ${inUnit(most)}`,
    met: bytes <= most,
  };
};

async function* onLarge(scratch: string): AsyncGenerator<Row> {
  const { tree, times, shadows, home, peakBytes } = await firstSnapshots(
    'LARGE',
    scratch,
    3,
    'plain',
    'tuned',
  );
  yield speedRow('P3', 'First snapshot, LARGE', times[0], 'plain', times[1], 6);
  yield speedRow('P3', 'First snapshot, LARGE, where git copies nothing', times[0], 'tuned', times[2], null);
  const [ours, plain] = [home, shadows.get('plain')!].map((folder) => diskBytes(tree, folder));
  yield {
    id: 'P8',
    work: 'Store after the first snapshot, LARGE',
    chimera: `${Math.round(ours / MIB)} MiB`,
    rival: `plain: ${Math.round(plain / MIB)} MiB`,
    result: `${(ours / plain).toFixed(2)}x its size`,
    target: '≤ 0.5x',
    met: ours <= 0.5 * plain,
  };
  yield limitRow('Peak memory, first snapshot of LARGE', peakBytes, 350e6, 'MB');
  const growth = Array.from({ length: 5 }, () => {
    const before = diskBytes(tree, home);
    exec(tree, ['true'], { home });
    return diskBytes(tree, home) - before;
  });
  yield limitRow('What a turn with no change adds, LARGE', Math.max(...growth), 32e3, 'KB');

  const next = usualTurns(tree);
  await using server = await startMeasuredServer(tree);
  const [resident, oneShot, tuned] = await sideBySide(
    11,
    chimeraTurn(serverTurns(server), next),
    chimeraTurn((command) => exec(tree, command, { home }), next),
    shadowTurn(tree, scratch, 'tuned', next),
  );
  yield speedRow('P1', 'The usual turn, by HTTP to a running server, LARGE', resident, 'tuned', tuned, 4);
  yield speedRow('P5', 'The usual turn as a whole `chimera exec`, LARGE', oneShot, 'tuned', tuned, 1.3);
  benchTree('LARGE');
}

async function* onJs(scratch: string): AsyncGenerator<Row> {
  const { tree, times } = await firstSnapshots('JS', scratch, 3, 'tuned -f');
  yield speedRow('P3', 'First snapshot, JS', times[0], 'tuned -f', times[1], 4);
  const next = usualTurns(tree);
  await using server = await startMeasuredServer(tree);
  const [resident, forced, tuned] = await sideBySide(
    15,
    chimeraTurn(serverTurns(server), next),
    shadowTurn(tree, scratch, 'tuned -f', next),
    shadowTurn(tree, scratch, 'tuned', next),
  );
  yield speedRow('P2', 'The usual turn, by HTTP to a running server, JS', resident, 'tuned -f', forced, 4);
  yield speedRow(
    'P2',
    'The usual turn, by HTTP to a running server, JS, where git skips `node_modules`',
    resident,
    'tuned',
    tuned,
    null,
  );
  benchTree('JS');
}

async function* onSmall(scratch: string): AsyncGenerator<Row> {
  const tree = benchTree('SMALL');
  const next = usualTurns(tree);
  const [oneShot, tuned] = await sideBySide(
    9,
    chimeraTurn((command) => exec(tree, command), next),
    shadowTurn(tree, scratch, 'tuned', next),
  );
  yield speedRow('P5', 'The usual turn as a whole `chimera exec`, SMALL', oneShot, 'tuned', tuned, null);
  benchTree('SMALL');
}

function* withHugeFile(scratch: string): Generator<Row> {
  const tree = mkdtempSync(join(scratch, 'huge-'));
  for (let written = 0; written < 2048 * MIB; written += 16 * MIB)
    appendFileSync(join(tree, 'data.bin'), randomBytes(16 * MIB));
  yield limitRow(
    'Peak memory, first snapshot of a random 2 GB file',
    firstTurn(tree, scratch).peakBytes,
    350e6,
    'MB',
  );
}

export async function* measure(scratch: string): AsyncGenerator<Row> {
  for (const part of [onSmall, onJs, onLarge, withHugeFile]) yield* part(scratch);
}
