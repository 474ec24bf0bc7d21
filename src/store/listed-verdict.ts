// The verdict that a list shows for a turn: that of the latest run of its checks, and whether it is stale.
// It is read from the same rows as the receipt's, by key, so the two agree. See `shownVerdict`.
import type { Session } from '../contract/session.ts';

export type ListedVerdict = Pick<Session, 'verdict' | 'verdict_stale'>;

const latestUndo = (column: string) =>
  `(SELECT ${column} FROM operation_targets WHERE turn_seq = turns.seq ORDER BY operation_id DESC LIMIT 1)`;

/** Columns for a query that has a row of `turns`, followed by `JOIN_RECHECK`. */
export const VERDICT_COLUMNS = `coalesce(rechecks.verdict ->> 'state', turns.verdict) AS verdict,
  CASE
    WHEN rechecks.verdict IS NOT NULL
      THEN rechecks.verdict ->> 'stale' OR undo_operation != coalesce(${latestUndo('operation_id')}, 0)
    WHEN turns.verdict IS NULL OR turns.verdict = 'none' THEN false
    WHEN ${latestUndo('state')} = 'partial' THEN true
    ELSE (SELECT receipt ->> '$.verdict.stale' FROM turn_records WHERE turn_seq = turns.seq)
  END AS verdict_stale`;

export const JOIN_RECHECK = 'LEFT JOIN rechecks ON rechecks.turn_seq = turns.seq';

/** SQLite has no booleans. */
export const withStaleFlag = <Row extends ListedVerdict>(row: Row): Row => ({
  ...row,
  verdict_stale: Boolean(row.verdict_stale),
});
