// Takes a connection that a child has made to where it was meant to go, if it may.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP, type LookupFunction } from 'node:net';
import type { Duplex } from 'node:stream';
import { parseHostPattern, patternFor } from '../../contract/host-pattern.ts';
import {
  authority,
  hostOf,
  isLoopback,
  lookupFrom,
  openTunnel,
  portOf,
  proxyFor,
} from '../../platform/proxy.ts';
import type { Placeholders } from '../keys/placeholders.ts';
import type { FilteredPolicy } from '../policy.ts';
import type { WriteLog } from '../write-log/write-log.ts';
import { isLocal } from './addresses.ts';
import { userProxies } from './configured-hosts.ts';
import { HostGate } from './host-gate.ts';
import { serverPorts } from './host-ports.ts';
import type { HttpRoute } from './http-relay.ts';
import { httpRefusal, patienceFor, refuse, sniff, splice } from './streams.ts';

export interface OutboundSetup {
  policy: FilteredPolicy;
  log: WriteLog | undefined;
  keys: Placeholders | undefined;
}

interface Caller {
  /** The proxy that it asked for a tunnel, which has been granted. */
  via?: URL;
  /** Adds a line to its error output. */
  tell?(line: string): unknown;
}

/** A cloud's metadata service, which hands out the machine's credentials, has such an address. */
const LINK_LOCAL = /^(::ffff:)?169\.254\.|^fe[89ab]|^fd00:ec2:/;

const refusal = (host: string, port: number) =>
  `Chimera's sandbox refused ${authority(host, port)}. The user can allow it with: chimera allow ${patternFor(host, port)}`;

export class Outbound {
  readonly gate: HostGate;
  readonly #setup: OutboundSetup;
  readonly #proxies: URL[];

  constructor(setup: OutboundSetup) {
    this.#setup = setup;
    this.gate = new HostGate(setup.policy);
    this.#proxies = userProxies(setup.policy);
  }

  /** The ports that the user's settings name with this host. */
  knownPorts = (host: string) => [
    ...this.#proxies.flatMap((proxy) => (hostOf(proxy) === host ? portOf(proxy) : [])),
    ...this.gate.configuredPorts(host),
  ];

  carry(client: Duplex, host: string, port: number, caller: Caller) {
    this.#carry(client, host, port, caller).catch(() => client.destroy());
  }

  async #carry(client: Duplex, host: string, port: number, { via, tell }: Caller) {
    const proxy = via ? undefined : this.#proxyAt(host, port);
    if (proxy) return this.#standInFor(proxy, client);
    if (!via && !(await this.#admit(host, port))) return refuse(client, port, refusal(host, port), tell);
    const { keys } = this.#setup;
    const provider = keys?.providerAt(host, port);
    if (provider) {
      const { addKeys } = await import('../keys/add-keys.ts');
      return addKeys(client, this.#routeTo(provider, via ?? proxyFor(provider)), keys!);
    }
    const [plain, secure] = ['http', 'https'].map(
      (scheme) => new URL(`${scheme}://${authority(host, port)}`),
    );
    const [plainProxy, tunnelProxy] = [via ?? proxyFor(plain!), via ?? proxyFor(secure!)];
    if (!plainProxy && !tunnelProxy) return splice(client, await this.#connect(host, port));

    const protocol = await sniff(client, patienceFor(port));
    // Proxies refuse a tunnel to port 80.
    if (protocol === 'http') return this.#relayHttp(client, async () => this.#routeTo(plain!, plainProxy));
    if (!tunnelProxy) return splice(client, await this.#connect(host, port));
    // Outside the sandbox, ssh or a database's client would not have used the proxy at all.
    const server = await openTunnel(tunnelProxy, host, port).catch((error: unknown) =>
      protocol === 'tls' ? Promise.reject(error) : this.#connect(host, port),
    );
    splice(client, server);
  }

  async #admit(host: string, port: number) {
    // A proxy can be asked for any text, and the name goes into a question and a command line.
    if (host.startsWith('*') || !parseHostPattern(host)) return false;
    if (this.#proxyAt(host, port) || (isLoopback(host) && serverPorts().includes(port))) return false;
    const isProvider = this.#setup.keys?.providerAt(host, port) !== undefined;
    return this.gate.admit(isLoopback(host) ? 'localhost' : host, port, isProvider || isLoopback(host));
  }

  #proxyAt(host: string, port: number) {
    const isSame = (other: string) => other === host || (isLoopback(other) && isLoopback(host));
    return this.#proxies.find((proxy) => portOf(proxy) === port && isSame(hostOf(proxy)));
  }

  /** The user's proxy would take a child anywhere, so a child that a config file sends there meets this. */
  async #standInFor(proxy: URL, client: Duplex) {
    const through = (host: string) => (isLoopback(host) ? null : proxy);
    await this.#relayHttp(
      client,
      async (target) => {
        const url = new URL(target);
        const [host, port] = [hostOf(url), portOf(url)];
        return (await this.#admit(host, port)) ? this.#routeTo(url, through(host)) : refusal(host, port);
      },
      async (target) => {
        const url = new URL(`http://${target}`);
        const [host, port] = [hostOf(url), portOf(url)];
        if (!(await this.#admit(host, port))) return void client.end(httpRefusal(refusal(host, port)));
        client.write('HTTP/1.1 200 OK\r\n\r\n');
        this.carry(client, host, port, { via: through(host) ?? undefined });
      },
    );
  }

  #routeTo = (origin: URL, proxy: URL | null): HttpRoute => ({
    origin,
    proxy,
    lookup: proxy ? undefined : this.#lookupFor(portOf(origin)),
  });

  #relayHttp = async (...args: Parameters<typeof import('./http-relay.ts').relayHttp>) =>
    (await import('./http-relay.ts')).relayHttp(...args);

  async #connect(host: string, port: number) {
    const lookupOption = isIP(host) ? undefined : this.#lookupFor(port);
    const server = connect({ host, port, lookup: lookupOption, allowHalfOpen: true, noDelay: true });
    await once(server, 'connect');
    return server;
  }

  /** An allowed name must not lead where the child could not go by address. */
  #lookupFor(port: number): LookupFunction {
    return lookupFrom(async (host) => {
      const isBarred = (address: string) =>
        LINK_LOCAL.test(address) ||
        this.#proxyAt(address, port) ||
        (isLocal(address) && serverPorts().includes(port));
      const found = (await lookup(host, { all: true })).filter(({ address }) => !isBarred(address));
      if (found.length === 0) throw new Error(`${host} leads to an address that is barred.`);
      // The write log saw only a made-up address, and so did not hold this connection to a local server.
      if (found.some(({ address }) => isLocal(address))) await this.#setup.log?.untilSnapshotTaken();
      return found;
    });
  }
}
