import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SELECT_LOCATIONS } from './objects.ts';
import type { Location, Pack } from './packs.ts';
import type { Pausable } from '../pausable.ts';
import type { Link, SnapshotStore } from '../store.ts';

/**
 * A snapshot builds on what is stored already, so it first looks for files of the store that were
 * changed or removed. What they lost is stored again if the workspace still has it.
 */
export function* checkStore(store: SnapshotStore): Pausable {
  const packs = store.rows<Pack & { id: number }>('SELECT id, name, bytes, mtime_ms AS mtimeMs FROM packs');
  for (const { id, name, bytes, mtimeMs } of packs) {
    const found = statSync(join(store.objects.packs, name), { throwIfNoEntry: false }) ?? {
      size: 0,
      mtimeMs: -1,
    };
    if (found.size === bytes && found.mtimeMs === mtimeMs) continue;
    yield* verifyPack(store, id);
    store.run('UPDATE packs SET bytes = ?, mtime_ms = ? WHERE id = ?', found.size, found.mtimeMs, id);
  }
  const linksChangedAt = store.objects.linksChangedAt();
  if (store.note('links_checked') === linksChangedAt) return;
  // Read first: another process lists a link only after it has made it.
  const listed = store.rows<{ name: string }>('SELECT name FROM links');
  const present = new Set(readdirSync(store.objects.links));
  for (const { name } of listed) {
    if (!present.has(name)) {
      store.distrustSnapshots();
      store.run('DELETE FROM links WHERE name = ?', name);
    }
    yield;
  }
  store.setNote('links_checked', linksChangedAt);
}

/** Our own links change the folder too. Listing it after each commit would take longer with every turn that is kept. */
export function keepLinksChecked(store: SnapshotStore, added: Link[]) {
  if (added.length === 0) return;
  const checked = added.reduce(
    (time, { folderTimes: { before, after } }) => (time === before ? after : time),
    store.note<number>('links_checked'),
  );
  if (checked === store.objects.linksChangedAt()) store.setNote('links_checked', checked);
}

function* verifyPack(store: SnapshotStore, id: number): Pausable {
  store.objects.dropCache();
  const damaged: string[] = [];
  const sql = `${SELECT_LOCATIONS} WHERE id = ? ORDER BY block_at`;
  for (const location of store.rows<Location>(sql, id)) {
    if (!store.objects.readAt(location)) damaged.push(location.hash);
    yield;
  }
  if (damaged.length > 0) store.distrustSnapshots();
  // The rows stay, in case someone puts the pack back.
  yield* store.runForEach('UPDATE objects SET damaged = 1 WHERE hash = unhex(?)', damaged);
}
