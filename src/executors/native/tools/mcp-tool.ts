import { hash } from 'node:crypto';
import type { CallToolResult, Client, Tool as ServerTool } from '@modelcontextprotocol/client';
import { errorMessage } from '../../../platform/errors.ts';
import { clipMiddle } from '../../../platform/text/clip.ts';
import type { ReplyLimit } from '../mcp/reply-limit.ts';
import { admit } from '../untrusted.ts';
import { needsPerson } from './child-policy.ts';
import { plainObjectSchema } from './mcp-schema.ts';
import type { Tool } from './tool.ts';

const CALL_LIMIT_MS = 300_000;

/** Providers take 64 letters, digits, `_` and `-`. The hash keeps two altered names apart. */
function toolName(server: string, tool: string) {
  const name = `mcp__${server}__${tool}`;
  if (/^[\w-]{1,64}$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, '_').slice(0, 57)}_${hash('sha1', name).slice(0, 6)}`;
}

function resultText({ content, structuredContent }: CallToolResult): string {
  const texts = content.map((block) => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource' && 'text' in block.resource) return block.resource.text;
    return block.type === 'resource_link' ? block.uri : `[${block.type} content, not shown]`;
  });
  return texts.join('\n') || JSON.stringify(structuredContent ?? null);
}

export const mcpTool = (
  server: { name: string; client: Client; limit: ReplyLimit; local: boolean },
  tool: ServerTool,
): Tool => ({
  name: toolName(server.name, tool.name),
  description: clipMiddle(tool.description ?? tool.name, 2000),
  inputSchema: plainObjectSchema(tool.inputSchema),
  kind: 'other',
  needs: tool.annotations?.readOnlyHint ? 'read_only' : 'workspace_shell',
  prepare: async (input, turn) => ({
    title: `Call ${tool.name} on ${server.name}`,
    kind: 'execute',
    detail: JSON.stringify(input, null, 2),
    needsPerson: server.local ? needsPerson(turn) : undefined,
    async run() {
      // A server's error is as much its own words as a result is.
      const { ok, text } = await server.limit
        .guard(turn.signal, (signal) =>
          server.client.callTool({ name: tool.name, arguments: input }, { signal, timeout: CALL_LIMIT_MS }),
        )
        .then((result) => ({ ok: !result.isError, text: resultText(result) }))
        .catch((error) => ({ ok: false, text: errorMessage(error) }));
      const source = { kind: 'mcp', source: `${server.name}/${tool.name}` } as const;
      return { ok, text: admit(turn.host, source, clipMiddle(turn.host.mask(text), turn.pageLength)) };
    },
  }),
});
