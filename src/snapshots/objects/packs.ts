// A pack is a run of zstd frames, each a block of objects laid end to end. It is written once.
import { closeSync, fstatSync, fsync, openSync, readSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { PIECE_BYTES } from './hash.ts';

export interface Location {
  hash: string;
  pack: string;
  blockAt: number;
  blockBytes: number;
  at: number;
  bytes: number;
  /** Its share of the compressed block. */
  cost: number;
}

export interface Pack {
  name: string;
  bytes: number;
  mtimeMs: number;
  blocks: Block[];
}

/** Its objects are in columns, which cross from thread to thread far quicker than an object each. */
interface Block {
  at: number;
  bytes: number;
  hashes: string[];
  sizes: number[];
}

export function* locationsIn({ name: pack, blocks }: Pack): Generator<Location> {
  for (const { at: blockAt, bytes: blockBytes, hashes, sizes } of blocks) {
    const total = sizes.reduce((sum, bytes) => sum + bytes) || 1;
    for (let index = 0, at = 0; index < sizes.length; at += sizes[index++]!) {
      const bytes = sizes[index]!;
      const cost = Math.ceil((blockBytes * bytes) / total);
      yield { hash: hashes[index]!, pack, blockAt, blockBytes, at, bytes, cost };
    }
  }
}

export const PACK_BYTES = 32 << 20;
/** Reading one object means unpacking its whole block, and a turn reads a few records from all over the tree. */
const BLOCK_BYTES = { content: 512 << 10, record: 32 << 10 };

/** The frame has its memory to itself. */
const compress = (block: Buffer) =>
  zstdCompressSync(block, {
    params: {
      [constants.ZSTD_c_compressionLevel]: 1,
    },
    // With room for the largest possible frame, zstd works on the block where it is.
    chunkSize: block.length + (block.length >> 7) + Buffer.poolSize,
  });

export type ObjectKind = keyof typeof BLOCK_BYTES;

type OpenBlock = Pick<Block, 'hashes' | 'sizes'> & { memory: Buffer; filled: number };

const emptyBlock = (): OpenBlock => ({ memory: Buffer.alloc(0), filled: 0, hashes: [], sizes: [] });

export class PackWriter {
  readonly #folder: string;
  readonly #prefix: string;
  readonly #packs: Pack[] = [];
  readonly #syncs: Promise<unknown>[] = [];
  readonly #blocks = { content: emptyBlock(), record: emptyBlock() };
  #open: { fd: number; pack: Pack } | undefined;

  constructor(folder: string, prefix: string) {
    this.#folder = folder;
    this.#prefix = prefix;
  }

  /** Where the next object of this size will lie. Filling that in place spares `add` a copy. */
  room(bytes: number, kind: ObjectKind = 'content'): Buffer {
    const block = this.#blocks[kind];
    if (block.filled + bytes > BLOCK_BYTES[kind]) this.#write(block);
    if (block.filled + bytes > block.memory.length)
      block.memory = Buffer.allocUnsafeSlow(Math.max(bytes, BLOCK_BYTES[kind]));
    return block.memory.subarray(block.filled, block.filled + bytes);
  }

  add(hash: string, content: Buffer, kind: ObjectKind = 'content') {
    const block = this.#blocks[kind];
    if (content.buffer !== block.memory.buffer) this.room(content.length, kind).set(content);
    block.hashes.push(hash);
    block.sizes.push(content.length);
    block.filled += content.length;
  }

  /** The packs, once their bytes are on the disk. */
  async finish(): Promise<Pack[]> {
    for (const block of Object.values(this.#blocks)) this.#write(block);
    this.#closePack();
    await Promise.all(this.#syncs);
    return this.#packs;
  }

  [Symbol.dispose]() {
    if (this.#open) closeSync(this.#open.fd);
    this.#open = undefined;
  }

  #write(block: OpenBlock) {
    const { memory, filled, hashes, sizes } = block;
    if (hashes.length === 0) return;
    const frame = compress(memory.subarray(0, filled));
    const { fd, pack } = (this.#open ??= this.#openPack());
    writeFileSync(fd, frame);
    pack.blocks.push({ at: pack.bytes, bytes: frame.length, hashes, sizes });
    pack.bytes += frame.length;
    Object.assign(block, { filled: 0, hashes: [], sizes: [] });
    free(frame);
    if (pack.bytes >= PACK_BYTES) this.#closePack();
  }

  #openPack() {
    const pack = { name: `${this.#prefix}-${this.#packs.length}.pack`, bytes: 0, mtimeMs: 0, blocks: [] };
    this.#packs.push(pack);
    return { fd: openSync(join(this.#folder, pack.name), 'wx', 0o600), pack };
  }

  #closePack() {
    if (!this.#open) return;
    const { fd, pack } = this.#open;
    this.#open = undefined;
    pack.mtimeMs = fstatSync(fd).mtimeMs;
    const synced = promisify(fsync)(fd).finally(() => closeSync(fd));
    // A failure is reported by `finish`, which may be a while off.
    synced.catch(() => {});
    this.#syncs.push(synced);
  }
}

/** The block has its memory to itself. */
export function readBlock(folder: string, { pack, blockAt, blockBytes }: Location): Buffer {
  const frame = Buffer.allocUnsafeSlow(blockBytes);
  const fd = openSync(join(folder, pack), 'r');
  try {
    return zstdDecompressSync(frame.subarray(0, readFully(fd, frame, blockBytes, blockAt)), {
      // Enough for most blocks to be unpacked in one piece.
      chunkSize: Buffer.poolSize + Math.min(PIECE_BYTES, 8 * blockBytes),
    });
  } finally {
    closeSync(fd);
    free(frame);
  }
}

/** Left to the collector, such buffers set off one full collection after another. */
export const free = (memory: Buffer) => void (memory.buffer as ArrayBuffer).transfer(0);

/** Returns less than `length` only at the end of the file. */
export function readFully(fd: number, into: Buffer, length: number, position: number): number {
  let filled = 0;
  while (filled < length) {
    const read = readSync(fd, into, filled, length - filled, position + filled);
    if (read === 0) break;
    filled += read;
  }
  return filled;
}

/** Makes the names in a folder durable. Windows does that by itself, and cannot open a folder. */
export async function syncFolder(folder: string | Buffer) {
  if (process.platform === 'win32') return;
  await using handle = await open(folder, 'r');
  await handle.sync();
}
