import { once } from 'node:events';
import type { Agent, IncomingMessage } from 'node:http';
import { httpRequest, newAgent, proxyFor } from '../../platform/proxy.ts';

const SILENCE_LIMIT_MS = 15 * 60_000;
const MAX_REDIRECTS = 5;
const FORMATS: Record<string, string> = { gzip: 'gzip', deflate: 'deflate', br: 'brotli' };

const agents = new Map<string, Agent>();

/**
 * The `fetch` for model providers and MCP servers. Node's own ignores HTTPS_PROXY, gives up after five
 * silent minutes, which a local model can spend on one prompt, and compiles an HTTP parser that stays in memory.
 */
export async function httpFetch(address: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  for (let url = new URL(String(address)), hop = 0; ; hop++) {
    const incoming = await send(url, init);
    const next = hop < MAX_REDIRECTS && redirectOf(url, incoming);
    if (!next) return asResponse(incoming);
    incoming.destroy();
    url = next;
  }
}

async function send(url: URL, init: RequestInit): Promise<IncomingMessage> {
  const proxy = proxyFor(url);
  const route = [url.protocol, proxy].join();
  if (!agents.has(route)) agents.set(route, newAgent(url, proxy));
  const signal = init.signal ?? undefined;
  const outgoing = httpRequest(url, {
    method: init.method,
    headers: Object.fromEntries(new Headers(init.headers)),
    signal,
    agent: agents.get(route),
    timeout: SILENCE_LIMIT_MS,
  });
  // Once the response has begun, an error also breaks its body, and is handled there.
  outgoing.on('error', () => {}).on('timeout', () => outgoing.destroy(new Error('the server fell silent')));
  // The request itself does not heed the signal while a proxy keeps it waiting.
  return (await once(outgoing.end(init.body), 'response', { signal }))[0];
}

/** Only those that repeat the request, and never to another origin, which would get the key. */
function redirectOf(url: URL, { statusCode, headers }: IncomingMessage): URL | null {
  const next = (statusCode === 307 || statusCode === 308) && URL.parse(headers.location ?? '', url.href);
  return next && next.origin === url.origin ? next : null;
}

export function asResponse(incoming: IncomingMessage): Response {
  const { statusCode: status = 0, statusMessage: statusText } = incoming;
  const headers = incoming.headers as Record<string, string>;
  if ([204, 205, 304].includes(status)) {
    incoming.resume();
    return new Response(null, { status, headers });
  }
  const body = ReadableStream.from(incoming);
  const format = FORMATS[headers['content-encoding'] ?? ''] as 'gzip' | undefined;
  return new Response(format ? body.pipeThrough(new DecompressionStream(format)) : body, {
    status,
    statusText,
    headers,
  });
}
