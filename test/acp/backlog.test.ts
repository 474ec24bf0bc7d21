import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { messageStream } from '../../src/executors/acp/wire.ts';

test.each(['ends', 'is cancelled'])('an output that %s has no backlog for writes to wait on', async (how) => {
  const output = new PassThrough();
  const wire = messageStream(new PassThrough(), output, { wanted: () => true, onStrayLine() {} });
  const reader = wire.readable.getReader();
  output.end('{"jsonrpc":"2.0"}\n'.repeat(2));
  await reader.read();
  expect(wire.hasBacklog()).toBe(true);
  if (how === 'ends') while (!(await reader.read()).done);
  else await reader.cancel();
  expect(wire.hasBacklog()).toBe(false);
});
