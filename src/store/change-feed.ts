import { EventEmitter } from 'node:events';

/** How soon a reader learns of what another process has stored. */
export const POLL_MS = 100;

/**
 * Tells this process when to read the store again. Its own writes are announced at once. Those of other
 * processes have to be polled for, and one timer does that for every subscriber.
 */
export class ChangeFeed extends EventEmitter {
  readonly #polls = new Set<{ everyMs: number; waitedMs: number; look(): void }>();
  #timer: NodeJS.Timeout | undefined;
  #periodMs = Infinity;

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  /** Calls `look` at this interval, until the result is disposed of. */
  poll(everyMs: number, look: () => void): Disposable {
    const poll = { everyMs, waitedMs: 0, look };
    this.#polls.add(poll);
    this.#setTimer();
    return { [Symbol.dispose]: () => void (this.#polls.delete(poll) && this.#setTimer()) };
  }

  /** Resolves with true when this process announces `topic`, or with false at the next poll. */
  async next(topic: string): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const onAnnounced = () => resolve(true);
    using _ = this.poll(POLL_MS, () => resolve(false));
    this.once(topic, onAnnounced);
    return await promise.finally(() => this.off(topic, onAnnounced));
  }

  #setTimer() {
    const periodMs = this.#polls.values().reduce((least, { everyMs }) => Math.min(least, everyMs), Infinity);
    if (periodMs === this.#periodMs) return;
    clearInterval(this.#timer);
    this.#periodMs = periodMs;
    if (periodMs < Infinity) this.#timer = setInterval(() => this.#tick(periodMs), periodMs);
  }

  #tick(periodMs: number) {
    for (const poll of this.#polls) {
      if ((poll.waitedMs += periodMs) < poll.everyMs) continue;
      poll.waitedMs = 0;
      poll.look();
    }
  }
}
