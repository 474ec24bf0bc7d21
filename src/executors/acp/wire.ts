import type { Readable, Writable } from 'node:stream';
import type { AnyMessage, Stream } from '@agentclientprotocol/sdk';
import { boundedLines } from '../../platform/bounded-lines.ts';
import { exceededJsonLimit, MESSAGE_JSON_LIMITS } from '../../platform/json-limits.ts';

/** An agent built on the protocol's SDK takes no larger message either. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const ENVELOPE_BYTES = 1024;

/** Its message names the limit. */
export class MessageTooLarge extends Error {}

/** Whether an agent can take this in one message. JSON's escapes make a text longer. */
export const fitsMessage = (payload: unknown) =>
  Buffer.byteLength(JSON.stringify(payload)) <= MAX_MESSAGE_BYTES - ENVELOPE_BYTES;

interface Wire extends Stream {
  /** Messages have been read and not yet handled. The SDK takes only one in each turn of the event loop. */
  hasBacklog(): boolean;
}

interface WireOptions {
  /** Whether a message is worth validating and handling. */
  wanted(message: AnyMessage): boolean;
  onStrayLine(line: string): void;
}

/**
 * JSON-RPC lines over a child's pipes. The SDK's own stream reads without backpressure, so a fast
 * agent would fill memory, and it answers every banner with an error.
 */
export function messageStream(stdin: Writable, stdout: Readable, options: WireOptions): Wire {
  // A dead agent shows as the end of its output, after the messages that it did send.
  stdin.on('error', () => {});
  const messages = readMessages(stdout, options);
  let queue: ReadableStreamDefaultController<AnyMessage>;
  // A stream that has ended wants no more, just as one that is full.
  let hasEnded = false;
  return {
    hasBacklog: () => !hasEnded && (queue.desiredSize ?? 1) < 1,
    readable: new ReadableStream({
      start: (controller) => void (queue = controller),
      cancel: () => void (hasEnded = true),
      async pull(controller) {
        const { done, value } = await messages.next();
        hasEnded ||= done === true;
        if (done) controller.close();
        else for (const message of value) controller.enqueue(message);
      },
    }),
    writable: new WritableStream({ write: (message) => void stdin.write(`${JSON.stringify(message)}\n`) }),
  };
}

async function* readMessages(
  stdout: Readable,
  { wanted, onStrayLine }: WireOptions,
): AsyncGenerator<AnyMessage[]> {
  for await (const lines of boundedLines(stdout, MAX_MESSAGE_BYTES)) {
    const messages: AnyMessage[] = [];
    for (const line of lines) {
      if (typeof line !== 'string') throw new MessageTooLarge(`more than ${MAX_MESSAGE_BYTES / 2 ** 20} MiB`);
      const message = parseMessage(line);
      if (!message) onStrayLine(line);
      else if (wanted(message)) messages.push(message);
    }
    if (messages.length > 0) yield messages;
  }
}

function parseMessage(line: string): AnyMessage | null {
  if (!line.includes('"jsonrpc"')) return null;
  // A banner, a log entry or an escape sequence with no line end may stand before the message.
  for (const start of new Set([line.indexOf('{'), line.indexOf('{"jsonrpc"')])) {
    if (start === -1) continue;
    const text = line.slice(start);
    const excess = exceededJsonLimit(text, MESSAGE_JSON_LIMITS);
    if (excess) throw new MessageTooLarge(excess);
    try {
      const message = JSON.parse(text);
      if (message.jsonrpc === '2.0') return message;
    } catch {
      continue;
    }
  }
  return null;
}
