import type { QuestionValues } from '../contract/question.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Session } from '../contract/session.ts';
import type { Verdict } from '../contract/verdict.ts';
import type { ChangeFeed } from './change-feed.ts';
import { SAME_WORKSPACE } from './checkouts.ts';
import { JOIN_RECHECK, type ListedVerdict, VERDICT_COLUMNS, withStaleFlag } from './listed-verdict.ts';
import { packChanges, unpackChanges } from './packed-changes.ts';
import { foldForSearch } from './sessions.ts';
import type { Sql } from './sql.ts';

/** `verifying` holds the checkout. `pending` has let go of it, and has a receipt that lacks only its verdict. */
export type Phase = 'executing' | 'verifying' | 'pending' | 'done';

export const hasReceipt = ({ phase }: Pick<TurnRow, 'phase'>) => phase === 'pending' || phase === 'done';

export interface TurnRow {
  seq: number;
  id: string;
  session_id: string;
  checkout_id: number;
  /** These three are its checkout's. */
  workspace: string;
  task: string | null;
  race_id: string | null;
  phase: Phase;
  /** When that phase began, in milliseconds. */
  phase_at: number;
  /** The id of the turn that took its place, when its message or an earlier one was edited. */
  replaced_by: string | null;
}

/** A request to the process that runs a turn. */
export type TurnSignal =
  | { type: 'cancel' }
  | { type: 'stop_checks'; reason: string }
  | { type: 'answer'; permission: string; allow: boolean }
  | { type: 'reply'; question: string; values: QuestionValues | null }
  | { type: 'tighten'; permissions: 'ask' | 'deny' };

/** The part of a receipt that is derived from the turn's operations. It is stored because it outlives their snapshots. */
export type Summary = Pick<Receipt, 'changes' | 'folders' | 'git' | 'hazards'>;

export const NO_CHANGES: Summary = { changes: [], folders: [], git: [], hazards: [] };

const SELECT = `SELECT seq, turns.id, session_id, checkout_id, workspace, name AS task, race_id, phase, phase_at, replaced_by
  FROM turns JOIN checkouts ON checkouts.id = checkout_id`;

export class TurnTable {
  readonly #sql: Sql;
  readonly #feed: ChangeFeed;

  constructor(sql: Sql, feed: ChangeFeed) {
    this.#sql = sql;
    this.#feed = feed;
  }

