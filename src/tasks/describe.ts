import { snapshotsOf } from '../checkouts/checkout.ts';
import { hasFolder } from '../checkouts/task-folder.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import { lineTotals } from '../client/line-totals.ts';
import type { Task } from '../contract/task.ts';
import { undoState } from '../history/undo-state.ts';
import { devServers } from '../sandbox/network/dev-servers.ts';
import { shownPorts } from '../sandbox/network/host-ports.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import { hasWork, ownRefs, standingSyncs, workOf } from './work.ts';

const LISTED_PATHS = 1000;

type Size = Pick<Task, 'unapplied' | 'other_git' | 'files' | 'added' | 'removed' | 'paths' | 'refs'>;

/** The latest for each task, since a screen asks again whenever any of them stirs. */
const sizes = new WeakMap<Store, Map<number, { key: string; size: Size }>>();

async function sizeOf(store: Store, task: TaskRow, now: SnapshotId): Promise<Size> {
  const known = sizes.get(store) ?? sizes.set(store, new Map()).get(store)!;
  const key = JSON.stringify([
    now,
    store.operations.head(task.id),
    standingSyncs(store, task).map(({ after }) => after.task),
  ]);
  if (known.get(task.id)?.key === key) return known.get(task.id)!.size;
  const work = await workOf(store, task, now);
  const own = new Set(work.files.requests.map(({ path }) => path));
  const among = [...own].map((path) => work.files.found.byPath.get(path)![0]!);
  const changes = (await snapshotsOf(task).compare(work.ancestor.task, now, { among })).filter(
    ({ ignored }) => !ignored,
  );
  const size = {
    unapplied: hasWork(work),
    other_git: work.hasOtherGit,
    files: changes.length,
    ...lineTotals(changes),
    paths: changes.map(({ path }) => path),
    refs: work.repositories.flatMap(ownRefs).map(([name]) => name),
  };
  known.set(task.id, { key, size });
  return size;
}

export const lastUsed = (store: Store, task: TaskRow) =>
  store.sessions
    .latestIn(task.id)
    .reduce((latest, { updated_at }) => (updated_at > latest ? updated_at : latest), task.created_at);

/** `now` is each task's files. */
export async function describeTasks(
  store: Store,
  tasks: { task: TaskRow; now: SnapshotId }[],
): Promise<Task[]> {
  const described = await Array.fromAsync(tasks, async ({ task, now }): Promise<Task> => {
    const turns = store.turns.inWorkspace(task.id);
    const sessions = store.sessions.latestIn(task.id);
    const session = sessions.find(({ provider }) => provider !== 'command') ?? sessions[0];
    const [latest] = turns;
    const doing = sessions.find(({ id }) => id === latest?.session_id)?.status ?? 'idle';
    const verdicts = turns
      .values()
      .filter(({ seq, phase }) => phase === 'done' && undoState(store, seq) !== 'undone')
      .map(({ seq }) => store.turns.listedVerdict(seq));
    const applied = standingSyncs(store, task).findLast(({ kind }) => kind === 'apply');
    return {
      name: task.name,
      workspace: task.workspace,
      path: hasFolder(task) ? rootOf(task) : null,
      from: task.from ?? null,
      race_id: task.race_id,
      status:
        task.dropped_at !== null
          ? 'dropped'
          : doing !== 'running'
            ? doing
            : latest!.phase === 'verifying'
              ? 'checking'
              : 'working',
      session_id: session?.id ?? null,
      title: session?.title ?? null,
      provider: session?.provider ?? null,
      turn_id: latest?.id ?? null,
      ...(verdicts.find(({ verdict }) => verdict !== 'none') ?? {
        verdict: latest?.phase === 'done' ? 'none' : null,
        verdict_stale: false,
      }),
      ...(await sizeOf(store, task, now)),
      overlaps: [],
      servers: task.dropped_at === null ? devServers(shownPorts(rootOf(task))) : [],
      applied_turn: applied ? store.turns.bySeq(applied.turn_seq)!.id : null,
      created_at: task.created_at,
      updated_at: lastUsed(store, task),
    };
  });
  const live = new Map(
    described.filter(({ status }) => status !== 'dropped').map((task) => [task, new Set(task.paths)]),
  );
  return described.map((task) => ({
    ...task,
    paths: task.paths.slice(0, LISTED_PATHS),
    overlaps: [...live]
      .filter(([other]) => other !== task && live.has(task))
      .map(([{ name }, paths]) => ({
        task: name,
        paths: task.paths.filter((path) => paths.has(path)).slice(0, LISTED_PATHS),
      }))
      .filter(({ paths }) => paths.length > 0),
  }));
}
