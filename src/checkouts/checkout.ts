import { randomBytes } from 'node:crypto';
import { join, relative } from 'node:path';
import { folderIdentity, storeName } from '../platform/folder-identity.ts';
import { isInside } from '../platform/paths.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';

export const snapshotsOf = ({ workspace, store }: Checkout) => openSnapshots(workspace, store);

/** Whether either is the other or lies inside it, so that work in one can change files of the other. */
export const overlaps = (a: string, b: string) => isInside(a, b) || isInside(b, a);

/** The checkout of the workspace at `path`, if it has a history. That follows a folder which was renamed. */
export function findCheckout(store: Store, path: string): Checkout | undefined {
  const identity = folderIdentity(path);
  const here = store.checkouts.at(path);
  const own = here.find((checkout) => checkout.identity === identity);
  if (own || identity === null) return own ?? here[0];
  // A folder that is mounted at two paths has not moved.
  const moved = store.checkouts
    .withIdentity(identity)
    .find(({ workspace }) => folderIdentity(workspace) !== identity);
  if (!moved) return here[0];
  store.transaction(() => {
    for (const { id, workspace, identity: was } of store.checkouts.workspaces()) {
      const now = join(path, relative(moved.workspace, workspace));
      if (isInside(moved.workspace, workspace) && was !== null && was === folderIdentity(now))
        store.checkouts.move(id, now);
    }
  });
  return store.checkouts.get(moved.id);
}

/**
 * The checkout for work in the workspace at `path`. A new folder at a known path gets its own, so that the earlier
 * folder can take its turns along if it turns up under another name. Until then, both show at this path.
 */
export function enterCheckout(store: Store, path: string): Checkout {
  const identity = folderIdentity(path);
  const known = findCheckout(store, path);
  if (known && (known.identity === identity || identity === null)) return known;
  return store.transaction(() => {
    const name = storeName(path);
    const fresh = store.checkouts.usesStore(name) ? randomBytes(10).toString('hex') : name;
    return (
      store.checkouts.at(path).find((checkout) => checkout.identity === identity) ??
      store.checkouts.addWorkspace({ workspace: path, store: known?.store ?? fresh, identity })
    );
  });
}

/** The other workspaces inside or around this one. */
export const overlapping = (store: Store, workspace: string) =>
  store.checkouts
    .workspaces()
    .filter((other) => other.workspace !== workspace && overlaps(workspace, other.workspace));
