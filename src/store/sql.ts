import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import { inDatabase } from './database.ts';

/** Typed queries on statements that are prepared once. */
export class Sql {
  readonly db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(db: DatabaseSync) {
    this.db = db;
  }

  #prepared(query: string) {
    if (!this.#statements.has(query)) this.#statements.set(query, this.db.prepare(query));
    return this.#statements.get(query)!;
  }

  run(query: string, ...values: SQLInputValue[]) {
    return inDatabase(this.db, () => this.#prepared(query).run(...values));
  }

  one<Row>(query: string, ...values: SQLInputValue[]) {
    return inDatabase(this.db, () => this.#prepared(query).get(...values)) as Row | undefined;
  }

  all<Row>(query: string, ...values: SQLInputValue[]) {
    return inDatabase(this.db, () => this.#prepared(query).all(...values)) as Row[];
  }

  *each<Row>(query: string, ...values: SQLInputValue[]): Generator<Row> {
    const rows = inDatabase(this.db, () => this.#prepared(query).iterate(...values));
    try {
      for (let row; !(row = inDatabase(this.db, () => rows.next())).done;) yield row.value as Row;
    } finally {
      rows.return?.();
    }
  }

  /** The JSON in the first column of the first row. */
  json<Value>(query: string, ...values: SQLInputValue[]): Value | null {
    const [text] = Object.values(this.one<Record<string, string | null>>(query, ...values) ?? {});
    return text ? (JSON.parse(text) as Value) : null;
  }
}
