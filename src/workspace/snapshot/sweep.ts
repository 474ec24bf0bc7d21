import { Checklist } from './checklist.ts';
import { runSteps, type Steps } from './steps.ts';

export interface SweepJob {
  bytes: Uint8Array<SharedArrayBuffer>;
  /** '' if it is the current folder. */
  root: string;
  readAtMs: number;
  /** Shared between threads: the next folder to take, then a state for each folder. */
  board: Int32Array;
}

export const PENDING = 0;
export const UNCHANGED = 1;
const CHANGED = 2;

export const sweepFolders = (job: SweepJob, signal?: AbortSignal) => runSteps(sweepSteps(job), signal);

function* sweepSteps({ bytes, root, readAtMs, board }: SweepJob): Steps {
  let checklist;
  // A helper may come after the sweep is over, when the memory holds another list. So it first takes a folder.
  for (let index; (index = Atomics.add(board, 0, 1)) < board.length - 1;) {
    checklist ??= new Checklist(bytes);
    const unchanged = yield* checklist.isUnchanged(index, root, readAtMs);
    Atomics.store(board, 1 + index, unchanged ? UNCHANGED : CHANGED);
    if (index % 8 === 0) yield;
  }
}
