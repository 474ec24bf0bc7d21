// The C library, for the system calls that Node lacks. koffi takes some 10 ms to load, so that waits for the first use.
import { createRequire } from 'node:module';
import { getSystemErrorMessage, getSystemErrorName } from 'node:util';
import type * as Koffi from 'koffi';

let loaded: typeof Koffi | undefined;
let library: ReturnType<typeof Koffi.load> | undefined;

// Its CommonJS build loads in half the time.
const load = () => (loaded ??= createRequire(import.meta.url)('koffi') as typeof Koffi);

export const isLibcLoaded = () => loaded !== undefined;
export const koffi = { address: (value: unknown) => load().address(value), errno: () => load().errno() };
export const libc = { func: (signature: string) => (library ??= load().load(null)).func(signature) };

/** Binds a function on first use. It is null outside Linux, and where koffi has no build. */
export function linuxFunction(signature: string) {
  let bound: ReturnType<typeof libc.func> | null | undefined;
  return () => {
    try {
      return bound === undefined
        ? (bound = process.platform === 'linux' ? libc.func(signature) : null)
        : bound;
    } catch {
      return (bound = null);
    }
  };
}

export const systemError = (call: string, errno: number) =>
  Object.assign(new Error(`${call}: ${getSystemErrorMessage(-errno)}`), { code: getSystemErrorName(-errno) });

export const lastError = (call: string) => systemError(call, koffi.errno());

export function checked(call: string, result: number): number {
  if (result < 0) throw lastError(call);
  return result;
}

/** Outside the JavaScript heap, so that its address holds. */
export const fixedBuffer = (bytes: number) => Buffer.from(new ArrayBuffer(Math.max(bytes, 128)));
