// Preloaded into the server: on SIGUSR2, prints the kilobytes that survive a full collection.
import { setImmediate } from 'node:timers/promises';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

delete process.env.NODE_OPTIONS;
// Dropping the code of start-up would hide as much growth.
setFlagsFromString('--no-flush-bytecode');

process.on('SIGUSR2', async () => {
  // What a finalizer lets go is collected in the round after it.
  for (let round = 0; round < 3; round++) await setImmediate(globalThis.gc());
  // Compiled code is left out, since the compiler goes on optimising for thousands of turns.
  const data = getHeapSpaceStatistics().filter(({ space_name }) => !/code|trusted/.test(space_name));
  const heap = data.reduce((sum, space) => sum + space.space_used_size, 0);
  console.error(JSON.stringify({ heapKb: heap >> 10, buffersKb: process.memoryUsage().arrayBuffers >> 10 }));
});
