// Passes a connection on request by request, for the cases in which its bytes cannot just be copied.
import {
  type Agent,
  createServer,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type ServerResponse,
} from 'node:http';
import type { LookupFunction } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import type { SecureContext } from 'node:tls';
import { httpRequest, newAgent } from '../../platform/proxy.ts';
import { httpRefusal, splice } from './streams.ts';

export interface HttpRoute {
  origin: URL;
  proxy: URL | null;
  lookup?: LookupFunction;
  secureContext?: SecureContext;
  /** Gives the value to send for a header. */
  rewrite?(name: string, value: string): Promise<string>;
}

const MAX_HEADER_BYTES = 1 << 20;
const GOOGLE_KEY = 'x-goog-api-key';
const FOR_THIS_HOP = /^(host|proxy-.*|keep-alive|expect)$/;

const head = ({ statusCode, statusMessage, rawHeaders }: IncomingMessage) =>
  `HTTP/1.1 ${statusCode} ${statusMessage}\r\n${rawHeaders.map((text, index) => text + (index % 2 ? '\r\n' : ': ')).join('')}\r\n`;

/** `route` gets each request's target, and gives where it goes or why it is refused. `tunnel` takes a CONNECT. */
export function relayHttp(
  client: Duplex,
  route: (target: string) => Promise<HttpRoute | string>,
  tunnel?: (target: string) => Promise<void>,
): void {
  const agents = new Map<string, Agent>();
  client.on('close', () => agents.forEach((agent) => agent.destroy()));
  const fail = () => client.destroy();

  async function send(request: IncomingMessage) {
    const found = await route(request.url!);
    if (typeof found === 'string') return void client.end(httpRefusal(found));
    const { origin, proxy, lookup, secureContext, rewrite = async (_, value) => value } = found;
    if (!agents.has(origin.origin)) agents.set(origin.origin, newAgent(origin, proxy, secureContext));
    const headers: OutgoingHttpHeaders = {};
    for (const [name, value] of Object.entries(request.headers))
      if (!FOR_THIS_HOP.test(name))
        headers[name] = typeof value === 'string' ? await rewrite(name, value) : value;
    // Only the path: a target of the client's own choosing must not lead a proxy to another host.
    const path = request.url!.replace(/^\w+:\/\/[^/?]*/, '').replace(/^[/\\]*/, '/');
    // Google takes a key from the query or from this header, and its error pages quote the query.
    const [inQuery, key] = /(?<=[?&])key=([\w-]+)&?/.exec(path) ?? [];
    const sentKey = key && (await rewrite(GOOGLE_KEY, key));
    if (sentKey !== key) headers[GOOGLE_KEY] = sentKey;
    const outgoing = httpRequest(new URL(origin.origin), {
      method: request.method,
      path: sentKey === key ? path : path.replace(inQuery!, ''),
      headers,
      agent: agents.get(origin.origin),
      lookup,
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    return outgoing.on('error', fail);
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const outgoing = await send(request);
    if (!outgoing) return;
    outgoing.on('response', (incoming) => {
      try {
        response.writeHead(incoming.statusCode!, incoming.statusMessage, incoming.rawHeaders).flushHeaders();
        pipeline(incoming, response, () => {});
      } catch {
        fail();
      }
    });
    request.on('error', fail).pipe(outgoing);
  }

  async function upgrade(request: IncomingMessage, early: Buffer) {
    client.unshift(early);
    const outgoing = await send(request);
    outgoing?.on('upgrade', (incoming, server, first) => {
      client.write(head(incoming), 'latin1');
      server.unshift(first);
      splice(client, server);
    });
    outgoing?.on('response', ({ statusCode }) => client.end(httpRefusal('Not upgraded', statusCode))).end();
  }

  createServer({ keepAliveTimeout: 0, requestTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES })
    .on('request', (request, response) => void answer(request, response).catch(fail))
    .on('upgrade', (request, _, early) => void upgrade(request, early).catch(fail))
    .on('connect', (request, _, early) => {
      client.unshift(early);
      if (tunnel) tunnel(request.url!).catch(fail);
      else fail();
    })
    .emit('connection', client);
  client.resume();
}
