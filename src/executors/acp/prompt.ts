import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as acp from '@agentclientprotocol/sdk';
import type { McpServer } from '../../contract/config.ts';
import type { PromptPart, TurnInput } from '../executor.ts';
import { sentence } from '../../platform/sentence.ts';
import { locateProgram } from './locate.ts';
import { seenPath } from '../../sandbox/policy.ts';

type Notify = (code: string, message: string) => void;

/** The message, after the context that the agent lacks and before what the user attached. */
export function promptBlocks(
  { message, attachments, workspace, policy }: TurnInput,
  context: string | null,
  accepts: acp.PromptCapabilities,
  notify: Notify,
): acp.ContentBlock[] {
  function attach(part: PromptPart): acp.ContentBlock[] {
    if (part.type === 'file') {
      const uri = pathToFileURL(resolve(seenPath(policy, workspace), part.path)).href;
      return accepts.embeddedContext
        ? [{ type: 'resource', resource: { uri, text: part.text } }]
        : [{ type: 'text', text: `\n\nThe contents of ${part.path}:\n${part.text}` }];
    }
    if (accepts.image) return [{ type: 'image', mimeType: part.mediaType, data: part.base64 }];
    notify('image_not_sent', 'This agent does not accept images, so one was left out of the message.');
    return [];
  }
  return [
    ...(context ? [{ type: 'text', text: `${context}\n\n` } as const] : []),
    { type: 'text', text: message },
    ...attachments.flatMap(attach),
  ];
}

const namedValues = (record: Record<string, string> = {}) =>
  Object.entries(record).map(([name, value]) => ({ name, value }));

/** The agent starts these itself, so they run in its sandbox and with its environment. */
export const mcpServerList = (
  servers: Record<string, McpServer>,
  accepts: acp.McpCapabilities,
  notify: Notify,
) =>
  Object.entries(servers).flatMap(([name, server]): acp.McpServer[] => {
    if ('command' in server) {
      const command = locateProgram(server.command)?.path ?? server.command;
      return [{ name, command, args: server.args ?? [], env: namedValues(server.env) }];
    }
    if (accepts.http) return [{ type: 'http', name, url: server.url, headers: namedValues(server.headers) }];
    notify(
      'mcp_server_skipped',
      sentence`This agent cannot reach MCP servers by URL, so it runs without "${name}".`,
    );
    return [];
  });
