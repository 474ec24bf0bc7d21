import { snapshotsOf } from '../checkouts/checkout.ts';
import { repointFiles } from '../checkouts/copies/repoint.ts';
import { pinForTask } from '../checkouts/task-folder.ts';
import type { SnapshotLimits } from '../contract/config.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { Store } from '../store/store.ts';
import type { Ancestor, TaskRow } from '../store/tasks.ts';

/**
 * For turns that cannot see the task at its workspace's path: makes what names that path lead to the task's folder.
 * That is no work of the task's, so its start and its syncs move along. The caller holds its lock.
 */
export async function repointTask(store: Store, task: TaskRow, limits: Partial<SnapshotLimits>) {
  const snapshots = snapshotsOf(task);
  const { id: before } = await snapshots.snapshot({ limits, afterTurn: true });
  const changed = await repointFiles(snapshots, before, snapshots.root, task.workspace);
  const moved = async ({ task: own, workspace }: Ancestor): Promise<Ancestor> => {
    const inherited = changed.filter((path) =>
      sameEntry(snapshots.entry(before, path), snapshots.entry(own, path)),
    );
    if (inherited.length === 0) return { task: own, workspace };
    const id = await snapshots.snapshotPaths(own, inherited);
    pinForTask(task, [id]);
    return { task: id, workspace };
  };
  const start = await moved(task.start);
  const old = store.tasks.syncs(task.id);
  const syncs = await Array.fromAsync(old, async (sync) => ({
    ...sync,
    before: await moved(sync.before),
    after: await moved(sync.after),
  }));
  store.transaction(() => {
    for (const [at, sync] of syncs.entries()) store.tasks.replaceSync(task.id, sync, old[at]!);
    store.tasks.update(task.id, { start, repointed: true });
  });
}
