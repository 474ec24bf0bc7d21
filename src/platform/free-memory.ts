import { linuxFunction } from './libc.ts';

/** A short command has exited by then, and a busy server is spared a call after every turn. */
const DELAY_MS = 2000;
const trim = linuxFunction('int malloc_trim(size_t)');
let timer: NodeJS.Timeout | undefined;

/** glibc keeps freed memory that lies between blocks in use. Over a thousand turns, that comes to 100 MB. */
export function returnFreeMemorySoon() {
  timer ??= setTimeout(() => {
    timer = undefined;
    trim()?.(0);
  }, DELAY_MS).unref();
}
