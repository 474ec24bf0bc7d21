import { isLong, jsonPieces } from '../platform/json-pieces.ts';
import { withSentences } from '../platform/sentence.ts';
import { PIECE_CHARACTERS } from '../platform/text-pieces.ts';

const HEARTBEAT_MS = 15_000;

export type Message = { id?: number; event: string } & ({ data: unknown } | { json: string });

type Source<T> = (signal: AbortSignal) => AsyncIterable<T>;

/** Asks its source for more only when the connection has taken the rest, so a slow reader costs no memory. */
function pulled(source: Source<Uint8Array>, heartbeat?: Uint8Array) {
  const gone = new AbortController();
  const chunks = source(gone.signal)[Symbol.asyncIterator]();
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const beat = () => controller.desiredSize === 0 && controller.enqueue(heartbeat!);
        const timer = heartbeat && setInterval(() => gone.signal.aborted || beat(), HEARTBEAT_MS);
        const { done, value } = await chunks.next().finally(() => clearInterval(timer));
        if (gone.signal.aborted) return;
        if (done) controller.close();
        else controller.enqueue(value);
      },
      async cancel() {
        gone.abort();
        await chunks.return?.();
      },
    },
    { highWaterMark: 0 },
  );
}

export const byteStream = (bytes: AsyncIterable<Uint8Array>, type: string) =>
  new Response(
    pulled(() => bytes),
    { headers: { 'content-type': type } },
  );

async function* jsonBytes(value: unknown) {
  for (const piece of jsonPieces(value)) yield Buffer.from(piece);
}

export function jsonResponse(answer: unknown, status?: number) {
  const value = withSentences(answer);
  return isLong(value)
    ? new Response(
        pulled(() => jsonBytes(value)),
        { status, headers: { 'content-type': 'application/json' } },
      )
    : Response.json(value, { status });
}

async function* framed(messages: Message[]) {
  let text = '';
  for (const message of messages) {
    text += `${message.id === undefined ? '' : `id: ${message.id}\n`}event: ${message.event}\ndata: `;
    if ('json' in message) text += message.json;
    else
      for (const piece of jsonPieces(withSentences(message.data))) {
        text += piece;
        if (text.length < PIECE_CHARACTERS) continue;
        yield Buffer.from(text);
        text = '';
      }
    text += '\n\n';
  }
  yield Buffer.from(text);
}

/** Server-sent events. `source` must end when its signal aborts, which it does when the reader leaves. */
export function eventStream(source: Source<Message[]>) {
  async function* frames(signal: AbortSignal) {
    for await (const messages of source(signal)) yield* framed(messages);
  }
  return new Response(pulled(frames, Buffer.from(':\n\n')), {
    headers: { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' },
  });
}
