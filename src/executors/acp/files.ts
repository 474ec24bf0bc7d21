import { isUtf8 } from 'node:buffer';
import { isAbsolute, sep } from 'node:path';
import type { ReadTextFileRequest, WriteTextFileRequest } from '@agentclientprotocol/sdk';
import type { TurnHost } from '../executor.ts';
import { fitsMessage, MAX_MESSAGE_BYTES } from './wire.ts';

// Paths are not passed through `resolve`: a `..` after a link must be judged as the system would follow it.
const absolute = (cwd: string, path: string) => (isAbsolute(path) ? path : cwd + sep + path);

export async function readTextFile(host: TurnHost, cwd: string, { path, line, limit }: ReadTextFileRequest) {
  // A missing file reads as empty, since Gemini CLI cannot create a file whose read fails.
  const file = (await host.readFile(absolute(cwd, path))) ?? Buffer.alloc(0);
  const start = skipLines(file, 0, (line ?? 1) - 1);
  const part = file.subarray(start, limit == null ? undefined : skipLines(file, start, limit));
  const content = part.length > MAX_MESSAGE_BYTES ? null : part.toString();
  if (content === null || !fitsMessage(content))
    throw new Error(`${path} is too large for one message. Read it in parts, by line and limit.`);
  // Written back, a lossy decoding would damage lines that the agent never meant to touch.
  if (!isUtf8(part)) throw new Error(`${path} is not UTF-8 text. Use a shell command on it.`);
  return { content };
}

function skipLines(file: Buffer, offset: number, count: number): number {
  for (let skipped = 0; skipped < count && offset < file.length; skipped++)
    offset = file.indexOf(0x0a, offset) + 1 || file.length;
  return offset;
}

export const writeTextFile = (host: TurnHost, cwd: string, { path, content }: WriteTextFileRequest) =>
  host.writeFile(absolute(cwd, path), Buffer.from(content));
