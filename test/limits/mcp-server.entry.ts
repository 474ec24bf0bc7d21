// An MCP server whose one tool replies with the JSON that it is told to. It speaks by hand, to pass any limit.
import { createInterface } from 'node:readline';

/** null for a notification. */
export function replyTo({ id, method, params }) {
  if (id === undefined) return null;
  const results = {
    initialize: () =>
      JSON.stringify({
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'a', version: '1' },
      }),
    'tools/list': () => JSON.stringify({ tools: [{ name: 'reply', inputSchema: { type: 'object' } }] }),
    'tools/call'() {
      const value = params.arguments.parts.map(([text, times]) => text.repeat(times)).join('');
      return `{"content":[{"type":"text","text":"taken"}],"_meta":{"value":${value}}}`;
    },
  };
  const outcome = results[method]
    ? `"result":${results[method]()}`
    : '"error":{"code":-32601,"message":"Unknown"}';
  return `{${outcome},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`;
}

if (import.meta.main) {
  for await (const line of createInterface(process.stdin)) {
    const reply = replyTo(JSON.parse(line));
    if (reply) process.stdout.write(`${reply}\n`);
  }
}
