import { randomBytes } from 'node:crypto';
import { dirname, join, relative, sep } from 'node:path';
import { folderIdentity, storeName } from '../platform/folder-identity.ts';
import { isInside } from '../platform/paths.ts';
import { namesIn } from '../platform/real-path.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import { copySnapshots, holderOf, inHolderOf, tasksFolder } from './task-paths.ts';

export const snapshotsOf = ({ workspace, store, folder }: Checkout) =>
  folder === null
    ? openSnapshots(workspace, store)
    : copySnapshots({ workspace, store }, holderOf({ folder }), inHolderOf({ folder }));

/** The task in whose folder `path` lies. */
export function taskAt(store: Store, path: string) {
  const tasks = tasksFolder();
  return isInside(tasks, path) ? store.tasks.inHolder(relative(tasks, path).split(sep)[0]!) : undefined;
}

/** Whether either is the other or lies inside it, so that work in one can change files of the other. */
export const overlaps = (a: string, b: string) => isInside(a, b) || isInside(b, a);

/** The checkout of the workspace at `path`, if it has a history. That follows a folder which was renamed. In a task's folder, the task's. */
export function findCheckout(store: Store, path: string): Checkout | undefined {
  const task = taskAt(store, path);
  if (task) return task;
  const identity = folderIdentity(path);
  const here = store.checkouts.at(path);
  const own = here.find((checkout) => checkout.identity === identity);
  if (own) return own;
  const stayed = here.filter((checkout) => followRename(store, checkout).workspace === path);
  // A folder that is mounted at two paths has not moved.
  const arrived =
    identity &&
    store.checkouts.withIdentity(identity).find(({ workspace }) => folderIdentity(workspace) !== identity);
  return arrived ? move(store, arrived, path) : stayed[0];
}

/** The checkout, under its folder's new name if that was renamed within the folder around it. */
export function followRename(store: Store, checkout: Checkout): Checkout {
  const { workspace, identity } = checkout;
  if (identity === null || folderIdentity(workspace) === identity) return checkout;
  // Or one of the workspaces around it was, and it has moved along.
  const around = store.checkouts.workspaces().filter((other) => isInside(other.workspace, workspace));
  for (const other of around.filter(
    (each) => each.identity !== null && each.identity !== folderIdentity(each.workspace),
  )) {
    const parent = dirname(other.workspace);
    const renamed = namesIn(parent)
      .map((name) => join(parent, name))
      .find((path) => folderIdentity(path) === other.identity);
    if (renamed) move(store, other, renamed);
  }
  return store.checkouts.get(checkout.id);
}

/** The workspaces inside it go along. */
function move(store: Store, checkout: Checkout, path: string): Checkout {
  store.transaction(() => {
    for (const { id, workspace, identity } of store.checkouts.workspaces()) {
      const now = join(path, relative(checkout.workspace, workspace));
      if (isInside(checkout.workspace, workspace) && identity !== null && identity === folderIdentity(now))
        store.checkouts.move(id, now);
    }
  });
  return store.checkouts.get(checkout.id);
}

/**
 * The checkout for work in the workspace at `path`. A new folder at a known path gets its own, so that the earlier
 * folder can take its turns along if it turns up under another name. Until then, both show at this path.
 */
export function enterCheckout(store: Store, path: string): Checkout {
  const identity = folderIdentity(path);
  const known = findCheckout(store, path);
  if (known && (known.kind === 'copy' || known.identity === identity || identity === null)) return known;
  return store.transaction(() => {
    const name = storeName(path);
    const fresh = store.checkouts.usesStore(name) ? randomBytes(10).toString('hex') : name;
    return (
      store.checkouts.at(path).find((checkout) => checkout.identity === identity) ??
      store.checkouts.addWorkspace({ workspace: path, store: known?.store ?? fresh, identity })
    );
  });
}

/** The checkout of this workspace, and that of each one inside or around it. */
export function checkoutsAround(store: Store, workspace: string): Checkout[] {
  const own = findCheckout(store, workspace);
  if (own?.kind === 'copy') return [own];
  const others = store.checkouts
    .workspaces()
    .filter((other) => other.workspace !== workspace && overlaps(workspace, other.workspace));
  return [...new Map([...others, ...(own ? [own] : [])].map((each) => [each.workspace, each])).values()];
}
