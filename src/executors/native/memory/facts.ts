import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import type { MemoryFact } from '../../../contract/native.ts';
import { notFound, usageError } from '../../../platform/errors.ts';
import { chimeraFolders } from '../../../platform/paths.ts';
import { sentence } from '../../../platform/sentence.ts';
import { type Migration, openDatabase, transaction } from '../../../store/database.ts';
import { indexedText, searchQuery } from './search-words.ts';
import { isStanding } from './standing-preferences.ts';

const MAX_FACT_LENGTH = 2000;
const MAX_RECALLED = 8;

export const MIGRATIONS: Migration[] = [
  `CREATE TABLE facts (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     text TEXT NOT NULL,
     workspace TEXT,
     tainted_by TEXT,
     created_at TEXT NOT NULL
   ) STRICT;
   CREATE VIRTUAL TABLE fact_words USING fts5(text, content = facts, content_rowid = id, tokenize = 'porter unicode61');
   CREATE TRIGGER fact_added AFTER INSERT ON facts BEGIN
     INSERT INTO fact_words (rowid, text) VALUES (new.id, new.text);
   END;
   CREATE TRIGGER fact_forgotten AFTER DELETE ON facts BEGIN
     INSERT INTO fact_words (fact_words, rowid, text) VALUES ('delete', old.id, old.text);
   END;
   CREATE TRIGGER fact_edited AFTER UPDATE ON facts BEGIN
     INSERT INTO fact_words (fact_words, rowid, text) VALUES ('delete', old.id, old.text);
     INSERT INTO fact_words (rowid, text) VALUES (new.id, new.text);
   END;`,
  (db) => {
    db.exec(`ALTER TABLE facts ADD COLUMN standing INTEGER;
      DROP TRIGGER fact_added;
      DROP TRIGGER fact_forgotten;
      DROP TRIGGER fact_edited;
      DROP TABLE fact_words;
      CREATE VIRTUAL TABLE fact_words USING fts5(
        text, content = '', contentless_delete = 1, tokenize = "porter unicode61 categories 'L* N* M*'"
      );`);
    for (const fact of query(db, 'SELECT * FROM facts')) index(db, fact);
  },
];

type Row = Omit<MemoryFact, 'standing'> & { standing: number | null };

const memoryFile = () => join(chimeraFolders().state, 'memory.db');

function withMemory<T>(work: (db: DatabaseSync) => T): T {
  const db = openDatabase(memoryFile(), MIGRATIONS);
  try {
    return work(db);
  } finally {
    db.close();
  }
}

const query = (db: DatabaseSync, sql: string, ...values: (string | number | null)[]) =>
  db
    .prepare(sql)
    .all(...values)
    .map((columns): MemoryFact => {
      const row = columns as Row;
      return { ...row, standing: isStanding(row, row.standing === null ? null : row.standing === 1) };
    });

function index(db: DatabaseSync, fact: MemoryFact) {
  db.prepare('INSERT OR REPLACE INTO fact_words (rowid, text) VALUES (?, ?)').run(
    fact.id,
    indexedText(fact.text),
  );
  return fact;
}

const changeMemory = <T>(work: (db: DatabaseSync) => T) =>
  withMemory((db) => transaction(db, () => work(db)));

function checkedText(text: string) {
  const trimmed = text.trim();
  if (trimmed && trimmed.length <= MAX_FACT_LENGTH) return trimmed;
  throw usageError(
    'bad_fact',
    sentence`A fact holds 1 to ${MAX_FACT_LENGTH} characters, and this one has ${trimmed.length}.`,
    'Say it in a sentence or two. Longer guidance belongs in AGENTS.md.',
  );
}

function found([fact]: MemoryFact[], id: number) {
  if (fact) return fact;
  throw notFound('fact_not_found', sentence`No fact has the id ${id}.`, '`chimera memory` lists the facts.');
}

interface NewFact {
  text: string;
  /** null for a fact about the user. */
  workspace: string | null;
  taintedBy?: string | null;
  standing?: boolean;
}

/** A fact that is already known is kept once. */
export function rememberFact({ text, workspace, taintedBy = null, standing }: NewFact): MemoryFact {
  const values = [standing === undefined ? null : Number(standing), checkedText(text), workspace, taintedBy];
  const same = `UPDATE facts SET standing = iif(tainted_by IS ?4, coalesce(?1, standing), standing)
    WHERE text = ?2 AND workspace IS ?3 AND (tainted_by IS NULL OR tainted_by IS ?4) RETURNING *`;
  const add =
    'INSERT INTO facts (standing, text, workspace, tainted_by, created_at) VALUES (?, ?, ?, ?, ?) RETURNING *';
  return changeMemory(
    (db) =>
      query(db, same, ...values)[0] ?? index(db, query(db, add, ...values, new Date().toISOString())[0]!),
  );
}

/** The user's facts and those of `workspace`, newest first. With null, the facts of every workspace. */
export function listFacts(workspace: string | null): MemoryFact[] {
  const sql = 'SELECT * FROM facts WHERE ? IS NULL OR workspace IS NULL OR workspace = ? ORDER BY id DESC';
  return withMemory((db) => query(db, sql, workspace, workspace));
}

/** A tainted fact keeps its label: an edit may leave the untrusted part in place. */
export function editFact(id: number, text: string): MemoryFact {
  const sql = 'UPDATE facts SET text = ? WHERE id = ? RETURNING *';
  return changeMemory((db) => index(db, found(query(db, sql, checkedText(text), id), id)));
}

export function forgetFact(id: number): MemoryFact {
  return changeMemory((db) => {
    const fact = found(query(db, 'DELETE FROM facts WHERE id = ? RETURNING *', id), id);
    db.prepare('DELETE FROM fact_words WHERE rowid = ?').run(id);
    return fact;
  });
}

/** The preferences that go with every message in `workspace`, newest first. */
export const standingFacts = (workspace: string) =>
  existsSync(memoryFile()) ? listFacts(workspace).filter(({ standing }) => standing) : [];

/** The facts that share words with `subject`, best match first, but for those that the model has already. */
export function searchFacts(workspace: string, subject: string, known: number[] = []): MemoryFact[] {
  const words = existsSync(memoryFile()) && searchQuery(subject);
  if (!words) return [];
  const sql = `SELECT facts.* FROM fact_words JOIN facts ON facts.id = fact_words.rowid
    WHERE fact_words MATCH ? AND (workspace IS NULL OR workspace = ?) AND id NOT IN (SELECT value FROM json_each(?))
    ORDER BY rank LIMIT ${MAX_RECALLED}`;
  return withMemory((db) => query(db, sql, words, workspace, JSON.stringify(known)));
}
