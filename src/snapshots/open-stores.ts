// A workspace and its copies share one open store, so that descriptors and caches do not grow with their number.
import { SnapshotStore } from './store.ts';

const byFolder = new Map<string, SnapshotStore>();
const users = new WeakMap<SnapshotStore, number>();

export function useStore(folder: string): SnapshotStore {
  if (!byFolder.get(folder)?.exists) byFolder.set(folder, new SnapshotStore(folder));
  const store = byFolder.get(folder)!;
  users.set(store, (users.get(store) ?? 0) + 1);
  return store;
}

/** Its last user closes it. */
export function releaseStore(store: SnapshotStore) {
  users.set(store, users.get(store)! - 1);
  if (users.get(store)! > 0) return;
  store.db.close();
  if (byFolder.get(store.folder) === store) byFolder.delete(store.folder);
}
