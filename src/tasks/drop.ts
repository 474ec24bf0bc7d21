// Dropping a task, by request or by age. Its snapshots stay for a while, so that it can be restored.
import { snapshotsOf } from '../checkouts/checkout.ts';
import { removeSpares, SPARE_MS } from '../checkouts/copies/staged-copy.ts';
import { tryLockCheckout } from '../checkouts/lock.ts';
import {
  hasExpired,
  hasFolder,
  keepTask,
  lastSeen,
  park,
  pinOf,
  readTask,
  removeFolders,
  spareTask,
  takeBack,
} from '../checkouts/task-folder.ts';
import type { SnapshotLimits } from '../contract/config.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { DAY_MS } from '../snapshots/gc/usage.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import { lastUsed } from './describe.ts';
import { hasWork, workOf } from './work.ts';

const RESTORABLE_MS = 30 * DAY_MS;

type Limits = Partial<SnapshotLimits>;

/** What dropping it would discard: work, or what no apply would bring, as a stash or a new repository. */
async function wouldDiscard(store: Store, task: TaskRow, limits: Limits) {
  takeBack(task);
  const work = await workOf(store, task, await readTask(store, task, limits));
  return hasWork(work) ? 'work' : work.hasOtherGit ? 'git' : null;
}

export async function refuseDiscard(store: Store, task: TaskRow, limits: Limits) {
  const held = await wouldDiscard(store, task, limits);
  if (held === 'work')
    throw usageError(
      'unapplied_work',
      sentence`Task ${task.name} holds work that has not been applied.`,
      sentence`Apply it with \`chimera task apply ${task.name}\`, or drop it with --yes.`,
    );
  if (held === 'git')
    throw usageError(
      'unapplied_work',
      sentence`Task ${task.name} holds a stash entry or a new repository, which no apply brings.`,
      sentence`Look in the folder that \`chimera task path ${task.name}\` names, or drop it with --yes.`,
    );
}

/** The caller holds the task's lock. A kill on the way leaves the task parked, with nothing lost. */
export async function dropTask(store: Store, task: TaskRow, limits: Limits) {
  const kept = hasExpired(store, task) ? task : keepTask(store, task);
  await park(store, kept, limits);
  store.durably(() => store.tasks.setDropped(task.id, Date.now()));
  spareTask(store, task, Date.now() + RESTORABLE_MS);
}

/**
 * Drops each task that has been idle for `keepMs` and holds no work, and frees what dropped tasks and expired
 * attempts have left. With `everything`, the spare copies go too, however new.
 */
export async function expireTasks(store: Store, keepMs: number, { everything = false } = {}) {
  for (const { id } of store.tasks.all().filter(({ freed }) => !freed)) {
    const lock = tryLockCheckout(store.tasks.get(id));
    // One that cannot be read now stays, and does not keep the others from expiring.
    if (lock)
      await expire(store, store.tasks.get(id), Date.now() - keepMs)
        .catch(() => {})
        .finally(lock.release);
  }
  await removeSpares(everything ? Infinity : Date.now() - SPARE_MS);
}

async function expire(store: Store, task: TaskRow, oldestMs: number) {
  const snapshots = snapshotsOf(task);
  const isIdle = Date.parse(lastUsed(store, task)) < oldestMs;
  if (task.dropped_at === null && !task.is_attempt) {
    if (isIdle && !(await wouldDiscard(store, task, {}))) await dropTask(store, task, {});
    return;
  }
  const isOver =
    task.dropped_at === null
      ? !snapshots.has(lastSeen(store, task)) || (isIdle && hasFolder(task))
      : task.dropped_at < Date.now() - RESTORABLE_MS;
  if (isOver) await freeTask(store, task);
}

/** For good. Its turns stay in the history. */
export async function freeTask(store: Store, task: TaskRow) {
  await removeFolders(task);
  store.transaction(() => {
    store.tasks.setDropped(task.id, task.dropped_at ?? Date.now());
    store.tasks.update(task.id, { freed: true });
  });
  snapshotsOf(task).unpin(pinOf(task));
}
