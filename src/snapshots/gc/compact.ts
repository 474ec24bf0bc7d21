// Frees what no snapshot of one store needs. The caller holds the store's lock alone.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Entry, SnapshotId } from '../entry.ts';
import { PIECE_BYTES, piecesIn } from '../objects/hash.ts';
import { isDamage, SELECT_LOCATIONS } from '../objects/objects.ts';
import type { Location } from '../objects/packs.ts';
import { runPausable, type Pausable } from '../pausable.ts';
import type { SnapshotStore } from '../store.ts';
import { type LivePack, removePacks, repack, SMALL_PACK_BYTES } from './repack.ts';

const WASTE_SHARE = 0.1;
const MOST_SMALL_PACKS = 16;

/** The hashes that some snapshots reach. */
export class Reach {
  readonly objects = new Set<string>();
  readonly links = new Set<string>();
  // Apart from `objects`, since a file can hold the very bytes of a record or a piece list.
  readonly #entered = new Set<string>();
  readonly #store: SnapshotStore;
  /** Each is called when a hash is reached for the first time. */
  onObject?: (hash: string) => void;
  onLink?: (hash: string) => void;

  constructor(store: SnapshotStore) {
    this.#store = store;
  }

  *add(id: SnapshotId): Pausable {
    this.#reach(id);
    const roots = unlessDamaged(() => Object.values(this.#store.trees.manifest(id).roots));
    for (const root of roots) if (root) yield* this.#enter(root);
  }

  #reach(hash: string) {
    if (!this.objects.has(hash)) this.onObject?.(hash);
    this.objects.add(hash);
  }

  *#enter(entry: Entry): Pausable {
    if (entry.type === 'link' || entry.type === 'uncovered') return;
    if (entry.type === 'file' && entry.linked) {
      if (!this.links.has(entry.hash)) this.onLink?.(entry.hash);
      return void this.links.add(entry.hash);
    }
    this.#reach(entry.hash);
    if (entry.type === 'file' && entry.size <= PIECE_BYTES) return;
    if (this.#entered.has(entry.type + entry.hash)) return;
    this.#entered.add(entry.type + entry.hash);
    const { objects, trees } = this.#store;
    if (entry.type === 'file')
      for (const piece of unlessDamaged(() => piecesIn(objects.read(entry.hash)))) this.#reach(piece);
    else for (const child of unlessDamaged(() => trees.children(entry))) yield* this.#enter(child);
    yield;
  }
}

function unlessDamaged<Item>(read: () => readonly Item[]): readonly Item[] {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return [];
    throw error;
  }
}

export async function compact(store: SnapshotStore) {
  const reach = new Reach(store);
  for (const { id } of store.rows<{ id: string }>('SELECT id FROM snapshots'))
    await runPausable(reach.add(id));
  await runPausable(dropLinks(store, reach.links));
  const packs = await runPausable(dropObjects(store, reach.objects));
  // These go first: repacking needs room, and the disk may be full.
  removePacks(
    store,
    packs.filter(({ live }) => live.length === 0),
  );

  const used = packs.filter(({ live }) => live.length > 0);
  const isSmall = ({ bytes }: LivePack) => bytes < SMALL_PACK_BYTES;
  const mergesSmall = used.filter(isSmall).length > MOST_SMALL_PACKS;
  await repack(
    store,
    used.filter((pack) => pack.liveBytes < (1 - WASTE_SHARE) * pack.bytes || (mergesSmall && isSmall(pack))),
  );
  store.db.exec('PRAGMA incremental_vacuum');
}

function* dropLinks(store: SnapshotStore, reached: Set<string>): Pausable {
  const rows = store.rows<{ hash: string; name: string }>('SELECT hash, name FROM links');
  const dead = rows.filter(({ hash }) => !reached.has(hash)).map(({ hash }) => hash);
  yield* store.runForEach('DELETE FROM links WHERE hash = ?', dead);
  const kept = new Set(rows.filter(({ hash }) => reached.has(hash)).map(({ name }) => name));
  for (const name of readdirSync(store.objects.links)) {
    if (!kept.has(name)) rmSync(join(store.objects.links, name), { force: true });
    yield;
  }
}

function* dropObjects(store: SnapshotStore, reached: Set<string>): Pausable<LivePack[]> {
  const rows = store.rows<LivePack>('SELECT id, name, bytes FROM packs ORDER BY id');
  const packs = new Map(
    rows.map((row): [string, LivePack] => [row.name, { ...row, liveBytes: 0, live: [] }]),
  );
  const dead: string[] = [];
  for (const row of store.db.prepare(SELECT_LOCATIONS).iterate()) {
    const object = row as unknown as Location;
    const pack = packs.get(object.pack);
    if (pack && reached.has(object.hash)) {
      pack.live.push(object);
      pack.liveBytes += object.cost;
    } else dead.push(object.hash);
    yield;
  }
  yield* store.runForEach('DELETE FROM objects WHERE hash = unhex(?)', dead);
  return [...packs.values()];
}
