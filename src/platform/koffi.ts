import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';

/** The way to the system calls that Node lacks. It takes some 10 ms to load, so ask for it only when it is needed. */
export function loadKoffi() {
  // Its CommonJS build loads in half the time.
  const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;
  return { libc: koffi.load(null), address: koffi.address, errno: koffi.errno };
}
