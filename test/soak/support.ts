// SOAK_TURNS sets a soak's length, and SOAK_SEED its dice.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { scriptedAgent } from '../support/scripted-agent.ts';

export const TURNS = Number(process.env.SOAK_TURNS ?? 80);
const SEED = process.env.SOAK_SEED ?? 'soak';

const TAG = `soak-${process.pid}`;
export const SOAK_AGENT = scriptedAgent({ tag: TAG });
export const agentCount = () =>
  execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.startsWith(process.execPath) && line.includes(TAG)).length;

export function dice(name) {
  let throws = 0;
  return (sides) => hash('sha1', `${SEED} ${name} ${throws++}`, 'buffer').readUInt32BE() % sides;
}

/** Repeats a call that met a dead server. */
export async function surviving(call) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (error.code !== 'unreachable' || attempt === 1000) throw error;
      await sleep(50);
    }
  }
}

/** Spreads the kills over the first half, so that the second half shows whether a process grows. */
export async function killInFirstHalf(tally, kills, kill) {
  const roll = dice('kills');
  for (; tally.kills < kills; tally.kills++) {
    await expect
      .poll(() => tally.turns, { timeout: 600_000 })
      .toBeGreaterThanOrEqual(((tally.kills + 1) * TURNS) / 2 / (kills + 1));
    await sleep(roll(200));
    await kill(tally.kills);
  }
}

/** The shares of `TURNS` after which processes are measured, while no turn runs. */
export const SAMPLED_AT = [0.6, 0.7, 0.8, 0.9, 1];
