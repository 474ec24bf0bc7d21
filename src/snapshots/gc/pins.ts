// A pin is a name, such as a turn's id, under which gc keeps snapshots until the name expires.
import { notFound } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { durably } from '../../store/database.ts';
import type { SnapshotId } from '../entry.ts';
import type { SnapshotStore } from '../store.ts';

export interface Pin {
  name: string;
  createdMs: number;
  sparedUntilMs: number;
}

export function pin(store: SnapshotStore, name: string, snapshots: SnapshotId[], sparedUntilMs: number) {
  durably(store.db, () => {
    store.run(
      `INSERT INTO pins VALUES (?, max(?, (SELECT coalesce(max(created_ms), 0) + 0.01 FROM pins)), ?)
       ON CONFLICT DO UPDATE SET spared_until_ms = max(spared_until_ms, excluded.spared_until_ms)`,
      name,
      Date.now(),
      sparedUntilMs,
    );
    for (const id of snapshots) {
      if (store.run('UPDATE snapshots SET loose_until_ms = 0 WHERE id = ?', id).changes === 0)
        throw expired(id);
      store.run('INSERT OR IGNORE INTO pinned VALUES (?, ?)', name, id);
    }
  });
}

export function keepUntil(store: SnapshotStore, snapshots: SnapshotId[], untilMs: number) {
  for (const id of snapshots)
    store.run('UPDATE snapshots SET loose_until_ms = max(loose_until_ms, ?) WHERE id = ?', untilMs, id);
}

export const spareUntil = (store: SnapshotStore, name: string, untilMs: number) =>
  void store.run('UPDATE pins SET spared_until_ms = ? WHERE name = ?', untilMs, name);

export const unpin = (store: SnapshotStore, name: string) =>
  void store.run('DELETE FROM pins WHERE name = ?', name);

export const isPinned = (store: SnapshotStore, name: string) =>
  store.rows('SELECT 1 FROM pins WHERE name = ?', name).length > 0;

/** Oldest first. */
export const listPins = (store: SnapshotStore) =>
  store.rows<Pin>(
    'SELECT name, created_ms AS createdMs, spared_until_ms AS sparedUntilMs FROM pins ORDER BY created_ms',
  );

const expired = (id: SnapshotId) =>
  notFound(
    'snapshot_expired',
    sentence`Snapshot ${id.slice(0, 12)} is no longer in the store.`,
    'Raise store.quota_bytes or store.keep_days to keep turns for longer.',
  );
