import type { PathReason } from '../contract/error.ts';
import type { Sentence } from '../contract/sentence.ts';
import type { Direction } from '../contract/undo.ts';
import { withSentences } from '../platform/sentence.ts';
import type { Sql } from './sql.ts';

/** What one checkout went through between two snapshots. */
export interface NewOperation {
  /**
   * A turn has `work` (its executor ran), `checks`, `late` (its agent wrote after it had ended) and `apply`
   * (a copy's changes were merged in). `undo` and `redo` move turns. `edit` is what happened in between.
   */
  kind: 'work' | 'checks' | 'late' | 'apply' | Direction | 'edit';
  /** The tool call that did the work, from 1. Only under the write log. */
  call?: number;
  before: string;
  after: string;
  /** The paths that someone else wrote meanwhile. */
  others?: string[];
  /** All that moved in HEAD, refs, the index and the stash is someone else's. */
  othersGit?: boolean;
  /** By repository: the git items that someone else changed, and those that only their time makes the author's. */
  othersGitItems?: Record<string, string[]>;
  inferredGitItems?: Record<string, string[]>;
  /** No write log says who wrote each path. */
  inferred?: boolean;
  /** The paths that someone else wrote at the same time as its author, so that the two cannot be told apart. */
  contested?: string[];
  /** The paths that the executor wrote after it had ended its turn. */
  late?: string[];
  /** Set where only these paths were read, and the rest is as the operation before left it. */
  only?: string[];
  /** Of an undo or redo: the first of the files that it moved, and of what it left. */
  moved?: string[];
  kept?: PathReason[];
  /** Those of `kept`, for translation. */
  sentences?: Sentence[];
}

export interface Operation extends NewOperation {
  id: number;
  checkout_id: number;
  turn_seq: number | null;
}

export type UndoState = 'applied' | 'partial' | 'undone';

type Row = Omit<Operation, 'others'> & { details: string };

const SELECT = 'SELECT id, checkout_id, turn_seq, kind, before, after, details FROM operations';
const TARGETED = 'SELECT operation_id FROM operation_targets';
const parsed = ({ details, ...row }: Row): Operation => ({ ...row, ...JSON.parse(details) });

/** The append-only log. A row goes only with its conversation, and a mark also when its turn expires. */
export class OperationLog {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** The snapshot that the checkout's latest operation led to. */
  head(checkoutId: number) {
    const query = 'SELECT after FROM operations WHERE checkout_id = ? ORDER BY id DESC LIMIT 1';
    return this.#sql.one<{ after: string }>(query, checkoutId)?.after;
  }

  /** Logs the way from the checkout's head to `snapshot` as an edit, so that no operation begins after a gap. */
  catchUp(checkoutId: number, snapshot: string) {
    const head = this.head(checkoutId);
    if (head && head !== snapshot)
      this.#insert(checkoutId, null, { kind: 'edit', before: head, after: snapshot });
  }

  /** Call it inside a transaction. Gives the operation's id. */
  append(checkoutId: number, turnSeq: number | null, operation: NewOperation): number {
    this.catchUp(checkoutId, operation.before);
    return this.#insert(checkoutId, turnSeq, operation);
  }

  #insert(checkoutId: number, turnSeq: number | null, { kind, before, after, ...details }: NewOperation) {
    const query = 'INSERT INTO operations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)';
    const values = [
      checkoutId,
      turnSeq,
      kind,
      Date.now(),
      before,
      after,
      JSON.stringify({ ...details, ...withSentences({ kept: details.kept }) }),
    ];
    return Number(this.#sql.run(query, ...values).lastInsertRowid);
  }

  #all(where: string, ...values: (string | number)[]) {
    return this.#sql.all<Row>(`${SELECT} WHERE ${where}`, ...values).map(parsed);
  }

  /** Oldest first, like every list here. */
  ofTurn(seq: number) {
    return this.#all('turn_seq = ? ORDER BY id', seq);
  }

  /** The undos and redos of one turn. */
  targeting(seq: number) {
    return this.#all(`id IN (${TARGETED} WHERE turn_seq = ?) ORDER BY id`, seq);
  }

  /** The undos and redos of a conversation's turns, but for replaced ones, past operation `after`. */
  targetingSession(sessionId: string, after: number) {
    const turns = 'SELECT seq FROM turns WHERE session_id = ? AND replaced_by IS NULL';
    return this.#all(
      `id IN (${TARGETED} WHERE turn_seq IN (${turns}) AND operation_id > ?) ORDER BY id`,
      sessionId,
      after,
    );
  }

  /** The latest undo or redo of a turn, and the state in which it left the turn. */
  latestTargeting(seq: number): (Operation & { state: UndoState }) | undefined {
    const query = `SELECT id, checkout_id, operations.turn_seq, kind, before, after, details, state
      FROM operation_targets target JOIN operations ON id = operation_id
      WHERE target.turn_seq = ? ORDER BY operation_id DESC LIMIT 1`;
    const row = this.#sql.one<Row & { state: UndoState }>(query, seq);
    return row && { ...parsed(row), state: row.state };
  }

  /** The turns that operations `from` to `to` undid or redid. */
  targetsOf(checkoutId: number, from: number, to = Number.MAX_SAFE_INTEGER): number[] {
    const query = `SELECT DISTINCT target.turn_seq AS seq FROM operations JOIN operation_targets target ON id = operation_id
      WHERE checkout_id = ? AND id BETWEEN ? AND ? ORDER BY 1`;
    return this.#sql.all<{ seq: number }>(query, checkoutId, from, to).map(({ seq }) => seq);
  }

  addTarget(operationId: number, seq: number, state: UndoState) {
    this.#sql.run('INSERT INTO operation_targets VALUES (?, ?, ?)', seq, operationId, state);
  }

  // Keys and values are JSON, which alone carries names that are not UTF-8.
  addMark(operationId: number, seq: number, key: string, value: unknown) {
    const query = 'REPLACE INTO undo_marks VALUES (?, ?, ?, ?)';
    this.#sql.run(
      query,
      seq,
      JSON.stringify(key),
      operationId,
      value === null ? null : JSON.stringify(value),
    );
  }

  /** The latest mark under each key, unless that one is null. */
  *marks<Value>(seq: number): Generator<[key: string, value: Value]> {
    const query = 'SELECT key, value, max(operation_id) FROM undo_marks WHERE turn_seq = ? GROUP BY key';
    for (const { key, value } of this.#sql.each<{ key: string; value: string | null }>(query, seq))
      if (value !== null) yield [JSON.parse(key), JSON.parse(value)];
  }

  mark<Value>(seq: number, key: string) {
    const query =
      'SELECT value FROM undo_marks WHERE turn_seq = ? AND key = ? ORDER BY operation_id DESC LIMIT 1';
    return this.#sql.json<Value>(query, seq, JSON.stringify(key));
  }

  /** The operation that set the turn's present mark under `key`, if it has one. */
  markedBy(seq: number, key: string) {
    const query = 'SELECT max(operation_id) AS id, value FROM undo_marks WHERE turn_seq = ? AND key = ?';
    const { id, value } = this.#sql.one<{ id: number; value: string | null }>(
      query,
      seq,
      JSON.stringify(key),
    )!;
    return value === null ? undefined : id;
  }

  dropMarks(seq: number) {
    this.#sql.run('DELETE FROM undo_marks WHERE turn_seq = ?', seq);
  }
}
