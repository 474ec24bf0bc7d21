import { stampReader } from './stamp-readers.ts';
import { StatCache } from './stat-cache.ts';
import { runPausable, type Pausable } from '../pausable.ts';

export interface CompareStatsJob {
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

export const compareStats = (job: CompareStatsJob, signal?: AbortSignal) =>
  runPausable(compareFolders(job), signal);

function* compareFolders({ bytes, root, readAtMs, board }: CompareStatsJob): Pausable {
  const take = () => Atomics.add(board, 0, 1);
  const folders = board.length - 1;
  // A helper may come after the comparison is over, when the memory holds another list. So it first takes a folder.
  let index = take();
  if (index >= folders) return;
  const statCache = new StatCache(bytes);
  using reader = stampReader(statCache.bytes, root);
  for (; index < folders; index = take()) {
    const unchanged = yield* statCache.isUnchanged(index, reader, readAtMs);
    Atomics.store(board, 1 + index, unchanged ? UNCHANGED : CHANGED);
    if (index % 8 === 0) yield;
  }
}
