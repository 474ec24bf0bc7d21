import { fileURLToPath } from 'node:url';
import type * as acp from '@agentclientprotocol/sdk';
import type { McpServer } from '../contract/config.ts';
import { TurnRequest } from '../contract/options.ts';
import { quoteArgument } from '../platform/argv.ts';
import { usageError } from '../platform/errors.ts';
import { workspacePath } from '../platform/paths.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { codeBlock } from '../turns/report/markdown.ts';
import { parseSlashCommand } from '../turns/slash-commands.ts';

const Prompt = TurnRequest.pick({ message: true, attachments: true });

function place(uri: string, folder: string) {
  const url = URL.parse(uri);
  const path = url?.protocol === 'file:' && !url.host ? workspacePath(folder, fileURLToPath(url)) : uri;
  return { path, label: path === uri ? uri : path + url!.hash };
}

/**
 * One of Chimera's own commands, or null. Editors attach the open file unasked, so a mention counts
 * only as the value of `--path`. `unused` is the number of other attachments.
 */
export function readCommand(blocks: acp.ContentBlock[], workspace: string) {
  let line = '';
  let unused = 0;
  for (const block of blocks) {
    const uri = block.type === 'resource' ? block.resource.uri : block.type === 'resource_link' && block.uri;
    if (block.type === 'text') line += block.text;
    else if (uri && /\s--path(=|\s+)$/.test(line.slice(-100)))
      line += `${quoteArgument(place(uri, workspace).path)} `;
    else {
      line += ' ';
      unused++;
    }
  }
  const command = parseSlashCommand(line);
  return command && { ...command, unused };
}

/** An editor's prompt as a turn's message and attachments. Paths are given from `cwd`, where the agent starts. */
export function readPrompt(blocks: acp.ContentBlock[], cwd: string) {
  const attachments: object[] = [];
  const quoted: string[] = [];
  let message = '';

  for (const block of blocks) {
    if (block.type === 'text') message += block.text;
    else if (block.type === 'image')
      attachments.push({ type: 'image', media_type: block.mimeType, data: block.data });
    else if (block.type === 'audio') throw usageError('bad_prompt', 'Audio cannot be sent.', 'Send text.');
    else {
      const resource = block.type === 'resource' ? block.resource : block;
      const { path, label } = place(resource.uri, cwd);
      message += `${/\S$/.test(message) ? ' ' : ''}@${label} `;
      if (
        'blob' in resource &&
        resource.mimeType?.startsWith('image/') &&
        resource.mimeType !== 'image/svg+xml'
      )
        attachments.push({ type: 'image', media_type: resource.mimeType, data: resource.blob });
      // The editor's text may be a selection or an unsaved buffer. A message is stored, so a secret file is only named.
      if ('text' in resource && !isSecretFile(path)) quoted.push(`${label}:\n${codeBlock(resource.text)}`);
    }
  }

  message = [message.trimEnd(), ...quoted].join('\n\n') || (attachments.length > 0 ? '(See the image.)' : '');
  const { data, error } = Prompt.safeParse({ message, attachments });
  if (data) return data;
  const { code, path, message: problem } = error.issues[0]!;
  throw usageError(
    'bad_prompt',
    `The prompt's ${path.join('.')} cannot be used: ${problem}.`,
    code === 'too_big'
      ? 'Attach less, and name large files by their path.'
      : 'Send some text, and images as PNG, JPEG, GIF or WebP.',
  );
}

const record = (pairs: { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

export const readMcpServers = (servers: acp.McpServer[]): Record<string, McpServer> =>
  Object.fromEntries(
    servers.map((server) => [
      server.name,
      'command' in server
        ? { command: server.command, args: server.args, env: record(server.env) }
        : { url: server.url, headers: record(server.headers) },
    ]),
  );
