import { close, constants, openSync } from 'node:fs';
import { O_PATH } from '../../platform/stable-path.ts';
import { hasReliableStamps } from '../../snapshots/scan/timestamps.ts';

const MANY = 32;

/**
 * Freeing a replaced or removed file's blocks can take a millisecond or two, a hundred times the rename itself.
 * While the old file is held, that waits, and it then happens off this thread.
 */
export class ReplacedFiles {
  readonly #root: string;
  readonly #held: number[] = [];
  #canHold: boolean | undefined;
  #closing: Promise<unknown> = Promise.resolve();

  constructor(root: string) {
    this.#root = root;
  }

  hold(file: string | Buffer) {
    // A network mount keeps a held file under another name, in the user's folder.
    this.#canHold ??= process.platform === 'linux' && hasReliableStamps(this.#root);
    if (this.#canHold) this.#held.push(openSync(file, O_PATH | constants.O_NOFOLLOW));
  }

  /** Waits only for those that it let go the last time. */
  async releaseIfMany() {
    if (this.#held.length < MANY) return;
    await this.#closing;
    void this.release();
  }

  release() {
    const closed = this.#held.splice(0).map((fd) => new Promise((resolve) => close(fd, resolve)));
    return (this.#closing = Promise.all([this.#closing, ...closed]).then(() => {}));
  }
}
