import type { AnyMessage } from '@agentclientprotocol/sdk';
import { MAX_MESSAGE_BYTES } from '../executors/acp/wire.ts';
import { boundedLines } from '../platform/bounded-lines.ts';
import { type ChimeraError, usageError } from '../platform/errors.ts';
import { exceededJsonLimit, MESSAGE_JSON_LIMITS } from '../platform/json-limits.ts';

/** The fields of a request that come before its `params`. */
const ENVELOPE = /^\s*\{(?:\s*"(?:jsonrpc|id|method)"\s*:\s*(?:"[^"\\]*"|\d+)\s*,){1,3}/;

type RequestId = Extract<AnyMessage, { id: unknown }>['id'];

/**
 * The editor's lines that are within the limits. A request past one is refused, and the others go on.
 * Where its start does not say which request it is, the editor would wait for ever, so the input ends.
 */
export async function* checkedInput(
  input: AsyncIterable<Buffer>,
  refuse: (id: RequestId, error: ChimeraError) => void,
): AsyncGenerator<Uint8Array> {
  for await (const lines of boundedLines(input, MAX_MESSAGE_BYTES)) {
    for (const line of lines) {
      const whole = typeof line === 'string';
      const excess = whole
        ? exceededJsonLimit(line, MESSAGE_JSON_LIMITS)
        : `more than ${MAX_MESSAGE_BYTES / 2 ** 20} MiB`;
      if (!excess) {
        yield Buffer.from(`${line}\n`);
        continue;
      }
      const error = usageError(
        'message_too_large',
        `The editor sent a message with ${excess}.`,
        'Attach less, and name large files by their path.',
      );
      const id = requestId(whole ? line : line.start);
      if (id === undefined) throw error;
      refuse(id, error);
    }
  }
}

function requestId(start: string): RequestId | undefined {
  const fields = ENVELOPE.exec(start)?.[0];
  const { id, method } = fields ? JSON.parse(`${fields.slice(0, -1)}}`) : {};
  return method && id;
}
