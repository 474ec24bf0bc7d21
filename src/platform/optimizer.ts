import { availableParallelism } from 'node:os';

/**
 * Holds back V8's top compiler until disposed, where work on `threads` leaves no core for it. For seconds
 * of work that are mostly system calls, hashing and zstd, it takes more time than its code gives back.
 */
export function pauseOptimizer(threads: number): Disposable | null {
  if (threads < availableParallelism()) return null;
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-turbofan');
  return { [Symbol.dispose]: () => setFlagsFromString('--turbofan') };
}
