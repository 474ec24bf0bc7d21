import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { toChimeraError, usageError } from '../platform/errors.ts';
import { chimeraFolders } from '../platform/paths.ts';
import { AnswerTable } from './answers.ts';
import { ContextTable } from './contexts.ts';
import { durably, openDatabase, transaction } from './database.ts';
import { EventTable } from './events.ts';
import { MIGRATIONS } from './schema.ts';
import { SessionTable } from './sessions.ts';
import { Sql } from './sql.ts';
import { TurnTable } from './turns.ts';

function open(file: string) {
  try {
    const db = openDatabase(file, MIGRATIONS);
    // What is deleted or masked later must not stay in the file.
    db.exec('PRAGMA secure_delete = ON');
    return db;
  } catch (cause) {
    const { kind, message } = toChimeraError(cause);
    if (kind !== 'internal') throw cause;
    const fix = 'Make it writable, move it away if it is damaged, or set CHIMERA_HOME to another folder.';
    throw usageError('bad_state', `${file} cannot be opened: ${message}`, fix);
  }
}

/** Conversations, turns and their events. Any number of processes share it. */
export class Store {
  readonly #sql = new Sql(open(join(chimeraFolders().state, 'chimera.db')));
  /** Spares this process the wait for its next poll: `events:SEQ`, `signal:SEQ` and `sessions`. */
  readonly written = new EventEmitter().setMaxListeners(0);
  readonly sessions = new SessionTable(this.#sql, this.written);
  readonly turns = new TurnTable(this.#sql, this.written);
  readonly events = new EventTable(this.#sql, this.written);
  readonly answers = new AnswerTable(this.#sql);
  readonly contexts = new ContextTable(this.#sql);

  transaction<T>(work: () => T) {
    return transaction(this.#sql.db, work);
  }

  durably<T>(work: () => T) {
    return durably(this.#sql.db, work);
  }

  /** Gives the space of deleted rows back to the disk. */
  compact() {
    this.#sql.db.exec('PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)');
  }

  close() {
    this.#sql.db.close();
  }
}
