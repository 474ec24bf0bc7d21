import type { TurnOptions } from '../contract/options.ts';
import type { Race, RaceSummary } from '../contract/race.ts';
import { notFound } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { Sql } from './sql.ts';

/** A race as stored. Its attempts are turns, and live with the other turns. */
export interface RaceRecord extends Omit<RaceSummary, 'waiting'>, Pick<Race, 'uncovered' | 'apply_error'> {
  /** What applying an attempt runs under. */
  options: TurnOptions;
  cwd: string;
  applied_turn: string | null;
  /** The attempt that `applied_turn` applied. */
  applied_from?: string;
}

const LISTED = 200;
const SELECT = `SELECT json_set(races.record, '$.workspace', workspace) AS record
  FROM races JOIN checkouts ON checkouts.id = checkout_id`;

export class RaceTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  insert(checkoutId: number, { workspace: _workspace, ...race }: RaceRecord) {
    const query = 'INSERT INTO races (id, checkout_id, record) VALUES (?, ?, ?)';
    this.#sql.run(query, race.race_id, checkoutId, JSON.stringify(race));
  }

  /** Sets only these fields, since another process may be setting others. */
  update(id: string, fields: Partial<RaceRecord>) {
    for (const [name, value] of Object.entries(fields)) {
      const query = 'UPDATE races SET record = json_set(record, ?, json(?)) WHERE id = ?';
      this.#sql.run(query, `$.${name}`, JSON.stringify(value), id);
    }
  }

  get(id: string): RaceRecord {
    const race = this.#sql.json<RaceRecord>(`${SELECT} WHERE races.id = ?`, id);
    if (race) return race;
    throw notFound(
      'unknown_race',
      sentence`There is no race "${id}".`,
      'Use the race_id that starting it gave.',
    );
  }

  /** Newest first. */
  inWorkspace(workspace: string | null): RaceRecord[] {
    const query = `${SELECT} WHERE ?1 IS NULL OR workspace = ?1 ORDER BY seq DESC LIMIT ?2`;
    return this.#sql
      .all<{ record: string }>(query, workspace, LISTED)
      .map(({ record }) => JSON.parse(record));
  }

  /** Changes when a race is added or deleted. */
  revision() {
    return JSON.stringify(this.#sql.one('SELECT count(*), max(seq), id FROM races'));
  }

  askCancel(id: string) {
    this.#sql.run('UPDATE races SET cancel_asked = 1 WHERE id = ?', id);
  }

  cancelAsked(id: string) {
    return this.#sql.one('SELECT 1 FROM races WHERE id = ? AND cancel_asked', id) !== undefined;
  }

  delete(id: string) {
    this.#sql.run('DELETE FROM races WHERE id = ?', id);
  }
}
