import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { ChimeraError, systemCode } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import type { FileEntry } from '../entry.ts';
import { hashOfPieces, PIECE_BYTES, piecesIn, sha256 } from './hash.ts';
import { free, readBlock, readFully, type Location } from './packs.ts';

export type Content = Pick<FileEntry, 'hash' | 'size' | 'linked'>;

export const SELECT_LOCATIONS = `
  SELECT lower(hex(hash)) AS hash, name AS pack, block_at AS blockAt, block_bytes AS blockBytes, at, objects.bytes, cost
  FROM objects JOIN packs ON id = objects.pack`;

const CACHED_BLOCKS = 24;

/** Reads a store's objects, each checked against its hash. It needs no lock. */
export class Objects {
  readonly packs: string;
  readonly links: string;
  readonly #db: DatabaseSync;
  readonly #lends: boolean;
  readonly #locate: StatementSync;
  readonly #has: StatementSync;
  readonly #linkName: StatementSync;
  readonly #blocks = new Map<string, Buffer>();

  constructor(folder: string, db: DatabaseSync, lends = false) {
    this.#lends = lends;
    this.packs = join(folder, 'packs');
    this.links = join(folder, 'links');
    this.#db = db;
    this.#locate = db.prepare(`${SELECT_LOCATIONS} WHERE objects.hash = unhex(?)`);
    this.#has = db.prepare('SELECT 1 FROM objects WHERE hash = unhex(?) AND NOT damaged');
    this.#linkName = db.prepare('SELECT name FROM links WHERE hash = ?');
  }

  /** A reader that is quicker over many files, but whose results last only until its next read. */
  lender() {
    return new Objects(dirname(this.packs), this.#db, true);
  }

  has(hash: string): boolean {
    return this.#has.get(hash) !== undefined;
  }

  locate(hash: string) {
    return this.#locate.get(hash) as Location | undefined;
  }

  linkedFile(hash: string): string | undefined {
    const row = this.#linkName.get(hash);
    return row && join(this.links, String(row.name));
  }

  linksChangedAt() {
    return statSync(this.links, { throwIfNoEntry: false })?.ctimeMs;
  }

  read(hash: string): Buffer {
    for (let stored = this.locate(hash); stored;) {
      const content = this.readAt(stored);
      if (content) return content;
      // Another process may just have repacked it.
      const moved = this.locate(hash);
      if (moved?.pack === stored.pack) break;
      stored = moved;
    }
    throw this.#damage(hash);
  }

  /** null if what is there is not the object. */
  readAt(location: Location): Buffer | null {
    const key = `${location.pack} ${location.blockAt}`;
    const block = this.#blocks.get(key) ?? this.#readBlock(location);
    this.#blocks.delete(key);
    const content = block?.subarray(location.at, location.at + location.bytes);
    if (!block || !content || sha256(content) !== location.hash) return null;
    // It is kept for the sake of the other objects in it.
    if (content.length < block.length || this.#lends) this.#blocks.set(key, block);
    if (this.#blocks.size > CACHED_BLOCKS) {
      const [oldestKey, oldest] = this.#blocks.entries().next().value!;
      this.#blocks.delete(oldestKey);
      if (this.#lends && oldest.length > 0) free(oldest);
    }
    return content;
  }

  dropCache() {
    this.#blocks.clear();
  }

  /** The pieces are views of a cache: copy one before changing it. */
  *pieces(file: Content): Generator<Buffer> {
    if (file.linked) yield* this.#linkedPieces(file);
    else if (file.size <= PIECE_BYTES) yield this.read(file.hash);
    else for (const hash of piecesIn(this.read(file.hash))) yield this.read(hash);
  }

  /** A whole file, for a use that can do without it. */
  readIfSound(file: Content): Buffer | null {
    try {
      const pieces = [...this.pieces(file)];
      return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
    } catch (error) {
      if (isDamage(error)) return null;
      throw error;
    }
  }

  // The repository shares this inode, so anyone who can write there may have changed it.
  *#linkedPieces({ hash, size }: Content): Generator<Buffer> {
    const file = this.linkedFile(hash);
    const hashes: string[] = [];
    if (file && existsSync(file)) {
      const fd = openSync(file, 'r');
      try {
        for (let at = 0; at < size; at += PIECE_BYTES) {
          const buffer = Buffer.allocUnsafe(Math.min(PIECE_BYTES, size - at));
          const piece = buffer.subarray(0, readFully(fd, buffer, buffer.length, at));
          hashes.push(sha256(piece));
          yield piece;
        }
      } finally {
        closeSync(fd);
      }
    }
    if (hashOfPieces(hashes) !== hash) throw this.#damage(hash);
  }

  #readBlock(location: Location): Buffer | null {
    try {
      return readBlock(this.packs, location);
    } catch (error) {
      if (/^(ENOENT|EIO|Z)/.test(systemCode(error) ?? '')) return null;
      throw error;
    }
  }

  /** Also has the next snapshot check that pack, and store again whatever the workspace still holds. */
  #damage(hash: string) {
    try {
      this.#db.exec('UPDATE snapshots SET sound = 0');
      this.#db
        .prepare('UPDATE packs SET mtime_ms = 0 WHERE id = (SELECT pack FROM objects WHERE hash = unhex(?))')
        .run(hash);
    } catch {
      // On a full disk, the damage is still the thing to report.
    }
    return new ChimeraError('incomplete', {
      code: 'damaged_object',
      message: sentence`The stored copy is missing or damaged (object ${hash.slice(0, 12)}).`,
      fix: 'Restore this file from git or a backup. The next snapshot stores the workspace afresh.',
    });
  }
}

export const isDamage = (error: unknown): error is ChimeraError =>
  error instanceof ChimeraError && error.code === 'damaged_object';
