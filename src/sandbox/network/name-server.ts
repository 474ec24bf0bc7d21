// The sandbox's name server. It asks no other, since a lookup alone can carry a secret out. Each name gets an address
// of its own, by which a later connection tells the name that it is meant for.
import { isLoopback } from '../../platform/proxy.ts';
import { addressBytes } from './addresses.ts';

/** 198.18.0.0/15 is set aside for tests, so no real host has such an address. */
const ADDRESSES = 2 ** 17 - 2;
const [HEADER, TYPE_A, NO_SUCH_NAME] = [12, 1, 3];

export class NameServer {
  readonly #addresses = new Map<string, string>();
  readonly #names = new Map<string, string>();

  nameOf = (address: string) => this.#names.get(address);

  #addressOf(name: string) {
    if (isLoopback(name)) return '127.0.0.1';
    const number = this.#addresses.size + 1;
    if (!this.#addresses.has(name) && number <= ADDRESSES) {
      const address = [198, 18 + (number >> 16), (number >> 8) & 255, number & 255].join('.');
      this.#addresses.set(name, address);
      this.#names.set(address, name);
    }
    return this.#addresses.get(name);
  }

  /** null for what is no query. `address` is the one that the reply gives, if any. */
  answer(query: Buffer): { reply: Buffer; address?: string } | null {
    const labels = [];
    let at = HEADER;
    for (; query[at]; at += query[at]! + 1)
      labels.push(query.toString('latin1', at + 1, at + 1 + query[at]!));
    if (query.length < at + 5 || query[2]! & 0x80) return null;
    const name = labels.join('.').toLowerCase();
    // Tests count on `.invalid` not to exist. A name that ends in a number could pass for an address.
    const exists = /^(?=.{1,253}$)([\w-]+\.)*(?!invalid$|arpa$)[a-z][\w-]*$/.test(name);
    const address = exists && query.readUInt16BE(at + 1) === TYPE_A ? this.#addressOf(name) : undefined;
    const header = [query[0]!, query[1]!, 0x85, 0x80 | (exists ? 0 : NO_SUCH_NAME), 0, 1, 0, address ? 1 : 0];
    // It points to the question's name, and may be kept for a minute.
    const record = address
      ? [0xc0, HEADER, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4, ...addressBytes(address)]
      : [];
    return {
      reply: Buffer.from([...header, 0, 0, 0, 0, ...query.subarray(HEADER, at + 5), ...record]),
      address,
    };
  }
}
