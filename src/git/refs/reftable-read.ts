import { crc32, inflateSync, type Zlib } from 'node:zlib';
import { nameFromBytes } from '../../snapshots/names.ts';
import {
  BLOCK,
  FOOTER_REST_BYTES,
  HASH_NAMES,
  headerBytes,
  invertIndex,
  type LogRecord,
  MAGIC,
  REF_TYPE,
  type RefRecord,
  type Table,
} from './reftable-format.ts';

/** Real tables unpack to a few times their size. The limit keeps a damaged one from filling memory. */
const unpackedLimit = (fileBytes: number) => (16 << 20) + 100 * fileBytes;

/** Gives null for a damaged table. The index blocks only speed up lookups, so they are not read. */
export function readTable(file: Buffer): Table | null {
  try {
    return new TableReader(file).read();
  } catch {
    return null;
  }
}

function check(condition: unknown): asserts condition {
  if (!condition) throw new Error('The table is damaged.');
}

function toNumber(value: bigint) {
  check(value <= Number.MAX_SAFE_INTEGER);
  return Number(value);
}

class Cursor {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get isAtEnd() {
    return this.#at === this.#bytes.length;
  }

  take(length: number) {
    check(this.#at + length <= this.#bytes.length);
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  varint() {
    for (let value = -1; ;) {
      const byte = this.#bytes.readUInt8(this.#at++);
      value = (value + 1) * 128 + (byte & 0x7f);
      check(Number.isSafeInteger(value));
      if (byte < 0x80) return value;
    }
  }

  text() {
    return nameFromBytes(this.take(this.varint()));
  }
}

class TableReader {
  readonly #body: Buffer;
  readonly #header: Buffer;
  readonly #logPosition: number;
  readonly #idBytes: number;
  #allowance: number;

  constructor(file: Buffer) {
    const version = file[4]!;
    check(file.toString('latin1', 0, 4) === MAGIC && (version === 1 || version === 2));
    this.#header = file.subarray(0, headerBytes(version));
    const footerAt = file.length - this.#header.length - FOOTER_REST_BYTES;
    check(footerAt >= this.#header.length);
    const footer = file.subarray(footerAt);
    check(this.#header.equals(footer.subarray(0, this.#header.length)));
    check(crc32(footer.subarray(0, -4)) === footer.readUInt32BE(footer.length - 4));
    const hash = version === 1 ? HASH_NAMES[20] : file.toString('latin1', 24, 28);
    this.#idBytes = hash === HASH_NAMES[32] ? 32 : 20;
    check(hash === HASH_NAMES[this.#idBytes]);
    this.#body = file.subarray(0, footerAt);
    this.#logPosition = toNumber(footer.readBigUInt64BE(this.#header.length + 24));
    this.#allowance = unpackedLimit(file.length);
  }

  read(): Table {
    const first = this.#body[this.#header.length];
    check(first === undefined || first === BLOCK.ref || first === BLOCK.log);
    check(this.#logPosition === 0 || this.#body[this.#logPosition] === BLOCK.log);
    return {
      idBytes: this.#idBytes,
      minUpdateIndex: toNumber(this.#header.readBigUInt64BE(8)),
      maxUpdateIndex: toNumber(this.#header.readBigUInt64BE(16)),
      refs: this.#section(BLOCK.ref, 0, (key, type, cursor) => this.#ref(key, type, cursor)),
      logs: this.#section(BLOCK.log, this.#logPosition, (key, type, cursor) => this.#log(key, type, cursor)),
    };
  }

  /** The records of the blocks of one type, which follow each other from `position`. */
  #section<T>(type: number, position: number, decode: (key: Buffer, type: number, cursor: Cursor) => T): T[] {
    const body = this.#body;
    const records: T[] = [];
    let key = Buffer.alloc(0);
    // The first block counts the file's header in its length.
    for (let at = position || this.#header.length; at < body.length; at = position) {
      check('rgio'.includes(String.fromCharCode(body[at]!)));
      if (body[at] !== type) break;
      const length = body.readUIntBE(at + 1, 3) - (at + 4 - position);
      check(length >= 2);
      const { content, storedBytes } = this.#content(type, at + 4, length);
      const end = length - 2 - 3 * content.readUInt16BE(length - 2);
      check(end >= 0);
      for (const cursor = new Cursor(content.subarray(0, end)); !cursor.isAtEnd;) {
        const [shared, sizeAndType] = [cursor.varint(), cursor.varint()];
        check(shared <= key.length);
        const next = Buffer.concat([key.subarray(0, shared), cursor.take(Math.floor(sizeAndType / 8))]);
        check(next.compare(key) > 0 && (this.#allowance -= next.length) >= 0);
        records.push(decode((key = next), sizeAndType % 8, cursor));
      }
      position = at + 4 + storedBytes;
      // Padding.
      while (body[position] === 0) position++;
    }
    return records;
  }

  #content(type: number, at: number, length: number) {
    if (type !== BLOCK.log)
      return { content: new Cursor(this.#body.subarray(at)).take(length), storedBytes: length };
    check((this.#allowance -= length) >= 0);
    const { buffer, engine } = inflateSync(this.#body.subarray(at), {
      info: true,
      maxOutputLength: length,
    }) as unknown as { buffer: Buffer; engine: Zlib };
    check(buffer.length === length);
    return { content: buffer, storedBytes: engine.bytesWritten };
  }

  #id(cursor: Cursor) {
    return cursor.take(this.#idBytes).toString('hex');
  }

  #ref(key: Buffer, type: number, cursor: Cursor): RefRecord {
    const name = nameFromBytes(key);
    // The update index. The order of the tables says which record is the newest.
    cursor.varint();
    check(type <= REF_TYPE.symbolic);
    if (type === REF_TYPE.deletion) return { name };
    if (type === REF_TYPE.symbolic) return { name, value: `ref: ${cursor.text()}` };
    return { name, value: this.#id(cursor), peeled: type === REF_TYPE.peeled ? this.#id(cursor) : undefined };
  }

  #log(key: Buffer, type: number, cursor: Cursor): LogRecord {
    check(type <= 1 && key.at(-9) === 0);
    const name = nameFromBytes(key.subarray(0, -9));
    const updateIndex = toNumber(invertIndex(key.readBigUInt64BE(key.length - 8)));
    if (type === 0) return { name, updateIndex };
    const start = `${this.#id(cursor)} ${this.#id(cursor)} ${cursor.text()} <${cursor.text()}> ${cursor.varint()}`;
    // Git stores +0230 as 230, though its specification says minutes.
    const zone = cursor.take(2).readInt16BE();
    const message = cursor.text().replace(/\n$/, '');
    const line = `${start} ${zone < 0 ? '-' : '+'}${String(Math.abs(zone)).padStart(4, '0')}${message && `\t${message}`}`;
    return { name, updateIndex, line: line.replaceAll('\n', ' ') };
  }
}
