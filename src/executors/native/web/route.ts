import type { LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import { proxyFor } from '../../../platform/proxy.ts';

/**
 * Connects to `addresses` and no others, directly or by the user's proxy. A proxy would resolve a name again,
 * after the check, so it is asked for a tunnel to the address. Only with `byName` does it get the name.
 */
export function routeTo(url: URL, addresses: () => Promise<LookupAddress[]>, byName: boolean): Dispatcher {
  const lookup: LookupFunction = (_host, _options, answer) =>
    void addresses().then(
      (found) => answer(null, found),
      (error) => answer(error, []),
    );

  class PinnedTunnel extends Pool {
    override async connect(request: Dispatcher.ConnectOptions) {
      const [{ address, family }] = (await addresses()).toSorted((a, b) => a.family - b.family) as [
        LookupAddress,
      ];
      const path = request.path.replace(/.*(?=:\d+$)/, family === 6 ? `[${address}]` : address);
      return super.connect({
        ...request,
        path,
        headers: { ...request.headers, host: path } as Record<string, string>,
      });
    }
  }

  const proxy = proxyFor(url)?.href ?? '';
  return new EnvHttpProxyAgent({
    httpProxy: proxy,
    httpsProxy: proxy,
    noProxy: '',
    connect: { lookup, autoSelectFamily: true },
    ...(!byName && {
      proxyTunnel: true,
      clientFactory: (origin, options) => new PinnedTunnel(origin, options) as Dispatcher,
    }),
  });
}
