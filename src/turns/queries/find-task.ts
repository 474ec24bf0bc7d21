import { existsSync } from 'node:fs';
import { enterCheckout, findCheckout, taskAt } from '../../checkouts/checkout.ts';
import { taskDropped } from '../../checkouts/task-folder.ts';
import { agentFolderOf, checkTaskName, folderFor, amongCopies, rootOf } from '../../checkouts/task-paths.ts';
import type { TurnOptions } from '../../contract/options.ts';
import { notFound, usageError } from '../../platform/errors.ts';
import { isInside } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Settings } from '../../platform/settings.ts';
import { chooseBackend } from '../../sandbox/confinement/backends/probe.ts';
import type { ChildPolicy } from '../../sandbox/policy.ts';
import type { Checkout } from '../../store/checkouts.ts';
import type { Store } from '../../store/store.ts';
import type { TaskRow } from '../../store/tasks.ts';

/** `folder` itself, unless it is a task's: then that task's workspace. */
export const originOf = (store: Store, folder: string) => taskAt(store, folder)?.workspace ?? folder;

function tasksNamed(store: Store, workspace: string, name: string) {
  const origin = findCheckout(store, workspace);
  const named = origin ? store.tasks.named(origin, name) : [];
  return {
    live: named.find(({ dropped_at }) => dropped_at === null),
    dropped: named.findLast(({ freed }) => !freed),
  };
}

export function findTask(store: Store, workspace: string, name: string): TaskRow {
  const { live, dropped } = tasksNamed(store, workspace, name);
  if (live) return live;
  if (dropped) throw taskDropped(dropped);
  throw notFound(
    'unknown_task',
    sentence`There is no task "${name.slice(0, 100)}" in ${workspace}.`,
    '`chimera task list` shows the tasks.',
  );
}

/** The task that a turn is to work in. It has no id until it has been made. */
export interface PlannedTask {
  id: number | null;
  name: string;
  /** The branch that it is to be made from. */
  from?: string;
}

interface Choice {
  workspace: string;
  /** The checkout that the turn is bound to: its conversation's, or the task whose folder was named. */
  bound: Checkout | undefined;
  options: TurnOptions;
  settings: Settings;
}

/** Where a turn works: the folder with its files, and the task if that is one's. */
export async function chooseTask(
  store: Store,
  { workspace, bound, options, settings }: Choice,
): Promise<{ folder: string; task: PlannedTask | null; view: ChildPolicy['task'] }> {
  const name = bound ? bound.name : settings.task || null;
  if (options.task !== undefined && (options.task || null) !== name)
    throw usageError(
      'wrong_task',
      name
        ? sentence`That conversation or folder belongs to task ${name}.`
        : 'That conversation belongs to the workspace, not to a task.',
      'Leave the task out, or start a new conversation in the workspace.',
    );
  if (!name) {
    if (options.task_from)
      throw usageError('bad_usage', 'A branch to start from is only for a task.', 'Name the task too.');
    return { folder: workspace, task: null, view: undefined };
  }
  checkTaskName(name);
  const row = bound ? store.tasks.get(bound.id) : tasksNamed(store, workspace, name).live;
  if (row && row.dropped_at !== null) throw taskDropped(row);
  const folder = rootOf(row ?? { workspace, folder: folderFor(enterCheckout(store, workspace), name) });
  // A mount over the workspace would cover the task's own folder, if that lay inside.
  const mounted =
    (await chooseBackend(settings.sandbox, workspace))?.name === 'bubblewrap' &&
    existsSync(workspace) &&
    !isInside(workspace, amongCopies());
  return {
    folder,
    task: { id: row?.id ?? null, name, from: row ? options.task_from : settings.task_from },
    view: { origin: workspace, mounted, agentFolder: agentFolderOf(row ?? { id: 0 }) },
  };
}
