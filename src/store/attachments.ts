import type { Attachment } from '../contract/options.ts';
import type { SentAttachment } from '../contract/session.ts';
import type { Sql } from './sql.ts';

/** What went with each turn's message, so that it can be shown and sent again. */
export class AttachmentTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  save(seq: number, attachments: Attachment[]) {
    for (const [position, attachment] of attachments.entries()) {
      const { data, ...description } = { data: undefined, ...attachment };
      const bytes = data === undefined ? null : Buffer.from(data, 'base64');
      this.#sql.run(
        'INSERT INTO attachments VALUES (?, ?, ?, ?)',
        seq,
        position,
        JSON.stringify(description),
        bytes,
      );
    }
  }

  list(seq: number): SentAttachment[] {
    const query = 'SELECT description FROM attachments WHERE turn_seq = ? ORDER BY position';
    return this.#sql
      .all<{ description: string }>(query, seq)
      .map(({ description }) => JSON.parse(description));
  }

  image(seq: number, position: number) {
    const query = `SELECT description ->> 'media_type' AS type, bytes FROM attachments
      WHERE turn_seq = ? AND position = ? AND bytes IS NOT NULL`;
    return this.#sql.one<{ type: string; bytes: Uint8Array<ArrayBuffer> }>(query, seq, position);
  }

  dropImages(seq: number) {
    this.#sql.run('UPDATE attachments SET bytes = NULL WHERE turn_seq = ?', seq);
  }
}
