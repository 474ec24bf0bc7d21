const SLOTS = 1 << 17;
const HASH_WORDS = 8;
const SLOT_WORDS = 1 + HASH_WORDS;
const MOST_PROBES = 16;
const [FREE, FILLING, FILLED] = [0, 1, 2];

const words = new Int32Array(HASH_WORDS);
const bytes = Buffer.from(words.buffer);

export const newSeenTable = () => new Int32Array(new SharedArrayBuffer(4 * SLOTS * SLOT_WORDS));

/** The hashes that are being stored. Threads share a table, so that content which two of them meet is stored by one. */
export class SeenHashes {
  readonly #table: Int32Array | undefined;
  /** Those that found no room in the table. Storing one twice costs just space. */
  readonly #own = new Set<string>();

  constructor(table?: Int32Array) {
    this.#table = table;
  }

  /** False only if this hash has certainly been claimed before. */
  claim(hash: string): boolean {
    const isFirst = this.#table && claimIn(this.#table, hash);
    return isFirst ?? (!this.#own.has(hash) && Boolean(this.#own.add(hash)));
  }
}

function claimIn(table: Int32Array, hash: string): boolean | undefined {
  bytes.write(hash, 'hex');
  for (let probe = 0; probe < MOST_PROBES; probe++) {
    const at = ((words[0]! + probe) & (SLOTS - 1)) * SLOT_WORDS;
    const state = Atomics.compareExchange(table, at, FREE, FILLING);
    if (state === FREE) {
      table.set(words, at + 1);
      Atomics.store(table, at, FILLED);
      return true;
    }
    if (state === FILLING) Atomics.wait(table, at, FILLING, 1);
    const same = (word: number, index: number) => table[at + 1 + index] === word;
    if (Atomics.load(table, at) === FILLED && words.every(same)) return false;
  }
  return undefined;
}
