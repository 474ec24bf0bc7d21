// What one of Chimera's processes holds, and whether that grows.
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect } from 'vitest';

const KEPT_KB = { perTurn: 0.5, noise: 250 };
/** Its pipes, its listener's thread and its private network. */
const DESCRIPTORS_AN_AGENT = 16;

/** The variables of a process that `resources` can ask. */
export const MEASURED = {
  NODE_OPTIONS: `--expose-gc --import=${join(import.meta.dirname, 'live-memory.entry.ts')}`,
};

export async function resources(child) {
  const { pid } = child;
  const answer = once(createInterface(child.stderr), 'line');
  child.kill('SIGUSR2');
  const live = JSON.parse((await answer)[0]);
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const field = (name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)[1]);
  const open = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
  return {
    descriptors: open.length,
    watches: open.filter((target) => target.includes('inotify')).length,
    threads: field('Threads'),
    megabytes: Math.round(field('VmRSS') / 1024),
    ...live,
  };
}

/** Each sample also has the process's live `agents`. */
export function expectLevelHandles(samples) {
  const [first, last] = [samples[0], samples.at(-1)];
  // The write log of each live agent has one, and Node keeps one for the folders that it watches.
  expect(last.watches).toBeLessThanOrEqual(last.agents + 1);
  expect(last.threads).toBeLessThanOrEqual(first.threads + 4);
  const ofNewAgents = DESCRIPTORS_AN_AGENT * Math.max(0, last.agents - first.agents);
  expect(last.descriptors).toBeLessThanOrEqual(first.descriptors + ofNewAgents + 20);
}

/** Each sample also has the `turns` so far. */
export function expectLevelMemory(samples) {
  const [first, last] = [samples[0], samples.at(-1)];
  expect(last.megabytes).toBeLessThanOrEqual(first.megabytes + 30);
  expect(last.buffersKb).toBeLessThanOrEqual(12_000);
  // A leak shows between every two samples, and a module that loads late or a table that doubles in only some.
  const excess = samples.slice(1).map(({ heapKb, turns }, index) => {
    const earlier = samples[index];
    return heapKb - earlier.heapKb - KEPT_KB.perTurn * (turns - earlier.turns);
  });
  expect(excess.sort((a, b) => a - b)[1]).toBeLessThanOrEqual(KEPT_KB.noise);
}
