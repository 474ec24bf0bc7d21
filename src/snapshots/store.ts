import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync, SQLInputValue } from 'node:sqlite';
import { errorMessage, systemCode, usageError } from '../platform/errors.ts';
import { storeName } from '../platform/folder-identity.ts';
import { isDamagedDatabase, isDiskFull, SQLITE, sqliteStatus } from '../platform/sqlite-errors.ts';
import { sentence } from '../platform/sentence.ts';
import { durably, openDatabase, transaction } from '../store/database.ts';
import { Sql } from '../store/sql.ts';
import type { SnapshotId } from './entry.ts';
import { noteGrowth, storesFolder } from './gc/size-estimate.ts';
import { Objects } from './objects/objects.ts';
import { locationsIn, syncFolder, type Location, type Pack } from './objects/packs.ts';
import { runPausable, type Pausable } from './pausable.ts';
import { Trees } from './trees.ts';

const MIGRATIONS = [
  `CREATE TABLE packs (id INTEGER PRIMARY KEY, name TEXT NOT NULL, bytes INTEGER NOT NULL, mtime_ms REAL NOT NULL);
   CREATE TABLE objects (
     hash BLOB PRIMARY KEY, pack INTEGER NOT NULL, block_at INTEGER NOT NULL, block_bytes INTEGER NOT NULL,
     at INTEGER NOT NULL, bytes INTEGER NOT NULL, cost INTEGER NOT NULL, damaged INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE TABLE links (hash TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE snapshots (id TEXT PRIMARY KEY, loose_until_ms INTEGER NOT NULL, sound INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE pins (name TEXT PRIMARY KEY, created_ms REAL NOT NULL, spared_until_ms REAL NOT NULL) WITHOUT ROWID;
   CREATE TABLE pinned (
     name TEXT REFERENCES pins ON DELETE CASCADE, snapshot TEXT REFERENCES snapshots, PRIMARY KEY (name, snapshot)
   ) WITHOUT ROWID;
   CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`,
];

/** How long gc leaves a new snapshot alone, so that its taker can pin it. */
const LOOSE_MS = 10 * 60_000;
const ROWS_PER_TRANSACTION = 4000;
export const INDEX_ROW_BYTES = 80;
/** About what a snapshot and its pin add to the index's journal. */
const JOURNAL_BYTES = 80_000;

export interface Link {
  hash: string;
  name: string;
  bytes: number;
  /** When the folder of links had last changed, on either side of making this one. */
  folderTimes: { before?: number; after?: number };
}

/** What one piece of work wrote, before the index knows of it. */
export interface Additions {
  packs: Pack[];
  links: Link[];
}

export const storeFolder = (root: string, name = storeName(root)) => join(storesFolder(), name);

export const indexFile = (folder: string) => join(folder, 'index.db');

