import type { McpServer } from '../../contract/config.ts';
import { NEVER_FORWARDED } from '../environment.ts';
import { usageError } from '../errors.ts';
import { sentence } from '../sentence.ts';

/** Puts the value for each `${NAME}` and `${NAME:-default}` in a server's `env` and `headers`. */
export function withVariables(servers: Record<string, McpServer>): Record<string, McpServer> {
  const expanded = (server: string, values: Record<string, string> = {}) => {
    const valueOf = (_: string, name: string, otherwise?: string) => {
      const value = (name !== NEVER_FORWARDED && process.env[name]) || otherwise;
      if (value !== undefined) return value;
      throw usageError(
        'bad_config',
        sentence`The MCP server ${server} needs the variable ${name}, which is not set.`,
        'Set it, or take it out of mcp_servers.',
      );
    };
    return Object.fromEntries(
      Object.entries(values).map(([key, text]) => [key, text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, valueOf)]),
    );
  };
  return Object.fromEntries(
    Object.entries(servers).map(([name, server]) => [
      name,
      'url' in server
        ? { ...server, headers: expanded(name, server.headers) }
        : { ...server, env: expanded(name, server.env) },
    ]),
  );
}
