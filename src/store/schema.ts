import type { Migration } from './database.ts';
import { addHistory } from './format-5.ts';
import { foldForSearch } from './sessions.ts';

/** One entry per format version. A released entry never changes; a new format is a new entry. */
export const MIGRATIONS: Migration[] = [
  `
  CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    provider TEXT NOT NULL,
    provider_command TEXT,
    race_id TEXT,
    features TEXT,
    taint TEXT NOT NULL DEFAULT '[]',
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    revision INTEGER NOT NULL
  );
  CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at);
  CREATE INDEX sessions_by_revision ON sessions (revision);

  CREATE TABLE turns (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    revert_token TEXT NOT NULL UNIQUE,
    race_id TEXT,
    phase TEXT NOT NULL,
    phase_at INTEGER NOT NULL,
    status TEXT NOT NULL,
    verdict TEXT
  );
  CREATE INDEX turns_by_session ON turns (session_id, seq);
  CREATE INDEX turns_by_workspace ON turns (workspace, seq);
  CREATE INDEX turns_unfinished ON turns (seq) WHERE phase != 'done';

  -- Apart from turns, so that a change of phase or a list does not touch a large receipt.
  CREATE TABLE turn_records (
    turn_seq INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    trail TEXT NOT NULL,
    receipt TEXT NOT NULL
  );

  CREATE TABLE heartbeats (
    turn_seq INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    alive_at INTEGER NOT NULL
  );

  CREATE TABLE signals (
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    signal TEXT NOT NULL,
    UNIQUE (turn_seq, signal)
  );

  CREATE TABLE events (
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    data TEXT,
    PRIMARY KEY (turn_seq, id)
  );

  CREATE TABLE executor_states (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    executor TEXT NOT NULL,
    seen_turn INTEGER NOT NULL DEFAULT 0,
    seen_reversal INTEGER NOT NULL DEFAULT 0,
    state TEXT,
    PRIMARY KEY (session_id, executor)
  );

  CREATE TABLE reversals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    action TEXT NOT NULL,
    paths TEXT NOT NULL
  );
  CREATE INDEX reversals_by_session ON reversals (session_id, id);

  CREATE TABLE agent_features (agent TEXT PRIMARY KEY, features TEXT NOT NULL);
  `,
  `
  CREATE TABLE answer_parts (
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    number INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (turn_seq, number)
  );
  `,
  (db) => {
    db.function('fold', (text) => foldForSearch(String(text)));
    db.exec(`
      -- The message and the answer as a search reads them, so that it need not parse every receipt.
      CREATE TABLE turn_texts (
        turn_seq INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
        folded TEXT NOT NULL
      );
      INSERT INTO turn_texts
        SELECT turn_seq, fold(concat(receipt ->> 'message', char(10), receipt ->> 'answer')) FROM turn_records;
    `);
  },
  `UPDATE turn_records SET receipt = json_insert(receipt, '$.folders', json_array())`,
  addHistory,
];
