import { DatabaseSync } from 'node:sqlite';
import { SQLITE, sqliteStatus } from './sqlite-errors.ts';

// A connection that is garbage collected closes, and would free its lock early.
const held = new Set<DatabaseSync>();

/**
 * Gives the function that releases the lock, or null while another holds it. This is SQLite's lock on
 * an empty file: Node has no other portable lock that the kernel frees when its holder dies.
 */
export function tryLockFile(file: string, mode: 'exclusive' | 'shared' = 'exclusive'): (() => void) | null {
  const db = new DatabaseSync(file);
  try {
    db.exec(
      mode === 'shared' ? 'BEGIN; PRAGMA schema_version' : 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE',
    );
  } catch (error) {
    db.close();
    if (sqliteStatus(error) === SQLITE.busy) return null;
    throw error;
  }
  held.add(db);
  return () => {
    if (held.delete(db)) db.close();
  };
}