/** Words for a failure that is the store's. Any other is given back as it is. */
export function explainStoreFailure(error: unknown, folder: string): unknown {
  if (isDamagedDatabase(error)) {
    const fix = sentence`Remove ${folder} to start afresh. This workspace's earlier turns can then not be undone.`;
    return usageError(
      'damaged_store',
      sentence`The index of the snapshot store is damaged: ${errorMessage(error)}.`,
      fix,
    );
  }
  const full = isDiskFull(error);
  if (
    !full &&
    sqliteStatus(error) !== SQLITE.ioError &&
    !['EROFS', 'EACCES', 'EIO'].includes(systemCode(error) ?? '')
  )
    return error;
  return usageError(
    full ? 'disk_full' : 'store_unwritable',
    sentence`The snapshot could not be stored in ${folder}: ${full ? sentence`the disk is full` : errorMessage(error)}.`,
    sentence`${full ? sentence`Free some space (\`chimera gc\` frees old turns)` : sentence`Make that folder writable`}, or set CHIMERA_HOME to another.`,
  );
}

/** One workspace's snapshots. Whoever adds to it holds its lock shared, and gc holds it alone. */
export class SnapshotStore {
  readonly folder: string;
  readonly db: DatabaseSync;
  readonly objects: Objects;
  readonly trees: Trees;
  readonly #sql: Sql;
  readonly #inode: number | undefined;

  constructor(folder: string) {
    this.folder = folder;
    this.db = openDatabase(indexFile(folder), MIGRATIONS);
    this.db.exec('PRAGMA journal_size_limit = 1048576');
    this.#sql = new Sql(this.db);
    this.objects = new Objects(folder, this.db);
    this.trees = new Trees(this.objects);
    this.#inode = this.#inodeOnDisk();
  }

  /** False once gc or the user has removed this store. */
  get exists() {
    return this.#inodeOnDisk() === this.#inode;
  }

  rows<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#sql.all<Row>(sql, ...values);
  }

  run(sql: string, ...values: SQLInputValue[]) {
    return this.#sql.run(sql, ...values);
  }

  note<Value>(key: string): Value | undefined {
    const [row] = this.rows<{ value: string }>('SELECT value FROM notes WHERE key = ?', key);
    return row && JSON.parse(row.value);
  }

  setNote(key: string, value: unknown) {
    this.run('REPLACE INTO notes VALUES (?, ?)', key, JSON.stringify(value));
  }

  /** Whether all that the snapshot refers to is taken to be there. */
  isSound(id: SnapshotId) {
    return this.rows('SELECT 1 FROM snapshots WHERE id = ? AND sound', id).length > 0;
  }

  /** Makes the next snapshot read the whole workspace, and store again what is missing. */
  distrustSnapshots() {
    this.run('UPDATE snapshots SET sound = 0');
  }

  /** Runs work that writes packs, named by the prefix that it is given, and clears them away if it fails. */
  async writing<Result>(work: (prefix: string) => Promise<Result>): Promise<Result> {
    const prefix = randomUUID();
    try {
      return await work(prefix);
    } catch (error) {
      this.removeUnlistedPacks(prefix);
      throw error;
    }
  }

  makeFolders() {
    for (const folder of [this.objects.packs, this.objects.links])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  removeUnlistedPacks(prefix = '') {
    const listed = new Set(this.rows<Pack>('SELECT name FROM packs').map(({ name }) => name));
    for (const name of readdirSync(this.objects.packs))
      if (name.startsWith(prefix) && !listed.has(name))
        rmSync(join(this.objects.packs, name), { force: true });
  }

  /** Enters files that are on the disk already, so that the index never points at bytes that a power cut can lose. */
  async add({ packs, links }: Additions) {
    await Promise.all([
      packs.length > 0 && syncFolder(this.objects.packs),
      links.length > 0 && syncFolder(this.objects.links),
    ]);
    await runPausable(this.#insert({ packs, links }));
    const rows = packs
      .flatMap(({ blocks }) => blocks)
      .reduce((sum, { hashes }) => sum + hashes.length, links.length);
    // A linked object becomes ours alone when git repacks, so it counts until gc measures.
    const bytes = [...packs, ...links].reduce((sum, file) => sum + file.bytes, 0);
    noteGrowth(bytes + INDEX_ROW_BYTES * rows + JOURNAL_BYTES);
  }

  /** Durable on return, along with all that was added before. */
  record(id: SnapshotId, sound: boolean) {
    // A snapshot that is listed already was made durable then.
    (this.isSound(id) ? transaction : durably)(this.db, () =>
      this.run(
        `INSERT INTO snapshots VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET loose_until_ms = excluded.loose_until_ms, sound = sound OR excluded.sound`,
        id,
        Date.now() + LOOSE_MS,
        Number(sound),
      ),
    );
  }

  *#insert({ packs, links }: Additions): Pausable {
    // By first byte of the hash, so that each transaction touches few pages of the index.
    const groups = Array.from({ length: 256 }, (): Location[] => []);
    const ids = new Map<string, SQLInputValue>();
    for (const pack of packs) {
      const { name, bytes, mtimeMs } = pack;
      ids.set(
        name,
        this.run('INSERT INTO packs VALUES (NULL, ?, ?, ?)', name, bytes, mtimeMs).lastInsertRowid,
      );
      for (const object of locationsIn(pack)) groups[parseInt(object.hash.slice(0, 2), 16)]!.push(object);
      yield;
    }
    yield* this.runForEach(
      'REPLACE INTO objects VALUES (unhex(?), ?, ?, ?, ?, ?, ?, 0)',
      groups.flat(),
      ({ hash, pack, blockAt, blockBytes, at, bytes, cost }) => [
        hash,
        ids.get(pack)!,
        blockAt,
        blockBytes,
        at,
        bytes,
        cost,
      ],
    );
    yield* this.runForEach('REPLACE INTO links VALUES (?, ?)', links, ({ hash, name }) => [hash, name]);
  }

  *runForEach<Item>(sql: string, items: Item[], values = (item: Item) => [item as SQLInputValue]): Pausable {
    const statement = this.db.prepare(sql);
    for (let at = 0; at < items.length; at += ROWS_PER_TRANSACTION) {
      transaction(this.db, () => {
        for (const item of items.slice(at, at + ROWS_PER_TRANSACTION)) statement.run(...values(item));
      });
      yield;
    }
  }

  #inodeOnDisk() {
    return statSync(indexFile(this.folder), { throwIfNoEntry: false })?.ino;
  }
}
