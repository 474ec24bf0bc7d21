import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { liveProcess, liveProcesses } from './table.ts';

/** A child and all that it starts. */
export interface ProcessTree {
  /** A variable that descendants inherit. It finds those that lost their parent and left the group. */
  marker: string;
  /** No member started before this. See `ProcessEntry.started`. */
  since: number;
  /** The child itself, while it runs. */
  root?: number;
  /** The process group that the child leads, if it has one. */
  group?: number;
}

export const newMarker = () =>
  `CHIMERA_CHILD_${process.pid}_${Math.random().toString(36).slice(2).toUpperCase()}`;

/** Parents come before their children. `known` adds members found earlier, which may be orphans by now. */
export function treeMembers({ marker, since, root, group }: ProcessTree, known: number[] = []): number[] {
  const all = liveProcesses().filter(({ pid, started }) => started >= since && pid !== process.pid);
  const children = Map.groupBy(all, ({ parent }) => parent);
  const seeds = all.filter(
    (entry) =>
      entry.pid === root || entry.group === group || known.includes(entry.pid) || entry.hasVariable(marker),
  );
  const members = new Set(seeds.map(({ pid }) => pid));
  for (const pid of members) for (const child of children.get(pid) ?? []) members.add(child.pid);
  return [...members];
}

/** The processes that could be signalled. The others are gone, or belong to another user. */
export function signalEach(pids: number[], signal: NodeJS.Signals): number[] {
  return pids.filter((pid) => {
    try {
      return process.kill(pid, signal);
    } catch {
      return false;
    }
  });
}

/** Freezes the tree first, so that none of it can fork or be orphaned unseen. Gives what it killed. */
export function killTree(tree: ProcessTree, known: number[] = []): number[] {
  if (process.platform === 'win32') {
    if (!tree.root) return [];
    // By its full path, since Windows looks in the current folder first.
    const taskkill = join(process.env.SystemRoot!, 'System32', 'taskkill.exe');
    const { status } = spawnSync(taskkill, ['/pid', String(tree.root), '/t', '/f'], { windowsHide: true });
    // It fails where WMI is off or broken. The child itself must end even so.
    return status === 0 ? [] : signalEach([tree.root], 'SIGKILL');
  }
  const frozen = new Set<number>();
  for (;;) {
    const found = treeMembers(tree, [...known, ...frozen]).filter((pid) => !frozen.has(pid));
    const stopped = signalEach(found, 'SIGSTOP');
    if (stopped.length === 0) return signalEach([...frozen], 'SIGKILL');
    for (const pid of stopped) frozen.add(pid);
  }
}

/** Waits for the processes to end, and gives those that outlast `limitMs`. */
export async function waitUntilGone(pids: number[], limitMs: number): Promise<number[]> {
  const deadline = performance.now() + limitMs;
  let left = pids;
  for (let pauseMs = 1; left.length > 0; pauseMs = Math.min(pauseMs * 2, 25)) {
    const live = process.platform === 'linux' ? left.map(liveProcess) : liveProcesses();
    const livePids = new Set(live.map((entry) => entry?.pid));
    left = left.filter((pid) => livePids.has(pid));
    if (left.length === 0 || performance.now() > deadline) break;
    await delay(pauseMs);
  }
  return left;
}
