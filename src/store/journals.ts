import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import type { Sql } from './sql.ts';

const ROW_ITEMS = 200;
const FASTEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

/** At most one journal a checkout: named lists, in many rows, so that a large one is never in memory as one text. */
export class JournalTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Call it inside a transaction. */
  write(checkoutId: number, lists: Record<string, unknown[]>) {
    for (const [list, items] of Object.entries(lists)) {
      for (let start = 0; start < items.length; start += ROW_ITEMS) {
        const packed = zstdCompressSync(JSON.stringify(items.slice(start, start + ROW_ITEMS)), FASTEST);
        this.#sql.run('INSERT INTO journals VALUES (?, ?, ?)', checkoutId, list, packed);
      }
    }
  }

  read<Item>(checkoutId: number, list: string): Item[] {
    const query = 'SELECT items FROM journals WHERE checkout_id = ? AND list = ? ORDER BY rowid';
    return this.#sql
      .all<{ items: Uint8Array }>(query, checkoutId, list)
      .flatMap(({ items }) => JSON.parse(zstdDecompressSync(items).toString()));
  }

  /** The checkouts that have one. */
  open(): number[] {
    return this.#sql
      .all<{ id: number }>('SELECT DISTINCT checkout_id AS id FROM journals')
      .map(({ id }) => id);
  }

  delete(checkoutId: number) {
    this.#sql.run('DELETE FROM journals WHERE checkout_id = ?', checkoutId);
    this.#sql.db.exec('PRAGMA incremental_vacuum');
  }
}
