import { mergeCopy } from '../apply/merge-copy.ts';
import { snapshotsOf } from '../checkouts/checkout.ts';
import { pinForTask } from '../checkouts/task-folder.ts';
import type { UndoRequest, UndoResult } from '../contract/undo.ts';
import { textLines } from '../history/net-change.ts';
import { ChimeraError, usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import type { Version } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { Ancestor, Sync, TaskRow } from '../store/tasks.ts';
import type { TurnState } from '../turns/turn-state.ts';
import { carryHome, type Carrying } from './commits/carry.ts';
import { hasMarkers, WORKSPACE_SIDE } from './conflict-markers.ts';
import { listPaths, type Merged, type MergeTurn } from './merge-executor.ts';
import { hasWork, standingSyncs, type TaskWork } from './work.ts';

export type Choice = Pick<UndoRequest, 'on_conflict' | 'seen' | 'dry_run'>;

/** The files of `now` that still have a conflict which an update left in them. */
export async function unresolvedIn(store: Store, task: TaskRow, now: SnapshotId) {
  const snapshots = snapshotsOf(task);
  const open = [];
  for (const path of new Set(standingSyncs(store, task).flatMap(({ marked }) => marked))) {
    const lines = await textLines(snapshots, snapshots.entry(now, path));
    if (hasMarkers(lines ?? []) || snapshots.entry(now, path + WORKSPACE_SIDE)) open.push(path);
  }
  return open;
}

/** Throws unless the work is there, and is free of the conflicts that were left in it to be resolved. */
export async function refuseUnfit(store: Store, task: TaskRow, work: TaskWork) {
  if (!hasWork(work))
    throw usageError(
      'nothing_to_apply',
      sentence`Task ${task.name} has nothing that the workspace lacks.`,
      '`chimera task list` shows what each task holds.',
    );
  await refuseUnresolved(store, task, work.now);
}

export async function refuseUnresolved(store: Store, task: TaskRow, now: SnapshotId) {
  const open = await unresolvedIn(store, task, now);
  if (open.length > 0)
    throw usageError(
      'unresolved_conflict',
      sentence`Task ${task.name} still has conflicts in ${listPaths(open)}.`,
      sentence`\`chimera task resolve ${task.name}\` hands them to its agent, or edit them in its folder.`,
    );
}

/** Merges the task's work into its workspace. Unless it is a dry run, the caller holds the workspace's lock. */
export async function applyTask(
  store: Store,
  { task, origin, work }: { task: TaskRow; origin: Checkout; work: TaskWork },
  { owner, model }: MergeTurn,
  choice: Choice,
): Promise<Merged> {
  // The work was read before the workspace's lock was had. A second apply of it would outlast the undo of the first.
  if (
    standingSyncs(store, task).some(({ turn_seq }) => !work.syncs.some((read) => read.turn_seq === turn_seq))
  )
    throw new ChimeraError('busy', {
      code: 'task_changed',
      message: sentence`Nothing was changed: task ${task.name} was applied or updated meanwhile.`,
      fix: '`chimera task list` shows what each task holds.',
    });
  const git = await carryHome(task, work, {
    task: { snapshots: snapshotsOf(task), snapshot: work.now },
    workspace: { snapshots: snapshotsOf(origin), snapshot: model },
  });
  const mentioned = store.turns
    .inWorkspace(task.id)
    .flatMap(({ seq }) => store.turns.state<TurnState>(seq).mentioned);
  const killed = store.tasks.get(task.id).applying;
  if (owner) store.tasks.update(task.id, { applying: owner });
  const merge = { ...choice, owner, model, mentioned, copiedAtMs: Date.parse(task.created_at), git };
  const { result, met } = await mergeCopy(store, origin, work.files, merge);
  if (owner) {
    const wrote = (seq: number) => store.operations.ofTurn(seq).some(({ kind }) => kind === 'apply');
    // An apply that was killed has been finished since, so it is that turn whose undo takes the work out again.
    const turn_seq = killed && !wrote(owner) && wrote(killed) ? killed : owner;
    const versions = new Map(met.map(({ path, moves }) => [path, moves[0].to]));
    await recordSync(
      store,
      task,
      { turn_seq, kind: 'apply', before: work.ancestor, marked: [] },
      { result, git, task: versions, workspace: versions },
    );
    store.tasks.update(task.id, { applying: null });
  }
  return { result, notices: git.notices };
}

/** Moves the ancestor to what a merge has made common. Until this is stored, the work counts as not merged. */
export async function recordSync(
  store: Store,
  task: TaskRow,
  sync: Omit<Sync, 'after' | 'refs'>,
  {
    result,
    git,
    ...versions
  }: { result: UndoResult; git: Carrying } & Record<keyof Ancestor, Map<string, Version>>,
) {
  if (result.conflicts.length > 0) return;
  const moved = (side: keyof Ancestor) => snapshotsOf(task).withEntries(sync.before[side], versions[side]);
  const after = { task: await moved('task'), workspace: await moved('workspace') };
  pinForTask(task, [...Object.values(sync.before), ...Object.values(after)]);
  const gitFailed = result.failed.some(({ path }) => git.paths.some((folder) => path.startsWith(folder)));
  store.durably(() => store.tasks.addSync(task.id, { ...sync, after, refs: gitFailed ? {} : git.shared }));
}
