import type { IncomingMessage } from 'node:http';
import { errorMessage, usageError } from '../platform/errors.ts';
import { exceededJsonLimit } from '../platform/json-limits.ts';
import { sentence } from '../platform/sentence.ts';
import { Refusal } from './refusal.ts';

const JSON_LIMITS = { depth: 32, values: 200_000 };

const tooLarge = (excess: string) =>
  new Refusal(413, {
    code: 'body_too_large',
    message: sentence`The body has ${excess}.`,
    fix: 'Send less: fewer or smaller images, and large files by their path.',
  });

/** Reads JSON whatever the Content-Type says: `curl -d` gives a wrong one, and the token already keeps forms out. */
export async function readJson(
  request: IncomingMessage,
  maxBytes: number,
  onBytes: (count: number) => void,
): Promise<unknown> {
  const tooLong = () => tooLarge(`more than ${maxBytes} bytes`);
  const declared = Number(request.headers['content-length'] ?? 0);
  if (declared > maxBytes) throw tooLong();
  onBytes(declared);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBytes) throw tooLong();
      if (!declared) onBytes(chunk.length);
      chunks.push(chunk);
    }
    const text = Buffer.concat(chunks).toString().trim() || '{}';
    const excess = exceededJsonLimit(text, JSON_LIMITS);
    if (excess) throw tooLarge(excess);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw usageError(
      'bad_json',
      sentence`The body is not JSON: ${errorMessage(error)}`,
      'Send one JSON object.',
    );
  }
}
