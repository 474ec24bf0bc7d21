import { readFileSync, statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { addAbortSignal } from 'node:stream';
import type { Attachment } from '../contract/options.ts';
import { boundedLines } from '../platform/bounded-lines.ts';
import { usageError } from '../platform/errors.ts';
import { workspacePath } from '../platform/paths.ts';

const MAX_MESSAGE = 4_000_000;
const MAX_IMAGE_BYTES = 20_000_000;
const MAX_ATTACHMENTS = 50;

const tooLong = () =>
  usageError(
    'message_too_long',
    'The message is longer than 4,000,000 characters.',
    'Put the text in a file in the workspace, and name that file in the message.',
  );

/** One message for each line of a pipe. */
export async function* pipedMessages(signal: AbortSignal) {
  try {
    // A character takes up to three bytes.
    for await (const lines of boundedLines(addAbortSignal(signal, process.stdin), 3 * MAX_MESSAGE)) {
      for (const line of lines) {
        if (signal.aborted) return;
        if (typeof line !== 'string' || line.length > MAX_MESSAGE) throw tooLong();
        if (line.trim()) yield line.trim();
      }
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** The message of a command line, where `-` stands for stdin. */
export async function readMessage(argument: string): Promise<string> {
  let message = argument;
  if (argument === '-') {
    message = '';
    for await (const text of process.stdin.setEncoding('utf8')) {
      message += text;
      if (message.length > MAX_MESSAGE) throw tooLong();
    }
    message = message.replaceAll(/\r\n?/g, '\n').trim();
  }
  if (message.trim()) return message;
  throw usageError(
    'bad_usage',
    'The message is empty.',
    'Say what to do: chimera run "fix the failing test"',
  );
}

const IMAGE_TYPES: Record<string, Extract<Attachment, { type: 'image' }>['media_type']> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
};

export function readAttachments(paths: string[], workspace: string, cwd: string): Attachment[] {
  if (paths.length > MAX_ATTACHMENTS)
    throw usageError(
      'bad_attachment',
      `A message takes up to ${MAX_ATTACHMENTS} attachments.`,
      'Name the other files in the message.',
    );
  return paths.map((path) => readAttachment(path, workspace, cwd));
}

function readAttachment(path: string, workspace: string, cwd: string): Attachment {
  const file = resolve(cwd, path);
  const stat = statSync(file, { throwIfNoEntry: false });
  if (!stat?.isFile())
    throw usageError('bad_attachment', `${file} is not a file.`, 'Check the path after --attach.');
  const media_type = IMAGE_TYPES[extname(file).toLowerCase()];
  if (!media_type) return { type: 'file', path: workspacePath(workspace, file) };
  if (stat.size > MAX_IMAGE_BYTES)
    throw usageError('bad_attachment', `${file} is over 20 MB.`, 'Scale it down.');
  return { type: 'image', media_type, data: readFileSync(file, 'base64') };
}
