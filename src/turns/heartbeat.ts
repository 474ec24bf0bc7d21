import type { TurnSignal } from '../store/turns.ts';
import type { TurnRecord } from './record.ts';

export const BEAT_MS = 50;
/** Saving a vast receipt at every beat would leave no time for the turn, so saves get about a tenth of it. */
const REST_PER_SAVE = 10;

/**
 * While a turn runs: notes that its host is alive, saves what it has so far, and takes requests
 * from any process. After a crash, the last beat separates the turn's changes from later ones.
 */
export class Heartbeat {
  /** A beat during a backlog does not show that the input before it has been handled. */
  hasBacklog = () => false;
  readonly #polling: Disposable;
  readonly #stopListening: () => void;
  #beats = [Date.now(), Date.now()];
  #nextSaveMs = 0;

  constructor(record: TurnRecord, onSignal: (signal: TurnSignal) => void) {
    const { store, row } = record;
    store.feed.on(`signal:${row.seq}`, onSignal);
    this.#stopListening = () => store.feed.off(`signal:${row.seq}`, onSignal);
    this.#polling = store.feed.poll(BEAT_MS, () => {
      if (!this.hasBacklog()) this.#beats = [this.#beats[1]!, Date.now()];
      // A full disk must not end the process in mid-turn; the last save reports it.
      try {
        store.turns.takeSignals(row.seq).forEach(onSignal);
        if (record.unsaved && performance.now() >= this.#nextSaveMs) this.#save(record);
        store.turns.beat(row.seq);
      } catch {}
    });
  }

  #save(record: TurnRecord) {
    const before = process.threadCpuUsage();
    record.save();
    this.#nextSaveMs = performance.now() + (process.threadCpuUsage(before).user / 1000) * REST_PER_SAVE;
  }

  /** How far behind its input this process may be. Timers run before input, so it takes two beats to tell. */
  lagMs() {
    return Math.max(0, Date.now() - this.#beats[0]! - 2 * BEAT_MS);
  }

  stop() {
    this.#polling[Symbol.dispose]();
    this.#stopListening();
  }
}
