import { type CopyWork, copyWork } from '../apply/merge-copy.ts';
import { snapshotsOf } from '../checkouts/checkout.ts';
import { undoState } from '../history/undo-state.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import type { Store } from '../store/store.ts';
import type { Ancestor, Sync, TaskRow } from '../store/tasks.ts';
import { type RepositoryRefs, readRefs } from './commits/refs.ts';

/** The applies and updates that are not undone, not even in part. */
export const standingSyncs = (store: Store, task: TaskRow) =>
  store.tasks.syncs(task.id).filter(({ turn_seq }) => undoState(store, turn_seq) === 'applied');

/** Where the task started, moved on by each sync that stands. */
export async function ancestorOf(task: TaskRow, syncs: Sync[]): Promise<Ancestor> {
  const snapshots = snapshotsOf(task);
  const ancestor = { ...task.start };
  for (const { before, after } of syncs) {
    for (const side of ['task', 'workspace'] as const) {
      // Otherwise an earlier one has been undone since, and this one's paths go onto what that left.
      if (ancestor[side] === before[side]) ancestor[side] = after[side];
      else {
        const moved = await snapshots.diff(before[side], after[side]);
        ancestor[side] = await snapshots.withEntries(
          ancestor[side],
          new Map(moved.map(({ path, after: entry }) => [path, entry])),
        );
      }
    }
  }
  return ancestor;
}

/** All that a task holds and its workspace has not been given. */
export interface TaskWork {
  now: SnapshotId;
  ancestor: Ancestor;
  /** Those that the ancestor comes from. */
  syncs: Sync[];
  files: CopyWork;
  /** For each of its repositories: the refs as they are, and the values at which they held nothing of its own. */
  repositories: (RepositoryRefs & { shared: Map<string, string> })[];
  /** It has git state that no apply brings: a stash entry, or a repository of its own making. */
  hasOtherGit: boolean;
}

/** `into` are the snapshots of the checkout that the work is for. */
export async function workOf(
  store: Store,
  task: TaskRow,
  now: SnapshotId,
  into: Snapshots = snapshotsOf(task),
): Promise<TaskWork> {
  const syncs = standingSyncs(store, task);
  const ancestor = await ancestorOf(task, syncs);
  const checks = store.turns
    .inWorkspace(task.id)
    .filter(({ seq }) => undoState(store, seq) === 'applied')
    .flatMap(({ seq }) => store.operations.ofTurn(seq))
    .filter(({ kind, before, after }) => kind === 'checks' && into.has(before) && into.has(after))
    .sort((a, b) => a.id - b.id);
  const atStart = await readRefs(into, task.start.task);
  const atPresent = await readRefs(into, now);
  const startOf = ({ key }: RepositoryRefs) => atStart.find((other) => other.key === key);
  const hasOtherGit = atPresent.some(
    (each) => !startOf(each) || each.stash.some((entry) => !startOf(each)!.stash.includes(entry)),
  );
  const repositories = atPresent.flatMap((repository) => {
    const start = startOf(repository);
    const synced = syncs.flatMap(({ refs }) => Object.entries(refs[repository.key] ?? {}));
    return start ? { ...repository, shared: new Map([...start.refs, ...synced]) } : [];
  });
  return {
    now,
    ancestor,
    syncs,
    files: await copyWork(into, { before: ancestor.task, after: now }, checks),
    repositories,
    hasOtherGit,
  };
}

/** The branches and tags that the task made or moved, and its HEAD if that is on no branch and has moved. */
export function ownRefs({ refs, shared }: TaskWork['repositories'][number]) {
  const known = new Set(shared.values());
  return [...refs].filter(([name, value]) =>
    name === 'HEAD' ? !known.has(value) : /^refs\/(heads|tags)\//.test(name) && shared.get(name) !== value,
  );
}

export const hasWork = ({ files, repositories }: TaskWork) =>
  files.requests.length + files.lost.length > 0 || repositories.some((each) => ownRefs(each).length > 0);
