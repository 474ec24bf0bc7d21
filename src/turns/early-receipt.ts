import { existsSync } from 'node:fs';
import type { Receipt } from '../contract/receipt.ts';
import { journalPath } from './authorship/journal-files.ts';
import { pathsIn } from './authorship/late-journal.ts';
import { observedOperations } from './authorship/observed-operations.ts';
import type { TurnRecord } from './record.ts';
import { summarizeTurn } from './summary.ts';

/** With more, the scan is a small part of the work, which a preview would do twice. */
const MOST_PATHS = 500;

/**
 * A turn's receipt with its own changes, from reading only the paths in its write log. It comes before the scan of the
 * whole workspace, which remains the truth, and nothing of it is stored. null where the log cannot tell.
 */
export async function previewReceipt(record: TurnRecord): Promise<Receipt | null> {
  const { snapshots, state, receipt, mask, latest: before } = record;
  const journal = state.journal && journalPath(state.journal);
  if (!journal || !existsSync(journal)) return null;
  const paths = pathsIn(journal);
  if (paths.length > MOST_PATHS) return null;
  const after = paths.length > 0 ? await snapshots.snapshotPaths(before, paths) : before;
  const read = await observedOperations(snapshots, { before, after, journal, isPartial: true });
  if (!read.isComplete) return null;
  const { summary } = await summarizeTurn(snapshots, state, [...record.operations, ...read.operations]);
  return mask.json({ ...receipt, ...summary });
}
