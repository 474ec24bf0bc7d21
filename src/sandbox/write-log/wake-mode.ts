// A program that writes on one thread runs twice as fast when it takes turns with the listener on one CPU. One that
// writes on several, as npm does, is slowed by that, since they all end up there.
import { Poller, setSyncWakeUp } from './kernel.ts';

const CALLS_PER_SAMPLE = 8;
const SAMPLES = 32;
/** Of those samples. */
const FEWEST_QUEUED = 2;

export class WakeMode {
  readonly #listener: number;
  readonly #poller = new Poller(1);
  #calls = 0;
  #queued = 0;

  constructor(listener: number) {
    this.#listener = listener;
    setSyncWakeUp(listener, true);
  }

  /** For a call that is not answered yet, so that one which waits behind it is another thread's. */
  noteCall() {
    if (++this.#calls % CALLS_PER_SAMPLE !== 0) return;
    if (this.#poller.wait([this.#listener], 0)[0]) this.#queued++;
    if (this.#calls < CALLS_PER_SAMPLE * SAMPLES) return;
    setSyncWakeUp(this.#listener, this.#queued < FEWEST_QUEUED);
    this.#calls = this.#queued = 0;
  }
}
