import { join } from 'node:path';
import { MAKE_WRITABLE, systemCode, toChimeraError, usageError } from '../platform/errors.ts';
import { chimeraFolders } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import { AnswerTable } from './answer-parts.ts';
import { AttachmentTable } from './attachments.ts';
import { ChangeFeed } from './change-feed.ts';
import { CheckoutTable } from './checkouts.ts';
import { ContextTable } from './executor-contexts.ts';
import { durably, openDatabase, transaction } from './database.ts';
import { EventTable } from './events.ts';
import { JournalTable } from './journals.ts';
import { OperationLog } from './operations.ts';
import { RaceTable } from './races.ts';
import { MIGRATIONS } from './schema.ts';
import { SessionTable } from './sessions.ts';
import { Sql } from './sql.ts';
import { TurnTable } from './turns.ts';
import { upgrade } from './upgrade.ts';
import { TaskTable } from './tasks.ts';

function open(file: string, onWait?: () => void) {
  try {
    const db = openDatabase(file, MIGRATIONS, () => upgrade(file, onWait));
    // What is deleted or masked later must not stay in the file.
    db.exec('PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304');
    return db;
  } catch (cause) {
    const error = toChimeraError(cause);
    if (error.kind !== 'internal' || systemCode(cause) === undefined) throw error;
    throw usageError('bad_state', sentence`${file} cannot be opened: ${error.message}`, MAKE_WRITABLE);
  }
}

/** The history database: checkouts, operations, conversations, turns and their events. Any number of processes share it. */
export class Store {
  readonly #sql: Sql;
  /** Its topics are `events:SEQ`, `signal:SEQ`, `sessions` and `session_deleted`. */
  readonly feed = new ChangeFeed();
  readonly checkouts: CheckoutTable;
  readonly operations: OperationLog;
  readonly journals: JournalTable;
  readonly sessions: SessionTable;
  readonly turns: TurnTable;
  readonly events: EventTable;
  readonly answers: AnswerTable;
  readonly attachments: AttachmentTable;
  readonly contexts: ContextTable;
  readonly tasks: TaskTable;
  readonly races: RaceTable;

  /** `onWait` is called when an upgrade has to wait for an older Chimera. */
  constructor(onWait?: () => void) {
    const sql = (this.#sql = new Sql(open(join(chimeraFolders().state, 'chimera.db'), onWait)));
    this.checkouts = new CheckoutTable(sql);
    this.operations = new OperationLog(sql);
    this.journals = new JournalTable(sql);
    this.sessions = new SessionTable(sql, this.feed);
    this.turns = new TurnTable(sql, this.feed);
    this.events = new EventTable(sql, this.feed);
    this.answers = new AnswerTable(sql);
    this.attachments = new AttachmentTable(sql);
    this.contexts = new ContextTable(sql);
    this.tasks = new TaskTable(sql);
    this.races = new RaceTable(sql);
  }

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
