import { baseFor } from '../../apply/apply.ts';
import { JournalReader } from '../../sandbox/write-log/journal.ts';
import type { TurnRecord } from '../record.ts';
import { checkoutOf } from '../turn-state.ts';
import { journalPath } from './journal-files.ts';
import { observedOperations } from './observed-operations.ts';

export function pathsIn(journal: string) {
  using reader = new JournalReader(journal);
  return [...new Set(reader.records().flatMap(({ mark, path }) => (mark === 'blind' ? [] : [path])))];
}

/** Adds to a turn what its agent wrote after its last snapshot. The caller holds the checkout's lock. */
export async function addLateJournal(record: TurnRecord, name: string, next?: string): Promise<void> {
  const { store, snapshots, row, receipt, latest } = record;
  const journal = journalPath(name);
  const paths = pathsIn(journal);
  const before = baseFor(store, checkoutOf(store, row), latest);
  const after = paths.length > 0 ? await snapshots.snapshotPaths(before, paths) : before;
  const { operations } = await observedOperations(snapshots, {
    before,
    after,
    journal,
    earlier: latest,
    isPartial: true,
  });
  // The turn is over, so what others did meanwhile is no part of it.
  const own = operations.filter(({ kind }) => kind !== 'edit');
  if (own.length === 0) {
    record.state.journal = next;
    return record.save();
  }
  for (const operation of own) {
    const changes = await snapshots.compare(operation.before, operation.after, { countsLines: false });
    receipt.verdict.stale ||= changes.some(({ ignored }) => !ignored);
  }
  await record.addOperations(own, next);
  record.save(() => store.sessions.touch(row.session_id));
}
