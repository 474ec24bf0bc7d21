import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { chimeraFolders } from '../platform/paths.ts';
import { durably, openDatabase, transaction } from '../store/database.ts';
import { Sql } from '../store/sql.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import { isAtOrBelow, type Move, type Step } from '../snapshots/version.ts';

export type UndoState = 'applied' | 'partial' | 'undone';

/** What has been undone of one path of a turn, or of one repository in one of its spans. */
export interface Undone {
  /** What undo did, oldest first. Redo plays it backwards. */
  moves: Move[];
  spans?: number[];
  hunks?: number[];
  gitItems?: string[];
  /** What a redo overwrote, which the next undo gives back. */
  displaced?: Move;
  /** The undo gave that back, so a redo displaces it again, though nothing collides. */
  gaveBack?: true;
}

/** A change to the ledger. It is made unless a step on the path or unit that it `needs` fails. */
export interface Mark {
  turnId: string;
  key: string;
  needs: string;
  /** It needs all below that path too. */
  below?: boolean;
  undone: Undone | null;
}

/** An undo or redo, written down before its first step and struck out after its last. */
export interface Journal {
  operation: string;
  /** What was on the disk. */
  saved: SnapshotId;
  steps: Step[];
  marks: Mark[];
  /** `whole`: if every step is taken, nothing of the turn is left to undo. */
  turns: { turnId: string; whole: boolean }[];
}

// Keys and values are JSON, which alone carries names that are not UTF-8.
export const MIGRATIONS = [
  `CREATE TABLE turns (id TEXT PRIMARY KEY, root TEXT NOT NULL, state TEXT NOT NULL) STRICT;
   CREATE TABLE undone (turn TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (turn, key)) STRICT;
   CREATE TABLE journals (root TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL) STRICT;`,
  // A journal's row becomes a list, as text or compressed.
  `ALTER TABLE journals RENAME TO journal_items;
   CREATE TABLE journals (root TEXT NOT NULL, key TEXT NOT NULL, value ANY NOT NULL) STRICT;
   INSERT INTO journals SELECT root, key, '[' || value || ']' FROM journal_items ORDER BY rowid;
   DROP TABLE journal_items;`,
];

const JOURNAL_ROW_ITEMS = 200;
const FASTEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

const databases = new Map<string, Sql>();
const ledgerFile = () => join(chimeraFolders().state, 'undo.db');

function ledger() {
  const file = ledgerFile();
  if (!databases.has(file)) {
    databases.set(file, new Sql(openDatabase(file, MIGRATIONS)));
    databases.get(file)!.db.exec('PRAGMA journal_size_limit = 1048576');
  }
  return databases.get(file)!;
}

type Row = Record<'id' | 'key' | 'value', string>;

/** Reading creates nothing, so that a turn pays for the ledger only once something has been undone. */
const existingLedger = () => (existsSync(ledgerFile()) ? ledger() : undefined);

const select = (query: string, ...values: string[]) => existingLedger()?.all<Row>(query, ...values) ?? [];

export const readState = (turnId: string) =>
  (select('SELECT state AS value FROM turns WHERE id = ?', turnId)[0]?.value ?? 'applied') as UndoState;

export function readUndone(turnId: string) {
  const undone = new Map<string, Undone>();
  const rows = existingLedger()?.each<Row>('SELECT key, value FROM undone WHERE turn = ?', turnId);
  for (const { key, value } of rows ?? []) undone.set(JSON.parse(key), JSON.parse(value));
  return undone;
}

export function readUndoneAt(turnId: string, path: string): Undone | undefined {
  const [row] = select('SELECT value FROM undone WHERE turn = ? AND key = ?', turnId, JSON.stringify(path));
  return row && JSON.parse(row.value);
}

export function readJournal(root: string): Journal | undefined {
  const rows = select('SELECT key, value FROM journals WHERE root = ? ORDER BY rowid', root);
  const items = (value: string | Uint8Array) =>
    JSON.parse(typeof value === 'string' ? value : zstdDecompressSync(value).toString());
  const part = (name: string) => rows.flatMap(({ key, value }) => (key === name ? items(value) : []));
  const [head] = part('head');
  return head && { ...head, steps: part('step'), marks: part('mark') };
}

/** In many rows, so that a large journal is never in memory as one text. */
export function openJournal(root: string, { steps, marks, ...head }: Journal) {
  const { db } = ledger();
  const insert = db.prepare('INSERT INTO journals VALUES (?, ?, ?)');
  durably(db, () => {
    for (const [key, items] of Object.entries({ head: [head], step: steps, mark: marks })) {
      for (let start = 0; start < items.length; start += JOURNAL_ROW_ITEMS) {
        const text = JSON.stringify(items.slice(start, start + JOURNAL_ROW_ITEMS));
        insert.run(root, key, zstdCompressSync(text, FASTEST));
      }
    }
  });
}

/** `failed` holds the paths and units of the steps that were not taken. */
export function closeJournal(root: string, { marks, turns }: Journal, failed: Set<string>) {
  const { db } = ledger();
  const put = db.prepare('INSERT OR REPLACE INTO undone VALUES (?, ?, ?)');
  const drop = db.prepare('DELETE FROM undone WHERE turn = ? AND key = ?');
  const anyUndone = db.prepare(
    `SELECT 1 FROM undone WHERE turn = ? AND (json_array_length(value, '$.moves') OR value -> 'gitItems' NOTNULL) LIMIT 1`,
  );
  transaction(db, () => {
    for (const { turnId, key, needs, below, undone } of marks) {
      if (below ? failed.values().some((path) => isAtOrBelow(needs, path)) : failed.has(needs)) continue;
      if (undone) put.run(turnId, JSON.stringify(key), JSON.stringify(undone));
      else drop.run(turnId, JSON.stringify(key));
    }
    for (const { turnId, whole } of turns) {
      const state = whole && failed.size === 0 ? 'undone' : anyUndone.get(turnId) ? 'partial' : 'applied';
      db.prepare('INSERT OR REPLACE INTO turns VALUES (?, ?, ?)').run(turnId, root, state);
    }
    db.prepare('DELETE FROM journals WHERE root = ?').run(root);
    db.exec('PRAGMA incremental_vacuum');
  });
}

export const turnsWithUndone = (root: string) =>
  select('SELECT id FROM turns WHERE root = ? AND EXISTS (SELECT 1 FROM undone WHERE turn = id)', root).map(
    ({ id }) => id,
  );

/** Drops what redo would need. For turns that were deleted or have expired. */
export function forgetUndo(turnIds: string[]) {
  for (const turnId of turnIds) select('DELETE FROM undone WHERE turn = ?', turnId);
}
