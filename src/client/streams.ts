import { createParser } from 'eventsource-parser';
import type { TurnEvent } from '../contract/event.ts';
import type { Race } from '../contract/race.ts';
import type { Activity } from '../contract/server.ts';
import { ApiError, unreachable } from './error.ts';
import type { Transport } from './transport.ts';

export interface StreamOptions {
  /** Ends the stream, without an error. */
  signal?: AbortSignal;
  /** Told when the stream connects and when it drops. */
  onConnection?(connected: boolean): void;
  /** How long to go on reconnecting before an `unreachable` error. Default: 60,000; may be `Infinity`. */
  reconnectMs?: number;
}

export interface EventOptions extends StreamOptions {
  /** Start after the event with this id. */
  after?: number;
}

interface Message {
  id: number;
  event: string | undefined;
  data: unknown;
}

/** The whole messages of each chunk. One that a dropped connection cut short is never given. */
async function* readMessages(response: Response, parse: Transport['parse']): AsyncGenerator<Message[]> {
  const messages: Message[] = [];
  const parser = createParser({
    onEvent: ({ id, event, data }) => messages.push({ id: Number(id), event, data: parse(data) }),
  });
  const reader = response.body!.getReader();
  const decoder = new TextDecoder();
  // A read that fails is a dropped connection, the same as one that ends.
  const read = () =>
    reader.read().then(
      ({ value }) => value,
      () => undefined,
    );
  try {
    for (let bytes = await read(); bytes; bytes = await read()) {
      parser.feed(decoder.decode(bytes, { stream: true }));
      if (messages.length > 0) yield messages.splice(0);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

const pause = (ms: number, signal?: AbortSignal) =>
  new Promise<void>((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    signal?.addEventListener('abort', finish);
  });

async function* follow(
  { url, parse }: Transport,
  connect: () => Promise<Response>,
  { signal, onConnection, reconnectMs = 60_000 }: StreamOptions,
): AsyncGenerator<Message[]> {
  let failures = 0;
  let droppedAt = Date.now();
  while (!signal?.aborted) {
    try {
      const response = await connect();
      if (response.status === 204) return;
      onConnection?.(true);
      yield* readMessages(response, parse);
      failures = 0;
      droppedAt = Date.now();
    } catch (error) {
      if (signal?.aborted) return;
      if (!(error instanceof ApiError && error.code === 'unreachable')) throw error;
      if (Date.now() - droppedAt >= reconnectMs) throw unreachable(url, error.cause);
    }
    if (signal?.aborted) return;
    if (failures === 0) onConnection?.(false);
    await pause(Math.min(100 * 2 ** failures++, 2000), signal);
  }
}

export async function* followTurn(
  transport: Transport,
  path: string,
  { after = 0, ...options }: EventOptions,
): AsyncGenerator<TurnEvent[]> {
  const connect = () =>
    transport.request('GET', path, { headers: { 'last-event-id': String(after) }, signal: options.signal });
  for await (const messages of follow(transport, connect, options)) {
    const events = messages as TurnEvent[];
    after = events.at(-1)!.id;
    yield events;
    if (events.some(({ event }) => event === 'done')) return;
  }
}

export async function* followActivity(
  transport: Transport,
  options: StreamOptions,
): AsyncGenerator<Activity> {
  const connect = () => transport.request('GET', '/api/code/activity', { signal: options.signal });
  for await (const messages of follow(transport, connect, options))
    for (const { event, data } of messages) yield { event, data } as Activity;
}

export async function* followRace(
  transport: Transport,
  path: string,
  options: StreamOptions,
): AsyncGenerator<Race> {
  const connect = () => transport.request('GET', path, { signal: options.signal });
  for await (const messages of follow(transport, connect, options)) {
    const race = messages.at(-1)!.data as Race;
    yield race;
    if (race.status !== 'running') return;
  }
}
