import type { ErrorBody } from '../contract/error.ts';
import type { Sentence } from '../contract/sentence.ts';
import { ApiError, unreachable } from './error.ts';

export interface ClientOptions {
  /** As `chimera serve` prints it, such as `http://127.0.0.1:8765`. */
  url: string;
  token: string;
  fetch?: typeof fetch;
  /** For translation: told of each entry of `sentences` in an answer or an event, before that is given. */
  onSentence?(sentence: Sentence): void;
}

export interface Call {
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';

export type Transport = ReturnType<typeof createTransport>;

/** An agent's tool arguments can have a field named `sentences` too. */
const isSentence = (entry: Partial<Sentence> | null): entry is Sentence =>
  typeof entry?.code === 'string' &&
  Array.isArray(entry.params) &&
  entry.params.every((param) => typeof param === 'string');

/** A reviver in `JSON.parse` would take several times as long. */
function findSentences(value: unknown, onSentence: (sentence: Sentence) => void) {
  if (typeof value !== 'object' || value === null) return;
  for (const entry of Object.values(value)) findSentences(entry, onSentence);
  if ('sentences' in value && Array.isArray(value.sentences))
    value.sentences.filter(isSentence).forEach((made) => onSentence(made));
}

/** In a file's name, a byte that is not UTF-8 stands as the lone surrogate U+DC00 + byte. It is sent as that byte. */
const encodeBytes = (text: string) =>
  Array.from(text, (character) =>
    /[\udc80-\udcff]/u.test(character)
      ? `%${(character.charCodeAt(0) - 0xdc00).toString(16)}`
      : encodeURIComponent(character.toWellFormed()),
  ).join('');

export function createTransport({ url, token, fetch: send = fetch, onSentence }: ClientOptions) {
  function parse<T>(text: string): T {
    const value = JSON.parse(text);
    if (onSentence && text.includes('"sentences":[')) findSentences(value, onSentence);
    return value;
  }

  async function request(method: Method, path: string, { query = {}, body, headers, signal }: Call = {}) {
    const target = new URL(url.replace(/\/$/, '') + path);
    target.search = Object.entries(query)
      .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeBytes(String(value))}`))
      .join('&');
    const init = {
      method,
      signal,
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers },
    };
    const response = await send(target, init).catch((error: unknown) => {
      throw signal?.aborted ? error : unreachable(url, error);
    });
    if (response.ok) return response;
    const answer = await response
      .clone()
      .text()
      .then(parse<Partial<ErrorBody>>)
      .catch((error: unknown) => {
        throw unreachable(url, error);
      });
    if (answer.error) throw new ApiError(response.status, answer.error);
    // An undo that met a conflict answers 409 with its result.
    if (response.status === 409) return response;
    throw unreachable(url, answer);
  }

  return {
    url,
    request,
    parse,
    json: async <T>(method: Method, path: string, call?: Call) =>
      parse<T>(await (await request(method, path, call)).text()),
    send: async (method: Method, path: string, call?: Call) => void (await request(method, path, call)),
  };
}
