import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { systemCode, usageError } from '../platform/errors.ts';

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
export function openDatabase(file: string, migrations: readonly Migration[]): DatabaseSync {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  createPrivately(file);
  const db = new DatabaseSync(file, { timeout: 30_000 });
  opened = [...opened.filter(({ isOpen }) => isOpen), db];
  const version = () => Number(db.prepare('PRAGMA user_version').get()?.user_version);
  if (version() > migrations.length) {
    const message = `${file} has format ${version()}, and this Chimera reads up to format ${migrations.length}.`;
    db.close();
    throw usageError('newer_format', message, 'Upgrade Chimera, or set CHIMERA_HOME to another folder.');
  }
  if (version() === 0) enableWal(db);
  // On macOS a plain fsync leaves the data in the drive's cache.
  db.exec('PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON');
  if (version() < migrations.length) {
    transaction(db, () => {
      for (const migration of migrations.slice(version())) {
        if (typeof migration === 'string') db.exec(migration);
        else migration(db);
      }
      db.exec(`PRAGMA user_version = ${migrations.length}`);
    });
  }
  return db;
}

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
  const SQLITE_BUSY = 5;
  for (let attempt = 0; ; attempt++) {
    try {
      return db.exec('PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL');
    } catch (error) {
      if ((error as { errcode?: number }).errcode !== SQLITE_BUSY || attempt === 500) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

export function transaction<T>(db: DatabaseSync, work: () => T): T {
  db.exec('BEGIN IMMEDIATE');
  try {
    const result = work();
    db.exec('COMMIT');
    return result;
  } catch (error) {
    if (db.isTransaction) db.exec('ROLLBACK');
    throw error;
  }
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
