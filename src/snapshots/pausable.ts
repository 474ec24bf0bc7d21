import { setImmediate } from 'node:timers/promises';

/** Synchronous work that yields wherever it may be paused. */
export type Pausable<Result = void> = Generator<void, Result, void>;

const SLICE_MS = 10;

/** Await its result in a long loop: it lets the event loop turn once a slice of time is used up. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let dueAt = performance.now() + SLICE_MS;
  const pause = async () => {
    await setImmediate();
    signal?.throwIfAborted();
    dueAt = performance.now() + SLICE_MS;
  };
  return () => (performance.now() < dueAt ? undefined : pause());
}

export async function runPausable<Result>(steps: Pausable<Result>, signal?: AbortSignal): Promise<Result> {
  const pace = pacer(signal);
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    const pause = pace();
    // Thrown into the steps, so that they close what they have open.
    if (pause) await pause.catch((error) => steps.throw(error));
  }
}
