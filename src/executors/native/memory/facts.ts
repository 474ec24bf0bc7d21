import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import type { MemoryFact } from '../../../contract/native.ts';
import { notFound, usageError } from '../../../platform/errors.ts';
import { chimeraFolders } from '../../../platform/paths.ts';
import { sentence } from '../../../platform/sentence.ts';
import { openDatabase, transaction } from '../../../store/database.ts';
import { keywords } from '../words.ts';

const MAX_FACT_LENGTH = 2000;
const MAX_RECALLED = 8;
const MAX_QUERY_WORDS = 200;

const MIGRATIONS = [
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
];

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
    .map((row) => ({ ...row }) as MemoryFact);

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

/** `workspace` is null for a fact about the user. A fact that is already known is kept once. */
export function rememberFact(fact: { text: string; workspace: string | null; taintedBy?: string | null }) {
  const values = [checkedText(fact.text), fact.workspace, fact.taintedBy ?? null];
  const same =
    'SELECT * FROM facts WHERE text = ? AND workspace IS ? AND (tainted_by IS NULL OR tainted_by IS ?)';
  const add = 'INSERT INTO facts (text, workspace, tainted_by, created_at) VALUES (?, ?, ?, ?) RETURNING *';
  return withMemory((db) =>
    transaction(
      db,
      () => query(db, same, ...values)[0] ?? query(db, add, ...values, new Date().toISOString())[0]!,
    ),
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
  return withMemory((db) => found(query(db, sql, checkedText(text), id), id));
}

export function forgetFact(id: number): MemoryFact {
  return withMemory((db) => found(query(db, 'DELETE FROM facts WHERE id = ? RETURNING *', id), id));
}

/** The facts that share words with `subject`, best match first. */
export function searchFacts(workspace: string, subject: string): MemoryFact[] {
  if (!existsSync(memoryFile())) return [];
  const words = keywords(subject).slice(0, MAX_QUERY_WORDS);
  if (words.length === 0) return [];
  const sql = `SELECT facts.* FROM fact_words JOIN facts ON facts.id = fact_words.rowid
    WHERE fact_words MATCH ? AND (workspace IS NULL OR workspace = ?) ORDER BY rank LIMIT ${MAX_RECALLED}`;
  return withMemory((db) => query(db, sql, words.map((word) => `"${word}"`).join(' OR '), workspace));
}
