import type { Sql } from './sql.ts';

export interface Seen {
  turn: number;
  operation: number;
}

/** What each executor of a conversation knows: its own saved state, and how far it has been told the rest. */
export class ContextTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  executors(sessionId: string) {
    const query = 'SELECT executor FROM executor_states WHERE session_id = ?';
    return this.#sql.all<{ executor: string }>(query, sessionId).map(({ executor }) => executor);
  }

  state(sessionId: string, executor: string): unknown {
    return this.#sql.json(
      'SELECT state FROM executor_states WHERE session_id = ? AND executor = ?',
      sessionId,
      executor,
    );
  }

  saveState(sessionId: string, executor: string, state: unknown) {
    this.#sql.run(
      'INSERT INTO executor_states (session_id, executor, state) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state',
      sessionId,
      executor,
      JSON.stringify(state ?? null),
    );
  }

  seen(sessionId: string, executor: string): Seen {
    const query =
      'SELECT seen_turn AS turn, seen_operation AS operation FROM executor_states WHERE session_id = ? AND executor = ?';
    return this.#sql.one<Seen>(query, sessionId, executor) ?? { turn: 0, operation: 0 };
  }

  /** Puts an executor back to what it knew earlier, or with null to knowing nothing. */
  reset(sessionId: string, executor: string, to: { state: unknown; seen: Seen } | null) {
    const query =
      'REPLACE INTO executor_states (session_id, executor, state, seen_turn, seen_operation) VALUES (?, ?, ?, ?, ?)';
    const { turn = 0, operation = 0 } = to?.seen ?? {};
    this.#sql.run(query, sessionId, executor, JSON.stringify(to?.state ?? null), turn, operation);
  }

  /** The executor now knows the conversation up to this turn, and every undo and redo so far. */
  markSeen(sessionId: string, executor: string, turn: number) {
    this.#sql.run(
      `INSERT INTO executor_states (session_id, executor, seen_turn, seen_operation)
       VALUES (?1, ?2, ?3, (SELECT coalesce(max(id), 0) FROM operations))
       ON CONFLICT DO UPDATE SET seen_turn = excluded.seen_turn, seen_operation = excluded.seen_operation`,
      sessionId,
      executor,
      turn,
    );
  }
}
