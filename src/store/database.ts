import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { systemCode, usageError } from '../platform/errors.ts';
import { type DatabaseError, SQLITE, sqliteStatus } from '../platform/sqlite-errors.ts';
import { sentence } from '../platform/sentence.ts';

// `process.exit` closes nothing, and a journal that is left behind grows by every turn and is replayed at every start.
let opened: DatabaseSync[] = [];
process.once('exit', () => {
  for (const db of opened) if (db.isOpen) db.close();
});

/** SQL, or a function for a step that SQL alone cannot take. */
export type Migration = string | ((db: DatabaseSync) => void);

/**
 * Opens a database that only its owner can read. Its format version is the number of
 * `migrations` applied, so a released entry of that list never changes.
 */
export function openDatabase(
  file: string,
  migrations: readonly Migration[],
  /** Migrates an older format in place of `migrate`, while this process has the file closed. */
  upgrade?: () => void,
): DatabaseSync {
  return inDatabase(file, () => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    createPrivately(file);
    const db = new DatabaseSync(file, { timeout: 30_000 });
    opened = [...opened.filter(({ isOpen }) => isOpen), db];
    const format = formatOf(db);
    if (format > migrations.length) {
      db.close();
      const message = sentence`${file} has format ${format}, and this Chimera reads up to format ${migrations.length}.`;
      throw usageError('newer_format', message, 'Upgrade Chimera, or set CHIMERA_HOME to another folder.');
    }
    if (upgrade && format > 0 && format < migrations.length) {
      db.close();
      upgrade();
      return openDatabase(file, migrations);
    }
    if (format === 0) enableWal(db);
    // On macOS a plain fsync leaves the data in the drive's cache.
    db.exec('PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON');
    if (format < migrations.length) migrate(db, migrations);
    return db;
  });
}

export const formatOf = (db: DatabaseSync) => Number(db.prepare('PRAGMA user_version').get()?.user_version);

export function migrate(db: DatabaseSync, migrations: readonly Migration[]) {
  transaction(db, () => {
    for (const migration of migrations.slice(formatOf(db))) {
      if (typeof migration === 'string') db.exec(migration);
      else migration(db);
    }
    db.exec(`PRAGMA user_version = ${migrations.length}`);
  });
}

/** SQLite's errors name no file. This adds it to those of `work`, for `toChimeraError`. */
export function inDatabase<T>(database: DatabaseSync | string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (sqliteStatus(error))
      (error as DatabaseError).file ??=
        typeof database === 'string' ? database : (database.location() ?? undefined);
    throw error;
  }
}

export const isBusy = (error: unknown) => sqliteStatus(error) === SQLITE.busy;

export const pause = (ms: number) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

// Only a new file is opened: closing a descriptor of an open database would drop this process's locks on it.
function createPrivately(file: string) {
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
}

// SQLite does not wait for the lock that this switch needs, and two first starts can meet here.
function enableWal(db: DatabaseSync) {
  for (let attempt = 0; ; attempt++) {
    try {
      return db.exec('PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL');
    } catch (error) {
      if (!isBusy(error) || attempt === 500) throw error;
      pause(10);
    }
  }
}

export function transaction<T>(db: DatabaseSync, work: () => T): T {
  return inDatabase(db, () => {
    db.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      db.exec('COMMIT');
      return result;
    } catch (error) {
      if (db.isTransaction) db.exec('ROLLBACK');
      throw error;
    }
  });
}

/** A transaction that is on the disk when this returns, so that it survives a power cut too. */
export function durably<T>(db: DatabaseSync, work: () => T): T {
  db.exec('PRAGMA synchronous = FULL');
  try {
    return transaction(db, work);
  } finally {
    db.exec('PRAGMA synchronous = NORMAL');
  }
}
