import { deserializeMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import type { Child } from '../../../sandbox/spawn.ts';
import { boundedLines } from '../../../platform/bounded-lines.ts';
import { MAX_REPLY_BYTES, type ReplyLimit } from './reply-limit.ts';

/** MCP over the pipes of a child that Chimera started. The SDK's own transport would spawn outside the sandbox. */
export function childTransport(child: Child, limit: ReplyLimit): Transport {
  const report = (error: unknown) => transport.onerror?.(error as Error);
  const transport: Transport = {
    async start() {
      child.stdin!.on('error', report);
      void receive()
        .catch(report)
        .then(() => transport.onclose?.());
    },
    send: async (message) => void child.stdin!.write(serializeMessage(message)),
    close: () => child.kill(),
  };

  async function receive() {
    for await (const lines of boundedLines(child.stdout!, MAX_REPLY_BYTES)) {
      for (const line of lines) {
        const text = typeof line === 'string' ? line : null;
        try {
          if (limit.admits(text)) transport.onmessage?.(deserializeMessage(text));
        } catch (error) {
          report(error);
        }
      }
    }
  }
  return transport;
}
