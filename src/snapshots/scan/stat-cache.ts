// A snapshot's paths and stamps, laid flat so that threads can share them and a new process can
// load them in one read. Each folder is a segment, which follows the segments of those below it:
//   u32 × 4: bytes, entries, folders below, bytes of text
//   f64 × 5 for each entry: ctime, mtime, size, inode, mode
//   text, NUL-separated: the record's hash, the folder's path, each entry's path
import { closeSync, fstatSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { PendingSnapshot } from './pending-snapshot.ts';
import type { Entry, FolderEntry, Manifest } from '../entry.ts';
import { childPath } from '../names.ts';
import { readFully } from '../objects/packs.ts';
import type { Pausable } from '../pausable.ts';
import type { StampReader } from './stamp-readers.ts';
import { isSettled } from './timestamps.ts';

const FORMAT = 2;
const HEADER_BYTES = 16;
const STAMP_FIELDS = 5;
const STAMP_BYTES = 8 * STAMP_FIELDS;
const HASH_BYTES = 64;
const CHECKSUM_BYTES = 8;
const ROOM_TO_GROW = 1.1;
const LINKED = 0o10000;

export class StatCache {
  /** A view of shared memory, from its start. */
  readonly bytes: Buffer<SharedArrayBuffer>;
  readonly #words: Uint32Array;
  readonly #stamps: Float64Array;
  readonly #starts: number[] = [];
  readonly #byPath = new Map<string, number>();
  readonly #entered = new Set<number>();

  constructor({ buffer, length }: Uint8Array<SharedArrayBuffer>) {
    this.bytes = Buffer.from(buffer, 0, length);
    this.#words = new Uint32Array(buffer);
    this.#stamps = new Float64Array(buffer);
    for (let at = 0; at < length - CHECKSUM_BYTES; at += this.#words[at / 4]!) this.#starts.push(at);
  }

  /** It is only a cache, so one that is missing, damaged or of another format is simply not used. */
  static load(file: string): StatCache | undefined {
    let fd;
    try {
      fd = openSync(file, 'r');
      const bytes = sharedBytes(fstatSync(fd).size);
      readFully(fd, bytes, bytes.length, 0);
      return bytes.readDoubleLE(bytes.length - CHECKSUM_BYTES) === checksum(bytes)
        ? new StatCache(bytes)
        : undefined;
    } catch {
      return undefined;
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  save(file: string, temporary: string) {
    this.bytes.writeDoubleLE(checksum(this.bytes), this.bytes.length - CHECKSUM_BYTES);
    try {
      writeFileSync(temporary, this.bytes, { mode: 0o600 });
      renameSync(temporary, file);
    } catch {
      rmSync(temporary, { force: true });
    }
  }

  /**
   * Folders that are as `previous` has them are copied from it without reading their records; `onNew` is
   * told of the others. The result takes over the memory of `spare`, since shared memory is slow to be freed.
   */
  static *build(
    pending: Pick<PendingSnapshot, 'children'>,
    roots: Manifest['roots'],
    { previous, spare, onNew }: { previous?: StatCache; spare?: StatCache; onNew?(path: string): void } = {},
  ): Pausable<StatCache> {
    const parts: Buffer[] = [];
    let folders = 0;
    function* add(path: string, folder: FolderEntry): Pausable {
      const known = previous?.find(path, folder.hash);
      if (previous && known !== undefined) {
        const first = previous.firstBelow(known);
        parts.push(
          previous.bytes.subarray(previous.#starts[first], previous.#starts[known + 1] ?? -CHECKSUM_BYTES),
        );
        folders += known - first + 1;
        return;
      }
      const first = folders;
      const children = pending.children(folder);
      for (const child of children)
        if (child.type === 'folder') yield* add(childPath(path, child.name), child);
      parts.push(segment(path, folder.hash, children, folders++ - first));
      onNew?.(path);
      yield;
    }
    for (const [path, root] of Object.entries(roots)) if (root?.type === 'folder') yield* add(path, root);
    const length = parts.reduce((sum, part) => sum + part.length, CHECKSUM_BYTES);
    const bytes = sharedBytes(length, spare?.bytes.buffer);
    parts.reduce((at, part) => at + part.copy(bytes, at), 0);
    return new StatCache(bytes);
  }

  get folders() {
    return this.#starts.length;
  }

  /** The segment of the folder at `path`, if it was made from the record `hash`. Ask for its parent first. */
  find(path: string, hash: string): number | undefined {
    this.#enter(this.folders, 0);
    const index = this.#byPath.get(path);
    if (index === undefined) return undefined;
    this.#enter(index, this.firstBelow(index));
    const at = this.#textAt(index);
    return this.bytes.toString('latin1', at, at + HASH_BYTES) === hash ? index : undefined;
  }

  firstBelow(index: number) {
    return index - this.#header(index, 2);
  }

  /** Whether each entry of one folder is on the disk as it was when read, at `readAtMs` or later. */
  *isUnchanged(index: number, reader: StampReader, readAtMs: number): Pausable<boolean> {
    const { bytes } = this;
    const stamps = this.#stamps;
    const folderAt = this.#textAt(index) + HASH_BYTES + 1;
    let end = bytes.indexOf(0, folderAt);
    reader.enter(folderAt, end);
    let at = (this.#starts[index]! + HEADER_BYTES) / 8;
    for (let entry = 1, entries = this.#header(index, 1); entry <= entries; entry++, at += STAMP_FIELDS) {
      const pathAt = ++end;
      while (bytes[end] !== 0) end++;
      const found = reader.read(pathAt, end);
      const mode = stamps[at + 4]!;
      const same =
        found !== undefined &&
        found.ctimeMs === stamps[at] &&
        found.mtimeMs === stamps[at + 1] &&
        found.size === stamps[at + 2] &&
        found.ino === stamps[at + 3] &&
        ((found.mode ^ mode) & 0o7777) === 0 &&
        isSettled(mode & LINKED ? found.mtimeMs : found.ctimeMs, found.size, readAtMs);
      if (!same) return false;
      if (entry % 1024 === 0) yield;
    }
    return true;
  }

  /** Learns the paths of one folder's subfolders: a turn looks at few of them. */
  #enter(index: number, first: number) {
    if (this.#entered.has(index)) return;
    this.#entered.add(index);
    for (let child = index - 1; child >= first; child = this.firstBelow(child) - 1)
      this.#byPath.set(this.#path(child), child);
  }

  #header(index: number, field: number) {
    return this.#words[this.#starts[index]! / 4 + field]!;
  }

  #textAt(index: number) {
    return this.#starts[index]! + HEADER_BYTES + STAMP_BYTES * this.#header(index, 1);
  }

  #path(index: number) {
    const textAt = this.#textAt(index);
    const start = textAt + HASH_BYTES + 1;
    const end = Math.min(this.bytes.indexOf(0, start), textAt + this.#header(index, 3));
    return this.bytes.toString('utf8', start, end);
  }
}

function sharedBytes(length: number, spare?: SharedArrayBuffer) {
  const fits = spare && spare.byteLength >= length;
  return Buffer.from(
    fits ? spare : new SharedArrayBuffer(8 * Math.ceil((ROOM_TO_GROW * length) / 8)),
    0,
    length,
  );
}

const checksum = (bytes: Buffer) => crc32(bytes.subarray(0, -CHECKSUM_BYTES), FORMAT);

function segment(path: string, hash: string, children: readonly Entry[], foldersBelow: number): Buffer {
  const watched = children.filter((entry) => entry.type !== 'uncovered' || entry.was !== 'excluded');
  const text = Buffer.from([hash, path, ...watched.map(({ name }) => childPath(path, name))].join('\0'));
  const textAt = HEADER_BYTES + STAMP_BYTES * watched.length;
  const memory = new ArrayBuffer(textAt + 8 * Math.ceil((text.length + 1) / 8));
  new Uint32Array(memory).set([memory.byteLength, watched.length, foldersBelow, text.length]);
  const stamps = new Float64Array(memory, HEADER_BYTES);
  watched.forEach((entry, index) => {
    const at = index * STAMP_FIELDS;
    // NaN matches nothing: what could not be read is tried again, and the text cannot spell odd names.
    stamps[at] = entry.type === 'uncovered' || !entry.name.isWellFormed() ? NaN : entry.ctimeMs;
    stamps[at + 1] = entry.mtimeMs;
    stamps[at + 2] = entry.size;
    stamps[at + 3] = entry.ino;
    stamps[at + 4] = entry.mode | (entry.type === 'file' && entry.linked ? LINKED : 0);
  });
  const bytes = Buffer.from(memory);
  text.copy(bytes, textAt);
  return bytes;
}
