// One table of git's reftable format: https://git-scm.com/docs/reftable
import { nameToBytes } from '../../snapshots/names.ts';

export interface RefRecord {
  name: string;
  /** An object id or `ref: NAME`. Without one, the record deletes the ref. */
  value?: string;
  peeled?: string;
}

export interface LogRecord {
  name: string;
  /** Orders a ref's entries, and identifies one across tables. */
  updateIndex: number;
  /** The entry as a line of a reflog file. Without one, the record deletes the entry. */
  line?: string;
}

export interface Table {
  idBytes: number;
  minUpdateIndex: number;
  maxUpdateIndex: number;
  refs: RefRecord[];
  logs: LogRecord[];
}

export const MAGIC = 'REFT';
export const HASH_NAMES: Record<number, string> = { 20: 'sha1', 32: 's256' };
export const headerBytes = (version: number) => (version === 1 ? 24 : 28);
/** What follows the header's copy in the footer: five positions and a checksum. */
export const FOOTER_REST_BYTES = 44;

export const BLOCK = { ref: 0x72, log: 0x67, index: 0x69 };
export const REF_TYPE = { deletion: 0, id: 1, peeled: 2, symbolic: 3 };

/** Inverted, so that a ref's newest entry sorts first. */
export const invertIndex = (index: bigint) => 0xffff_ffff_ffff_ffffn - index;

export function logKey({ name, updateIndex }: LogRecord) {
  const suffix = Buffer.alloc(9);
  suffix.writeBigUInt64BE(invertIndex(BigInt(updateIndex)), 1);
  return Buffer.concat([nameToBytes(name), suffix]);
}
