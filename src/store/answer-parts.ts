import type { Receipt } from '../contract/receipt.ts';
import { keepHeapSmall } from '../platform/heap.ts';
import type { Sql } from './sql.ts';

/** A stored receipt holds the first part of its answer, which is nearly always all of it. The other parts are here. */
export class AnswerTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  saveRest(seq: number, parts: Iterable<string>) {
    let number = 0;
    for (const part of parts)
      this.#sql.run(
        'INSERT OR REPLACE INTO answer_parts VALUES (?, ?, ?)',
        seq,
        ++number,
        JSON.stringify(part),
      );
  }

  /** Gives `receipt` its whole answer. That can be tens of megabytes, so it is read only when first used. */
  complete(seq: number, receipt: Receipt): Receipt {
    if (!this.#sql.one('SELECT 1 FROM answer_parts WHERE turn_seq = ?', seq)) return receipt;
    const first = receipt.answer;
    let whole: string | undefined;
    return Object.defineProperty(receipt, 'answer', { get: () => (whole ??= first + this.#rest(seq)) });
  }

  #rest(seq: number) {
    keepHeapSmall();
    const query = 'SELECT text FROM answer_parts WHERE turn_seq = ? ORDER BY number';
    let rest = '';
    for (const { text } of this.#sql.each<{ text: string }>(query, seq)) rest += JSON.parse(text);
    return rest;
  }
}
