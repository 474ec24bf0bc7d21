import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { ChimeraError, errorMessage, usageError } from '../platform/errors.ts';
import { chimeraFolders } from '../platform/paths.ts';
import { namesIn } from '../platform/real-path.ts';
import { type DatabaseError, isDamagedDatabase, isDiskFull } from '../platform/sqlite-errors.ts';
import { sentence } from '../platform/sentence.ts';
import { formatOf, inDatabase, isBusy, migrate, pause } from './database.ts';
import { MERGED_DATABASES } from './format-5.ts';
import { MIGRATIONS } from './schema.ts';

/** An upgrade leaves a copy of the older files in a folder of this name, followed by their format. */
const BACKUP_PREFIX = 'backup-format-';
const WAIT_MS = 60_000;
const RETRY_MS = 50;

/**
 * Brings an older `chimera.db` to the present format. It waits until no other process has the file open, since an
 * older Chimera would go on writing the older format. Then it backs the file up, and migrates in one transaction.
 */
export function upgrade(file: string, onWait?: () => void) {
  const deadline = performance.now() + WAIT_MS;
  for (let attempt = 1; !tryUpgrade(file); attempt++) {
    if (attempt === 10) onWait?.();
    if (performance.now() > deadline) {
      throw new ChimeraError('busy', {
        code: 'older_chimera_running',
        message: sentence`${file} needs an upgrade, and an older Chimera still has it open.`,
        fix: 'Let its turn end, close its server, window or editor connection, and try again.',
      });
    }
    // The jitter keeps two upgraders from blocking each other in step.
    pause(RETRY_MS * (1 + Math.random()));
  }
}

function tryUpgrade(file: string): boolean {
  using db = new DatabaseSync(file);
  try {
    const format = formatOf(db);
    if (format >= MIGRATIONS.length) return true;
    // In this mode the lock is kept after the transaction, and no other connection may be open.
    db.exec('PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT; PRAGMA synchronous = FULL');
    const backup = join(dirname(file), `${BACKUP_PREFIX}${format}`);
    const merged = Object.values(MERGED_DATABASES)
      .map((name) => join(dirname(file), name))
      .filter(existsSync);
    backUp(db, backup);
    for (const other of merged) backUpMerged(other, backup);
    migrate(db, MIGRATIONS);
    for (const other of merged) for (const end of ['', '-wal', '-shm']) rmSync(other + end, { force: true });
    return true;
  } catch (error) {
    if (isBusy(error)) return false;
    // Until it is upgraded, `chimera gc` cannot help.
    if (isDiskFull(Object.assign(error as DatabaseError, { file }))) throw noRoom(file);
    throw error;
  }
}

/** For the backup, and for the journal of the migration. */
const noRoom = (file: string) =>
  usageError(
    'disk_full',
    sentence`${file} cannot be upgraded: the disk is full. It is unchanged.`,
    sentence`Free about ${Math.ceil((3 * statSync(file).size) / 1e6) + 1} MB on that disk, then try again.`,
  );

function backUp(db: DatabaseSync, folder: string) {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const copy = join(folder, basename(db.location()!));
  const fd = openSync(`${copy}.unfinished`, 'w', 0o600);
  try {
    rmSync(`${copy}.unfinished-journal`, { force: true });
    db.prepare('VACUUM INTO ?').run(`${copy}.unfinished`);
    fsyncSync(fd);
    renameSync(`${copy}.unfinished`, copy);
  } finally {
    closeSync(fd);
    rmSync(`${copy}.unfinished`, { force: true });
  }
}

function backUpMerged(file: string, folder: string) {
  try {
    using db = new DatabaseSync(file);
    inDatabase(file, () => backUp(db, folder));
  } catch (error) {
    if (!isDamagedDatabase(error)) throw error;
    const lost = file.endsWith(MERGED_DATABASES.undo)
      ? sentence`earlier undos can no longer be redone`
      : sentence`earlier races are no longer listed`;
    throw usageError(
      'bad_state',
      sentence`${file} is damaged, so it cannot be upgraded: ${errorMessage(error)}.`,
      sentence`Move that one file to another folder. All turns and snapshots stay, but ${lost}.`,
    );
  }
}

/** A backup holds conversations that may have been deleted since, so it is not kept for ever. */
export function removeBackups(olderThanMs: number) {
  const { state } = chimeraFolders();
  for (const name of namesIn(state).filter((each) => each.startsWith(BACKUP_PREFIX)))
    if (statSync(join(state, name)).mtimeMs < olderThanMs)
      rmSync(join(state, name), { recursive: true, force: true });
}
