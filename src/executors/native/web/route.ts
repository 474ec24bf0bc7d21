import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import type { IncomingMessage, RequestOptions } from 'node:http';
import { isIP, type LookupFunction } from 'node:net';
import { connect } from 'node:tls';
import {
  hostOf,
  httpRequest,
  lookupFrom,
  newAgent,
  openTunnel,
  portOf,
  proxyFor,
} from '../../../platform/proxy.ts';

export interface Route {
  addresses(): Promise<LookupAddress[]>;
  /** A proxy may be given the name. */
  byName: boolean;
}

/**
 * A GET from `addresses` and no others, directly or by the user's proxy. A proxy would resolve a name again, after
 * the check, so it is asked for a tunnel to the address. The connection ends when `signal` aborts.
 */
export async function get(
  url: URL,
  { addresses, byName }: Route,
  options: RequestOptions & { signal: AbortSignal },
): Promise<IncomingMessage> {
  const { signal } = options;
  const proxy = proxyFor(url);
  let way: RequestOptions & { lookup?: LookupFunction };
  if (proxy && !byName) {
    const [{ address }] = (await addresses()).toSorted((a, b) => a.family - b.family) as [LookupAddress];
    const socket = await openTunnel(proxy, address, portOf(url), signal);
    const host = hostOf(url);
    const secured = () => connect({ socket, host, servername: isIP(host) ? undefined : host });
    way = {
      createConnection: url.protocol === 'https:' ? secured : () => socket,
      defaultPort: url.protocol === 'https:' ? 443 : 80,
    };
  } else {
    const agent = newAgent(url, proxy);
    signal.addEventListener('abort', () => agent.destroy());
    way = { agent, lookup: proxy ? undefined : lookupFrom(addresses) };
  }
  const request = httpRequest(url, { ...options, ...way }).on('error', () => {});
  return (await once(request.end(), 'response', { signal }))[0];
}
