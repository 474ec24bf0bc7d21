import { crc32, deflateSync } from 'node:zlib';
import { nameToBytes } from '../../snapshots/names.ts';
import {
  BLOCK,
  FOOTER_REST_BYTES,
  HASH_NAMES,
  headerBytes,
  logKey,
  type LogRecord,
  MAGIC,
  REF_TYPE,
  type RefRecord,
  type Table,
} from './reftable-format.ts';

/** Git reads 4,096 bytes of a log block before it knows the deflated length, so even noise must fit in that. */
const BLOCK_BYTES = 4000;
const RESTART_INTERVAL = 16;

export const LOG_LINE = /^([0-9a-f]+) ([0-9a-f]+) ([^<]*?) ?<([^>]*)> (\d{1,15}) ([+-]\d{4})(?:\t([^]*))?$/;

interface Encoded {
  key: Buffer;
  type: number;
  value: Buffer[];
}

/** An unaligned table: no padding, and one index block for each section of several blocks. */
export function writeTable({ idBytes, minUpdateIndex, maxUpdateIndex, refs, logs }: Table): Buffer {
  const version = idBytes === 20 ? 1 : 2;
  const header = Buffer.alloc(headerBytes(version));
  header.write(MAGIC);
  header[4] = version;
  header.writeBigUInt64BE(BigInt(minUpdateIndex), 8);
  header.writeBigUInt64BE(BigInt(maxUpdateIndex), 16);
  if (version === 2) header.write(HASH_NAMES[idBytes]!, 24);

  const file = new BlockWriter(header);
  const refSection = file.section(BLOCK.ref, refs.map(encodeRef));
  const logSection = file.section(BLOCK.log, logs.map(encodeLog));

  const footer = Buffer.concat([header, Buffer.alloc(FOOTER_REST_BYTES)]);
  // The two zeros are for the optional blocks that find refs by object id.
  for (const [field, position] of [refSection.index, 0, 0, logSection.start, logSection.index].entries())
    footer.writeBigUInt64BE(BigInt(position), header.length + 8 * field);
  footer.writeUInt32BE(crc32(footer.subarray(0, -4)), footer.length - 4);
  return Buffer.concat([...file.parts, footer]);
}

class BlockWriter {
  readonly parts: Buffer[];
  #length: number;

  constructor(header: Buffer) {
    this.parts = [header];
    this.#length = header.length;
  }

  /** Gives the positions of its first block and of its index, or 0 for none. */
  section(type: number, records: Encoded[]) {
    records.sort((a, b) => a.key.compare(b.key));
    const start = records.length > 0 ? this.#position : 0;
    const index: Encoded[] = [];
    for (let next = 0; next < records.length;) {
      const position = this.#position;
      next = this.#block(type, records, next, BLOCK_BYTES);
      index.push({ key: records[next - 1]!.key, type: 0, value: [varint(position)] });
    }
    if (index.length < 2) return { start, index: 0 };
    const position = this.#position;
    this.#block(BLOCK.index, index, 0, Infinity);
    return { start, index: position };
  }

  /** The first block begins at 0, and holds the file's header. */
  get #position() {
    return this.parts.length === 1 ? 0 : this.#length;
  }

  /** Writes as many records from `first` on as fit, at least one. Gives the index of the next. */
  #block(type: number, records: Encoded[], first: number, limit: number) {
    const encoded: Buffer[] = [];
    const restarts: Buffer[] = [];
    let length = this.#length - this.#position + 4;
    for (let at = first; at < records.length; at++) {
      const { key, type, value } = records[at]!;
      const isRestart = encoded.length % RESTART_INTERVAL === 0;
      const shared = isRestart ? 0 : sharedBytes(records[at - 1]!.key, key);
      const bytes = Buffer.concat([
        varint(shared),
        varint((key.length - shared) * 8 + type),
        key.subarray(shared),
        ...value,
      ]);
      if (at > first && length + bytes.length + 3 * restarts.length + 5 > limit) break;
      if (isRestart) restarts.push(unsigned(length, 3));
      encoded.push(bytes);
      length += bytes.length;
    }
    const content = Buffer.concat([...encoded, ...restarts, unsigned(restarts.length, 2)]);
    const head = Buffer.concat([Buffer.of(type), unsigned(length + 3 * restarts.length + 2, 3)]);
    const block = Buffer.concat([head, type === BLOCK.log ? deflateSync(content) : content]);
    this.parts.push(block);
    this.#length += block.length;
    return first + encoded.length;
  }
}

function encodeRef({ name, value, peeled }: RefRecord): Encoded {
  const record = (type: number, ...parts: Buffer[]) => ({
    key: nameToBytes(name),
    type,
    value: [varint(0), ...parts],
  });
  if (!value) return record(REF_TYPE.deletion);
  if (value.startsWith('ref:')) return record(REF_TYPE.symbolic, text(value.slice('ref:'.length).trim()));
  return peeled ? record(REF_TYPE.peeled, id(value), id(peeled)) : record(REF_TYPE.id, id(value));
}

function encodeLog(record: LogRecord): Encoded {
  if (!record.line) return { key: logKey(record), type: 0, value: [] };
  const [, from, to, name, email, seconds, zone, message = ''] = LOG_LINE.exec(record.line)!;
  const offset = Buffer.alloc(2);
  offset.writeInt16BE(Number(zone));
  const value = [
    id(from!),
    id(to!),
    text(name!),
    text(email!),
    varint(Number(seconds)),
    offset,
    text(`${message}\n`),
  ];
  return { key: logKey(record), type: 1, value };
}

const id = (hex: string) => Buffer.from(hex, 'hex');

function text(value: string) {
  const bytes = nameToBytes(value);
  return Buffer.concat([varint(bytes.length), bytes]);
}

function varint(value: number) {
  const bytes = [value % 128];
  for (let rest = Math.floor(value / 128); rest > 0; rest = Math.floor(rest / 128))
    bytes.unshift(0x80 | (--rest % 128));
  return Buffer.from(bytes);
}

function unsigned(value: number, width: number) {
  const bytes = Buffer.alloc(width);
  bytes.writeUIntBE(value, 0, width);
  return bytes;
}

function sharedBytes(a: Buffer, b: Buffer) {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}
