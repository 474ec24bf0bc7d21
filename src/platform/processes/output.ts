import type { Readable } from 'node:stream';

const LOOK_MS = 250;

/**
 * For the output of a tree that has ended. A process that escaped it may hold the pipe open for good,
 * so the stream is ended once its reader has kept up for a while: all that the tree wrote is read by then.
 */
export function endOnceDrained(output: Readable | null) {
  if (!output || output.destroyed) return;
  let wasDrained = false;
  const timer = setInterval(() => {
    const isDrained = output.readableLength === 0;
    if (isDrained && wasDrained) {
      output.once('end', () => output.destroy()).push(null);
      output.read(0);
    }
    wasDrained = isDrained;
  }, LOOK_MS).unref();
  output.once('close', () => clearInterval(timer));
}
