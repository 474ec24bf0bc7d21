import type { EventEmitter } from 'node:events';
import type { Receipt } from '../contract/receipt.ts';
import type { Session } from '../contract/session.ts';
import type { Verdict } from '../contract/verdict.ts';
import { foldForSearch } from './sessions.ts';
import type { Sql } from './sql.ts';

export type Phase = 'executing' | 'verifying' | 'done';

export interface TurnRow {
  seq: number;
  id: string;
  session_id: string;
  workspace: string;
  /** Set for an attempt, which works in a copy of the workspace and is no part of its history. */
  race_id: string | null;
  phase: Phase;
  /** When that phase began, in milliseconds. */
  phase_at: number;
}

/** A request to the process that runs a turn. */
export type TurnSignal =
  | { type: 'cancel' }
  | { type: 'stop_checks'; reason: string }
  | { type: 'answer'; permission: string; allow: boolean };

const SELECT = 'SELECT seq, id, session_id, workspace, race_id, phase, phase_at FROM turns';

export class TurnTable {
  readonly #sql: Sql;
  readonly #written: EventEmitter;

  constructor(sql: Sql, written: EventEmitter) {
    this.#sql = sql;
    this.#written = written;
  }

  /** `state` is the turn's own working record, which the store does not read. */
  insert(receipt: Receipt, state: unknown, raceId: string | null): TurnRow {
    const { turn_id, session_id, workspace, revert_token } = receipt;
    this.#sql.run(
      `INSERT INTO turns (id, session_id, workspace, revert_token, race_id, phase, phase_at, status)
       VALUES (?, ?, ?, ?, ?, 'executing', ?, 'running')`,
      turn_id,
      session_id,
      workspace,
      revert_token,
      raceId,
      Date.now(),
    );
    const row = this.get(turn_id)!;
    this.save(row.seq, receipt, state);
    this.beat(row.seq);
    return row;
  }

  save(seq: number, receipt: Receipt, state: unknown) {
    this.#sql.run(
      'INSERT OR REPLACE INTO turn_records VALUES (?, ?, ?)',
      seq,
      JSON.stringify(state),
      JSON.stringify(receipt),
    );
    this.#sql.run(
      'INSERT INTO turn_texts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET folded = ?2 WHERE folded != ?2',
      seq,
      foldForSearch(`${receipt.message}\n${receipt.answer}`),
    );
  }

  setPhase(seq: number, phase: Exclude<Phase, 'done'>) {
    this.#sql.run('UPDATE turns SET phase = ?, phase_at = ? WHERE seq = ?', phase, Date.now(), seq);
  }

  setStatus(seq: number, status: Session['status']) {
    this.#sql.run('UPDATE turns SET status = ? WHERE seq = ?', status, seq);
  }

  finish(seq: number, { error, verdict }: Receipt) {
    const query = `UPDATE turns SET phase = 'done', phase_at = ?, status = ?, verdict = ? WHERE seq = ?`;
    this.#sql.run(query, Date.now(), error ? 'error' : 'idle', verdict.state, seq);
    this.#sql.run('DELETE FROM heartbeats WHERE turn_seq = ?', seq);
    this.#sql.run('DELETE FROM signals WHERE turn_seq = ?', seq);
  }

  get(id: string) {
    return this.#sql.one<TurnRow>(`${SELECT} WHERE id = ?`, id);
  }

  byToken(token: string) {
    return this.#sql.one<TurnRow>(`${SELECT} WHERE revert_token = ?`, token);
  }

  withPrefix(prefix: string) {
    return this.#sql.all<TurnRow>(`${SELECT} WHERE id >= ? AND id < ? LIMIT 5`, prefix, `${prefix}~`);
  }

  /** Newest first. */
  inWorkspace(workspace: string, { limit = -1, from = 0 } = {}) {
    return this.#sql.all<TurnRow>(
      `${SELECT} WHERE workspace = ? AND race_id IS NULL AND seq >= ? ORDER BY seq DESC LIMIT ?`,
      workspace,
      from,
      limit,
    );
  }

  /** Oldest first. */
  inSession(sessionId: string, after = 0) {
    return this.#sql.all<TurnRow>(
      `${SELECT} WHERE session_id = ? AND seq > ? ORDER BY seq`,
      sessionId,
      after,
    );
  }

  unfinished() {
    return this.#sql.all<TurnRow>(`${SELECT} WHERE phase != 'done' ORDER BY seq`);
  }

  receipt(seq: number) {
    return this.#sql.json<Receipt>('SELECT receipt FROM turn_records WHERE turn_seq = ?', seq)!;
  }

  state<TurnState>(seq: number) {
    return this.#sql.json<TurnState>('SELECT trail FROM turn_records WHERE turn_seq = ?', seq)!;
  }

  verdict(seq: number) {
    return this.#sql.json<Verdict>(`SELECT receipt -> 'verdict' FROM turn_records WHERE turn_seq = ?`, seq)!;
  }

  /** The latest turns whose checks gave a result, newest first. */
  judged(workspace: string, limit: number) {
    const query = `${SELECT} WHERE workspace = ? AND verdict IN ('passed', 'failed') ORDER BY seq DESC LIMIT ?`;
    return this.#sql.all<TurnRow>(query, workspace, limit);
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
    if (!this.#written.emit(`signal:${seq}`, signal))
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
