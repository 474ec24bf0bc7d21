import type { ServerResponse } from 'node:http';
import { sentence } from '../platform/sentence.ts';
import { Refusal } from './refusal.ts';

/** Something that open requests use up. Without a bound, a script that never waits would exhaust the server. */
class Pool {
  readonly #size: number;
  readonly #refusal: ConstructorParameters<typeof Refusal>[1];
  #used = 0;

  constructor(size: number, refusal: ConstructorParameters<typeof Refusal>[1]) {
    this.#size = size;
    this.#refusal = refusal;
  }

  /** Gives the function that puts it back. */
  take(amount = 1): () => void {
    if (this.#used + amount > this.#size) throw new Refusal(429, this.#refusal);
    this.#used += amount;
    return () => void (this.#used -= amount);
  }

  takeUntilClosed(response: ServerResponse) {
    if (!response.closed) response.once('close', this.take());
  }
}

const MAX_STREAMS = 256;
const MAX_WORKING = 64;
const MAX_BODY_MIB = 256;
const WAIT = 'Wait for an answer before you send more.';

export const serverCapacity = () => ({
  streams: new Pool(MAX_STREAMS, {
    code: 'too_many_streams',
    message: sentence`The server has ${MAX_STREAMS} event streams open.`,
    fix: 'Close the streams that you have finished with.',
  }),
  working: new Pool(MAX_WORKING, {
    code: 'too_many_requests',
    message: sentence`The server is working on ${MAX_WORKING} requests, or waiting for their workspaces.`,
    fix: WAIT,
  }),
  bodyBytes: new Pool(MAX_BODY_MIB * 2 ** 20, {
    code: 'too_many_requests',
    message: sentence`The requests that are waiting would come to more than ${MAX_BODY_MIB} MiB.`,
    fix: WAIT,
  }),
});
