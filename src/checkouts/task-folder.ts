// A task's folder, while it has one, is the truth of its files. A task without one is parked: a snapshot has its files.
// Whoever changes which it is holds the task's lock.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { SnapshotLimits } from '../contract/config.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { DAY_MS } from '../snapshots/gc/usage.ts';
import { forgetSnapshots, type SnapshotId } from '../snapshots/snapshots.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import { snapshotsOf } from './checkout.ts';
import { claimScratch, removeCopy } from './copies/scratch.ts';
import { keepAsSpare, stageCopy } from './copies/staged-copy.ts';
import { agentFolderOf, copySnapshots, holderOf, inHolderOf, rootOf, tasksFolder } from './task-paths.ts';

type Limits = Partial<SnapshotLimits>;

/** Where a holder waits while it is being parked, and for good if it has files that no snapshot holds. */
const asideOf = ({ id }: TaskRow) => join(tasksFolder(), `.aside-${id}`);

export const hasFolder = (task: TaskRow) => task.dropped_at === null && existsSync(rootOf(task));

export const pinOf = ({ id }: Pick<Checkout, 'id'>) => `task-${id}`;

/** A task's snapshots last as long as it does. An attempt's need only outlast its race, which gc cannot see. */
export const sparedFor = ({ is_attempt }: Pick<TaskRow, 'is_attempt'>) => ({
  sparedUntilMs: is_attempt ? Date.now() + DAY_MS : Number.MAX_SAFE_INTEGER,
});

export const pinForTask = (task: TaskRow, ids: SnapshotId[]) =>
  snapshotsOf(task).pin(pinOf(task), ids, sparedFor(task));

/** Sets how long the task's snapshots, and those of its turns, are safe from gc. */
export function spareTask(store: Store, task: TaskRow, untilMs: number) {
  for (const name of [pinOf(task), ...store.turns.inWorkspace(task.id).map(({ id }) => id)])
    snapshotsOf(task).spareUntil(name, untilMs);
}

/** Someone goes on with an attempt, so it no longer expires with its race. */
export function keepTask(store: Store, task: TaskRow): TaskRow {
  if (!task.is_attempt) return task;
  const kept = { ...task, is_attempt: 0 };
  pinForTask(kept, Object.values(task.start));
  spareTask(store, kept, sparedFor(kept).sparedUntilMs);
  store.tasks.keep(task.id);
  return kept;
}

/** The task's files as they were last read. */
export const lastSeen = (store: Store, task: TaskRow) =>
  task.parked ?? store.operations.head(task.id) ?? task.start.task;

export const hasExpired = (store: Store, task: TaskRow) =>
  task.freed ||
  ![task.start.task, ...(hasFolder(task) ? [] : [lastSeen(store, task)])].every((id) =>
    snapshotsOf(task).has(id),
  );

export const taskExpired = ({ name }: TaskRow) =>
  usageError(
    'task_expired',
    sentence`Task ${name} has expired: its snapshots were freed.`,
    'To keep turns longer, raise store.quota_bytes or store.keep_days in the config.',
  );

export const taskDropped = ({ name }: TaskRow) =>
  usageError(
    'task_dropped',
    sentence`Task ${name} was dropped.`,
    sentence`\`chimera task restore ${name}\` brings it back.`,
  );

/** Brings back a holder that was put aside. */
export function takeBack(task: TaskRow) {
  if (existsSync(asideOf(task)) && !existsSync(holderOf(task))) renameSync(asideOf(task), holderOf(task));
}

/** The task's files as they are now. It needs no lock. */
export async function readTask(store: Store, task: TaskRow, limits: Limits): Promise<SnapshotId> {
  if (!hasFolder(task)) return lastSeen(store, task);
  return (await snapshotsOf(task).snapshot({ limits, afterTurn: true })).id;
}

/** Gives a parked task its folder again. */
export async function unpark(store: Store, task: TaskRow, limits: Limits) {
  if (task.dropped_at !== null) throw taskDropped(task);
  takeBack(task);
  if (!hasFolder(task)) {
    if (hasExpired(store, task)) throw taskExpired(task);
    await using copy = await stageCopy(task, lastSeen(store, task), { limits, inHolder: inHolderOf(task) });
    copy.place(holderOf(task));
  }
  if (task.parked) store.tasks.update(task.id, { parked: null });
}

/** With `reuse`, the folder may become another task's: nobody knows its path, so no shell or editor is in it. */
export async function park(store: Store, task: TaskRow, limits: Limits, { reuse = false } = {}) {
  takeBack(task);
  // Its files were deleted by hand. What was last seen of them is what a restore brings back.
  if (!hasFolder(task) && existsSync(holderOf(task)) && !hasExpired(store, task))
    await unpark(store, task, limits);
  if (!hasFolder(task)) return;
  const aside = asideOf(task);
  // First, so that an editor's save comes either before the last snapshot, or not at all.
  renameSync(holderOf(task), aside);
  const snapshots = copySnapshots(task, aside, inHolderOf(task));
  using _ = { [Symbol.dispose]: () => forgetSnapshots(snapshots) };
  try {
    const { id } = await snapshots.snapshot({ limits, afterTurn: true });
    pinForTask(task, [id]);
    store.durably(() => store.tasks.update(task.id, { parked: id }));
    // A socket or a pipe holds nothing.
    if (snapshots.uncovered(id).some(([, { was }]) => was !== 'other')) return;
  } catch (error) {
    takeBack(task);
    throw error;
  }
  forgetSnapshots(snapshotsOf(task));
  if (!(reuse && keepAsSpare(task, aside))) await discard(aside);
}

/** Removes all that the task has on the disk. */
export async function removeFolders(task: TaskRow) {
  for (const folder of [asideOf(task), ...(hasFolder(task) ? [holderOf(task)] : [])].filter(existsSync))
    await discard(folder);
  await removeCopy(agentFolderOf(task));
}

/** By way of a scratch folder, so that no kill leaves a part of it under its name. */
async function discard(holder: string) {
  await using scratch = claimScratch();
  renameSync(holder, join(scratch.folder, 'holder'));
}
