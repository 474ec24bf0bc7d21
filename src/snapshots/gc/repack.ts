// Moves objects into new packs. That needs the store's lock alone.
import { durably } from '../../store/database.ts';
import { SELECT_LOCATIONS } from '../objects/objects.ts';
import { type Location, PACK_BYTES, PackWriter } from '../objects/packs.ts';
import { type Pausable, runPausable } from '../pausable.ts';
import { lockStore } from '../store-lock.ts';
import type { SnapshotStore } from '../store.ts';
import { looksLikeRecord } from '../trees.ts';

export const SMALL_PACK_BYTES = 1 << 20;
const SMALL_PACKS_PER_MERGE = 128;

export interface LivePack {
  id: number;
  name: string;
  bytes: number;
  liveBytes: number;
  live: Location[];
}

/**
 * Each snapshot adds a pack and checks every pack, so they cannot pile up until the next gc. Nothing is freed, which
 * spares reading the snapshots. A store that is in use is left for later.
 */
export async function mergeSmallPacks(store: SnapshotStore) {
  const small = `packs.bytes < ${SMALL_PACK_BYTES}`;
  if (store.rows(`SELECT 1 FROM packs WHERE ${small} LIMIT 1 OFFSET ?`, SMALL_PACKS_PER_MERGE).length === 0)
    return;
  using lock = await lockStore(store.folder, 'exclusive', 0);
  if (!lock || !store.exists) return;
  // A damaged pack stays listed, in case someone puts it back.
  const due = `${small} AND id NOT IN (SELECT pack FROM objects WHERE damaged)`;
  const objects = Map.groupBy(store.rows<Location>(`${SELECT_LOCATIONS} WHERE ${due}`), ({ pack }) => pack);
  const packs = store.rows<LivePack>(`SELECT id, name, bytes FROM packs WHERE ${due} ORDER BY id`);
  await repack(
    store,
    packs.map((pack) => ({ ...pack, liveBytes: pack.bytes, live: objects.get(pack.name) ?? [] })),
  );
}

/** About a pack's worth at a time, so that it needs little room. */
export async function repack(store: SnapshotStore, packs: LivePack[]) {
  for (let next = 0; next < packs.length;) {
    const start = next;
    for (let bytes = 0; next < packs.length && bytes < PACK_BYTES; next++) bytes += packs[next]!.liveBytes;
    await replacePacks(store, packs.slice(start, next));
  }
}

async function replacePacks(store: SnapshotStore, packs: LivePack[]) {
  const lost: string[] = [];
  await store.writing(async (prefix) => {
    using writer = new PackWriter(store.objects.packs, prefix);
    function* copy(): Pausable {
      for (const { live } of packs) {
        for (const object of live.sort((a, b) => a.blockAt - b.blockAt || a.at - b.at)) {
          const content = store.objects.readAt(object);
          if (content) writer.add(object.hash, content, looksLikeRecord(content) ? 'record' : 'content');
          else lost.push(object.hash);
          yield;
        }
      }
    }
    await runPausable(copy());
    await store.add({ packs: await writer.finish(), links: [] });
  });
  if (lost.length > 0) store.distrustSnapshots();
  await runPausable(store.runForEach('DELETE FROM objects WHERE hash = unhex(?)', lost));
  removePacks(store, packs);
}

export function removePacks(store: SnapshotStore, packs: LivePack[]) {
  durably(store.db, () => {
    for (const { id } of packs) store.run('DELETE FROM packs WHERE id = ?', id);
  });
  store.removeUnlistedPacks();
}
