import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { McpServer } from '../../../contract/config.ts';
import { spawnChild } from '../../../sandbox/spawn.ts';
import { errorMessage } from '../../../platform/errors.ts';
import { sentence } from '../../../platform/sentence.ts';
import { childPolicy } from '../tools/child-policy.ts';
import { mcpTool } from '../tools/mcp-tool.ts';
import type { Tool } from '../tools/tool.ts';
import { notify, type Turn } from '../turn.ts';
import { childTransport } from './child-transport.ts';
import { ReplyLimit } from './reply-limit.ts';

const START_LIMIT_MS = 30_000;

async function serverTools(
  turn: Turn,
  name: string,
  server: McpServer,
  cleanup: AsyncDisposableStack,
): Promise<Tool[]> {
  let stderr = '';
  const limit = new ReplyLimit();
  async function openTransport() {
    if ('url' in server)
      return new StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: server.headers },
        fetch: limit.fetch,
      });
    // Most servers exist to reach a service, so they keep the network and each call counts as a request.
    const argv = [server.command, ...(server.args ?? [])];
    const child = await spawnChild(argv, childPolicy(turn, true), {
      stdio: 'pipe',
      env: server.env,
      onLog: turn.host.onLog,
    });
    cleanup.defer(() => child.kill());
    child.stderr!.setEncoding('utf8').on('data', (text) => (stderr = (stderr + text).slice(-1000)));
    return childTransport(child, limit);
  }

  const client = new Client({ name: 'chimera', version: '1' });
  try {
    const transport = await openTransport();
    cleanup.defer(() => client.close());
    const { tools } = await limit.guard(turn.signal, async (signal) => {
      const options = { signal, timeout: START_LIMIT_MS };
      await client.connect(transport, options);
      return client.listTools(undefined, options);
    });
    return tools.map((tool) => mcpTool({ name, client, limit, local: 'command' in server }, tool));
  } catch (error) {
    if (!turn.signal.aborted)
      notify(
        turn,
        'mcp_failed',
        sentence`Going on without the MCP server ${name}: ${`${errorMessage(error)}\n${stderr}`.trim()}`,
      );
    return [];
  }
}

/** The tools of the configured servers, which live until `cleanup` is disposed. One that fails is left out. */
export async function startMcpServers(turn: Turn, cleanup: AsyncDisposableStack): Promise<Tool[]> {
  const servers = Object.entries(turn.input.settings.mcp_servers);
  return (
    await Promise.all(servers.map(([name, server]) => serverTools(turn, name, server, cleanup)))
  ).flat();
}
