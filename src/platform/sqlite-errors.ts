import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';

export const SQLITE = {
  busy: 5,
  readOnly: 8,
  ioError: 10,
  corrupt: 11,
  full: 13,
  cannotOpen: 14,
  notADatabase: 26,
};

/** An error of SQLite's, with the database that it came from. */
export type DatabaseError = Error & { errcode?: number; file?: string };

/** 0 for any other error. */
export const sqliteStatus = (error: unknown) => ((error as DatabaseError | undefined)?.errcode ?? 0) & 0xff;

export const isDamagedDatabase = (error: unknown) =>
  [SQLITE.corrupt, SQLITE.notADatabase].includes(sqliteStatus(error));

export const isUnwritableDatabase = (error: unknown) =>
  [SQLITE.readOnly, SQLITE.ioError, SQLITE.cannotOpen].includes(sqliteStatus(error));

/** Where SQLite cannot make or grow one of its side files, it reports an I/O error, so the disk itself is asked. */
export function isDiskFull(error: unknown): boolean {
  const { code = '', file } = (error ?? {}) as DatabaseError & { code?: string };
  if (['ENOSPC', 'EDQUOT'].includes(code) || sqliteStatus(error) === SQLITE.full) return true;
  if (!file || !isUnwritableDatabase(error)) return false;
  const { bavail, files, ffree } = statfsSync(dirname(file));
  return bavail < 16 || (files > 0 && ffree === 0);
}
