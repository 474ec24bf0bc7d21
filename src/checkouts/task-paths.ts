// Where tasks lie in a folder of Chimera's, which is private, and hidden from sandboxed children.
import { basename, join } from 'node:path';
import { usageError } from '../platform/errors.ts';
import { chimeraFolders } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import { realPath } from '../platform/real-path.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import type { Checkout } from '../store/checkouts.ts';

export const amongCopies = (...parts: string[]) => join(realPath(chimeraFolders().copies)!, ...parts);

export const tasksFolder = () => amongCopies('tasks');

/** A task's `folder`: its holder, then the way from there to its files. */
export const folderFor = (origin: Checkout, name: string, inHolder = basename(origin.workspace)) =>
  `${origin.id}-${name}/${inHolder}`;

export const inHolderOf = ({ folder }: { folder: string }) => folder.slice(folder.indexOf('/') + 1);

/** Where a checkout's files are. */
export const rootOf = ({ workspace, folder }: Pick<Checkout, 'workspace' | 'folder'>) =>
  folder === null ? workspace : join(tasksFolder(), folder);

/** The holder is the folder around a copy's files. It has their caches too, and is renamed as a whole. */
export const holderOf = ({ folder }: { folder: string }) => join(tasksFolder(), folder.split('/')[0]!);

export const cacheIn = (holder: string) => join(holder, '.chimera-cache');

/** What stands in for each agent's own history in a task. */
export const agentFolderOf = ({ id }: Pick<Checkout, 'id'>) => amongCopies('task-agents', `${id}`);

/** The snapshots of a copy, which go into its workspace's store. */
export const copySnapshots = (
  { workspace, store }: Pick<Checkout, 'workspace' | 'store'>,
  holder: string,
  inHolder: string,
) => openSnapshots(join(holder, inHolder), store, { original: workspace, cacheFolder: cacheIn(holder) });

/** A name is part of a folder's and of a branch's, on every system. */
export function checkTaskName(name: string) {
  if (/^[a-z\d]([\w.-]{0,62}[a-z\d_])?$/i.test(name) && !/\.\.|\.lock$/.test(name)) return;
  throw usageError(
    'bad_task_name',
    sentence`"${name.slice(0, 100)}" cannot be the name of a task.`,
    'Use up to 64 letters from a to z and digits, with - _ or . between them.',
  );
}