  /** `state` is the turn's own working record, which the store does not read. */
  insert(checkoutId: number, receipt: Receipt, state: unknown): TurnRow {
    const { turn_id, session_id, revert_token } = receipt;
    this.#sql.run(
      `INSERT INTO turns (id, session_id, checkout_id, revert_token, phase, phase_at, status)
       VALUES (?, ?, ?, ?, 'executing', ?, 'running')`,
      turn_id,
      session_id,
      checkoutId,
      revert_token,
      Date.now(),
    );
    const row = this.get(turn_id)!;
    this.save(row.seq, receipt, state);
    this.saveSummary(row.seq, receipt);
    this.beat(row.seq);
    return row;
  }

  saveSummary(seq: number, { changes, folders, git, hazards }: Summary) {
    this.#sql.run(
      'REPLACE INTO turn_summaries VALUES (?, ?)',
      seq,
      JSON.stringify(packChanges({ changes, folders, git, hazards })),
    );
  }

  /** Stores all of the receipt but its summary. */
  save(seq: number, receipt: Receipt, state: unknown) {
    this.#sql.run(
      'INSERT OR REPLACE INTO turn_records VALUES (?, ?, ?)',
      seq,
      JSON.stringify(state),
      JSON.stringify({ ...receipt, ...NO_CHANGES }),
    );
    this.#sql.run(
      'INSERT INTO turn_texts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET folded = ?2 WHERE folded != ?2',
      seq,
      foldForSearch(`${receipt.message}\n${receipt.answer}`),
    );
  }

  /** Leaves the turn's own verdict as it is. Lists show the newer one. */
  saveRecheck(seq: number, verdict: Verdict, undoOperation: number) {
    this.#sql.run('REPLACE INTO rechecks VALUES (?, ?, ?)', seq, JSON.stringify(verdict), undoOperation);
    this.#sql.run('UPDATE turns SET verdict = ? WHERE seq = ?', verdict.state, seq);
  }

  /** It is stale if the turn's latest undo or redo is no longer the one that it was then. */
  recheck(seq: number, undoOperation: number): Verdict | undefined {
    const query = 'SELECT verdict, undo_operation FROM rechecks WHERE turn_seq = ?';
    const row = this.#sql.one<{ verdict: string; undo_operation: number }>(query, seq);
    return (
      row && { ...JSON.parse(row.verdict), ...(row.undo_operation !== undoOperation && { stale: true }) }
    );
  }

  dropRecheck(seq: number) {
    this.#sql.run('DELETE FROM rechecks WHERE turn_seq = ?', seq);
  }

  setPhase(seq: number, phase: Exclude<Phase, 'done'>) {
    this.#sql.run('UPDATE turns SET phase = ?, phase_at = ? WHERE seq = ?', phase, Date.now(), seq);
  }

  setStatus(seq: number, status: Session['status']) {
    this.#sql.run('UPDATE turns SET status = ? WHERE seq = ?', status, seq);
  }

  setPending(seq: number) {
    this.setPhase(seq, 'pending');
    this.#sql.run(`UPDATE turns SET verdict = 'pending' WHERE seq = ?`, seq);
  }

  finish(seq: number, { error, verdict }: Receipt) {
    const query = `UPDATE turns SET phase = 'done', phase_at = ?, status = ?, verdict = ? WHERE seq = ?`;
    this.#sql.run(query, Date.now(), error ? 'error' : 'idle', verdict.state, seq);
    this.#sql.run('DELETE FROM heartbeats WHERE turn_seq = ?', seq);
    this.#sql.run('DELETE FROM signals WHERE turn_seq = ?', seq);
  }

  get(id: string) {
    return this.#sql.one<TurnRow>(`${SELECT} WHERE turns.id = ?`, id);
  }

  bySeq(seq: number) {
    return this.#sql.one<TurnRow>(`${SELECT} WHERE seq = ?`, seq);
  }

  byToken(token: string) {
    return this.#sql.one<TurnRow>(`${SELECT} WHERE revert_token = ?`, token);
  }

  withPrefix(prefix: string) {
    return this.#sql.all<TurnRow>(
      `${SELECT} WHERE turns.id >= ? AND turns.id < ? LIMIT 5`,
      prefix,
      `${prefix}~`,
    );
  }

  /** Newest first. */
  inWorkspace(checkoutId: number, { limit = -1, from = 0 } = {}) {
    const query = `${SELECT} WHERE checkout_id IN ${SAME_WORKSPACE} AND seq >= ?2 ORDER BY seq DESC LIMIT ?3`;
    return this.#sql.all<TurnRow>(query, checkoutId, from, limit);
  }

  /** Newest first: the turns whose summary has one of `texts`. It spares parsing the others. */
  withSummaryText(checkoutId: number, texts: string[]) {
    const query = `${SELECT} JOIN turn_summaries ON turn_seq = seq WHERE checkout_id IN ${SAME_WORKSPACE}
      AND EXISTS (SELECT 1 FROM json_each(?2) WHERE instr(summary, value)) ORDER BY seq DESC`;
    return this.#sql.all<TurnRow>(query, checkoutId, JSON.stringify(texts));
  }

  /** Oldest first. */
  inSession(sessionId: string, after = 0) {
    return this.#sql.all<TurnRow>(
      `${SELECT} WHERE session_id = ? AND seq > ? ORDER BY seq`,
      sessionId,
      after,
    );
  }

  lastInSession(sessionId: string) {
    return this.#sql.one<TurnRow>(`${SELECT} WHERE session_id = ? ORDER BY seq DESC LIMIT 1`, sessionId);
  }

  /** The same, without those that an edit replaced. */
  standing(sessionId: string, after = 0) {
    return this.inSession(sessionId, after).filter(({ replaced_by }) => replaced_by === null);
  }

  markReplaced(seq: number, by: string) {
    this.#sql.run('UPDATE turns SET replaced_by = ? WHERE seq = ?', by, seq);
  }

  unfinished() {
    return this.#sql.all<TurnRow>(`${SELECT} WHERE phase != 'done' ORDER BY seq`);
  }

  /** The receipt without its summary, which can be vast. */
  facts(seq: number) {
    return this.#sql.json<Receipt>('SELECT receipt FROM turn_records WHERE turn_seq = ?', seq)!;
  }

  summary(seq: number) {
    return unpackChanges(
      this.#sql.json<Summary>('SELECT summary FROM turn_summaries WHERE turn_seq = ?', seq)!,
    );
  }

  receipt(seq: number): Receipt {
    return { ...this.facts(seq), ...this.summary(seq) };
  }

  state<TurnState>(seq: number) {
    return this.#sql.json<TurnState>('SELECT state FROM turn_records WHERE turn_seq = ?', seq)!;
  }

  verdict(seq: number) {
    return this.#sql.json<Verdict>(`SELECT receipt -> 'verdict' FROM turn_records WHERE turn_seq = ?`, seq)!;
  }

  listedVerdict(seq: number) {
    const query = `SELECT ${VERDICT_COLUMNS} FROM turns ${JOIN_RECHECK} WHERE seq = ?`;
    return withStaleFlag(this.#sql.one<ListedVerdict>(query, seq)!);
  }

  /** The latest turns whose checks gave a result, newest first. */
  judged(snapshotStore: string, limit: number) {
    const query = `${SELECT} WHERE +store = ? AND verdict IN ('passed', 'failed') ORDER BY seq DESC LIMIT ?`;
    return this.#sql.all<TurnRow>(query, snapshotStore, limit);
  }

  beat(seq: number) {
    this.#sql.run('INSERT OR REPLACE INTO heartbeats VALUES (?, ?)', seq, Date.now());
  }

  lastBeat(seq: number) {
    return (
      this.#sql.one<{ alive_at: number }>('SELECT alive_at FROM heartbeats WHERE turn_seq = ?', seq)
        ?.alive_at ?? 0
    );
  }

  signal(seq: number, signal: TurnSignal) {
    // A turn of this process hears it directly, so that it can be cancelled on a full disk too.
    if (!this.#feed.emit(`signal:${seq}`, signal))
      this.#sql.run('INSERT OR IGNORE INTO signals VALUES (?, ?)', seq, JSON.stringify(signal));
  }

  takeSignals(seq: number) {
    const rows = this.#sql.all<{ signal: string }>(
      'DELETE FROM signals WHERE turn_seq = ? RETURNING signal',
      seq,
    );
    return rows.map(({ signal }) => JSON.parse(signal) as TurnSignal);
  }
}
