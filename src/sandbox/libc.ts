// The C library, for the system calls that Node lacks. It takes some 15 ms to load, so import it only on demand.
import { createRequire } from 'node:module';
import { getSystemErrorMessage, getSystemErrorName } from 'node:util';
import type * as Koffi from 'koffi';

// Its CommonJS build loads in half the time.
export const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;
export const libc = koffi.load(null);

export const systemError = (call: string, errno: number) =>
  Object.assign(new Error(`${call}: ${getSystemErrorMessage(-errno)}`), { code: getSystemErrorName(-errno) });

export const lastError = (call: string) => systemError(call, koffi.errno());

export function checked(call: string, result: number): number {
  if (result < 0) throw lastError(call);
  return result;
}

/** Outside the JavaScript heap, so that its address holds. */
export const fixedBuffer = (bytes: number) => Buffer.from(new ArrayBuffer(Math.max(bytes, 128)));
