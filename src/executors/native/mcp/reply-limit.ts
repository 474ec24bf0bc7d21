import { boundedLines } from '../../../platform/bounded-lines.ts';
import { exceededJsonLimit, MESSAGE_JSON_LIMITS } from '../../../platform/json-limits.ts';
import { httpFetch } from '../http-fetch.ts';

export const MAX_REPLY_BYTES = 10 * 2 ** 20;
const TOO_LONG = `more than ${MAX_REPLY_BYTES / 2 ** 20} MiB`;

/** Bounds the messages of one server. Which call a refused one answers is unknown, so all that wait fail with the cause. */
export class ReplyLimit {
  #waiting = new AbortController();

  /** Runs a request to the server, with a signal that also aborts when a message is refused. */
  async guard<T>(signal: AbortSignal, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const refused = this.#waiting.signal;
    return request(AbortSignal.any([signal, refused])).catch((error: unknown) => {
      throw refused.aborted ? refused.reason : error;
    });
  }

  /** `text` is null for a message past MAX_REPLY_BYTES. */
  admits(text: string | null): text is string {
    const excess = text === null ? TOO_LONG : exceededJsonLimit(text, MESSAGE_JSON_LIMITS);
    if (!excess) return true;
    this.#waiting.abort(new Error(`The server sent a message with ${excess}. Ask it for less at a time.`));
    this.#waiting = new AbortController();
    return false;
  }

  /** A reply over HTTP is one JSON document, or a stream of events that each end with an empty line. */
  fetch: typeof httpFetch = async (address, init) => {
    const response = await httpFetch(address, init);
    if (!response.body) return response;
    const streamed = response.headers.get('content-type')?.startsWith('text/event-stream');
    return new Response(ReadableStream.from(this.#checked(response.body, streamed)), response);
  };

  async *#checked(body: AsyncIterable<Uint8Array>, streamed = false) {
    let message = '';
    let size = 0;
    for await (const lines of boundedLines(body, MAX_REPLY_BYTES)) {
      for (const line of lines) {
        if (typeof line !== 'string' || (size += Buffer.byteLength(line) + 1) > MAX_REPLY_BYTES)
          return void this.admits(null);
        message += `${line}\n`;
        if (!streamed || line.trim()) continue;
        if (!this.admits(message)) return;
        yield Buffer.from(message);
        [message, size] = ['', 0];
      }
    }
    if (this.admits(message)) yield Buffer.from(message);
  }
}
