import { snapshotsOf } from '../checkouts/checkout.ts';
import { repointFiles } from '../checkouts/copies/repoint.ts';
import { pinForTask } from '../checkouts/task-folder.ts';
import type { SnapshotLimits } from '../contract/config.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';

/**
 * For turns that cannot see the task at its workspace's path: makes what names that path lead to the task's folder.
 * That is no work of the task's, so its start moves along. The caller holds its lock.
 */
export async function repointTask(store: Store, task: TaskRow, limits: Partial<SnapshotLimits>) {
  const snapshots = snapshotsOf(task);
  const { id: before } = await snapshots.snapshot({ limits, afterTurn: true });
  const changed = await repointFiles(snapshots, before, snapshots.root, task.workspace);
  const inherited = changed.filter((path) =>
    sameEntry(snapshots.entry(before, path), snapshots.entry(task.start.task, path)),
  );
  const start =
    inherited.length > 0 ? await snapshots.snapshotPaths(task.start.task, inherited) : task.start.task;
  pinForTask(task, [start]);
  store.tasks.update(task.id, { start: { ...task.start, task: start }, repointed: true });
}
