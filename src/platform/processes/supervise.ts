import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { endOnceDrained } from './output.ts';
import { liveProcess } from './table.ts';
import { killTree, signalEach, treeMembers, waitUntilGone, type ProcessTree } from './tree.ts';
import { unwatchTree, watchTree } from './watchdog.ts';

export interface Exit {
  code: number | null;
  signal: string | null;
}

interface Supervision {
  start(): ChildProcess | Promise<ChildProcess>;
  leadsGroup: boolean;
  /** For a child that wraps a PID namespace: its first process, which takes all the others with it. */
  findInit?(child: ChildProcess): Promise<number | undefined>;
}

/** Time to remove a lock file or save a transcript. */
const GRACE_MS = 1000;
/** A process stuck in the kernel must not hang the turn. */
const DEATH_LIMIT_MS = 10_000;

/** Starts a child whose whole tree ends with it, on request, or with this process. */
export async function superviseTree(marker: string, { start, leadsGroup, findInit }: Supervision) {
  const tree: ProcessTree = { marker, since: liveProcess(process.pid)?.started ?? 0 };
  watchTree(tree);
  let child: ChildProcess;
  try {
    child = await start();
    if (!child.pid) await once(child, 'spawn');
  } catch (error) {
    unwatchTree(tree);
    throw error;
  }
  const wrapper = child.pid;
  watchTree(Object.assign(tree, { root: wrapper, group: leadsGroup ? wrapper : undefined }));
  // Writing to a child that has ended is no fault of the writer's: `exited` tells the story.
  child.stdin?.on('error', () => {});
  const init = findInit?.(child).catch(() => undefined);

  let stopping: Promise<void> | undefined;
  async function stop() {
    const first = await init;
    const running = tree.root !== undefined;
    // A namespace dies with its wrapper, so there is nothing to search for.
    if (first && !running) return void (await waitUntilGone([first], DEATH_LIMIT_MS));
    if (process.platform === 'win32') return void killTree(tree);
    const members = treeMembers(tree);
    if (members.length === 0) return;
    const programs = members.filter((pid) => !first || (pid !== first && pid !== wrapper));
    const left = await waitUntilGone(signalEach(programs, 'SIGTERM'), GRACE_MS);
    await waitUntilGone([...killTree(tree, left), ...(first ? [first] : [])], DEATH_LIMIT_MS);
  }

  const exited = new Promise<Exit>((resolve) =>
    child.on('exit', (code, signal) => {
      tree.root = undefined;
      resolve({ code, signal });
    }),
  ).then(async (exit) => {
    await (stopping ??= stop());
    unwatchTree(tree);
    for (const output of [child.stdout, child.stderr]) endOnceDrained(output);
    return exit;
  });
  const kill = async () => void (await Promise.all([(stopping ??= stop()), exited]));
  return { child, exited, kill };
}
