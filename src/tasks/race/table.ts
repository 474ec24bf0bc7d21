import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { TurnOptions } from '../../contract/options.ts';
import type { Race, RaceSummary } from '../../contract/race.ts';
import { notFound } from '../../platform/errors.ts';
import { tryLockFile } from '../../platform/file-lock.ts';
import { chimeraFolders } from '../../platform/paths.ts';
import { openDatabase } from '../../store/database.ts';
import { Sql } from '../../store/sql.ts';

/** A race as stored. Its attempts are turns, and live with the other turns. */
export interface RaceRecord extends Omit<RaceSummary, 'waiting'>, Pick<Race, 'uncovered' | 'apply_error'> {
  /** What applying an attempt runs under. */
  options: TurnOptions;
  cwd: string;
  applied_turn: string | null;
}

const MIGRATIONS = [
  `CREATE TABLE races (
     seq INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     workspace TEXT NOT NULL,
     record TEXT NOT NULL,
     cancel_asked INTEGER NOT NULL DEFAULT 0
   );
   CREATE INDEX races_by_workspace ON races (workspace, seq);`,
];

const LISTED = 200;

export class RaceTable {
  readonly #folder = join(chimeraFolders().state, 'races');
  readonly #sql = new Sql(openDatabase(join(this.#folder, 'races.db'), MIGRATIONS));

  insert(race: RaceRecord) {
    const query = 'INSERT INTO races (id, workspace, record) VALUES (?, ?, ?)';
    this.#sql.run(query, race.race_id, race.workspace, JSON.stringify(race));
  }

  /** Sets only these fields, since another process may be setting others. */
  update(id: string, fields: Partial<RaceRecord>) {
    for (const [name, value] of Object.entries(fields)) {
      const query = 'UPDATE races SET record = json_set(record, ?, json(?)) WHERE id = ?';
      this.#sql.run(query, `$.${name}`, JSON.stringify(value), id);
    }
  }

  get(id: string): RaceRecord {
    const race = this.#sql.json<RaceRecord>('SELECT record FROM races WHERE id = ?', id);
    if (race) return race;
    throw notFound('unknown_race', `There is no race "${id}".`, 'Use the race_id that starting it gave.');
  }

  /** Newest first. */
  inWorkspace(workspace: string | null): RaceRecord[] {
    const query = 'SELECT record FROM races WHERE ?1 IS NULL OR workspace = ?1 ORDER BY seq DESC LIMIT ?2';
    return this.#sql
      .all<{ record: string }>(query, workspace, LISTED)
      .map(({ record }) => JSON.parse(record));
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

  /** A race's host holds this while it runs, so getting it for a running race means that the host died. */
  tryHold(id: string): Disposable | null {
    const file = join(this.#folder, `${id}.lock`);
    const release = tryLockFile(file);
    if (!release) return null;
    return {
      [Symbol.dispose]() {
        release();
        rmSync(file, { force: true });
      },
    };
  }
}
