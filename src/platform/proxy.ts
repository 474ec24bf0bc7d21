// The user's own proxy, as the environment names it.
import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import type { Agent, ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import { BlockList, isIP, isIPv6, type LookupFunction, type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';

export const PROXY_VARIABLE = /^(https?|all|ftp)_proxy$/i;
/** Those, and the ones that a single tool reads, such as `npm_config_proxy` and `CARGO_HTTP_PROXY`. */
export const TOOL_PROXY_VARIABLE = /(^|_)(https?|all|ftp)_proxy$|^(npm_config|yarn|pip)_proxy$/i;

const setting = (name: string) => process.env[name]?.trim() || process.env[name.toUpperCase()]?.trim();

/** A URL's host as `connect` takes it. */
export const hostOf = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, '');
export const portOf = ({ port, protocol }: URL) => Number(port) || (/^(http|ws)s:/.test(protocol) ? 443 : 80);
export const authority = (host: string, port: number) => `${isIPv6(host) ? `[${host}]` : host}:${port}`;
export const isLoopback = (host: string) =>
  /^((.+\.)?localhost|(::ffff:)?127(\.\d+){3}|::1?|0\.0\.0\.0)$/.test(host);

export const parseProxy = (given: string) => URL.parse(given.includes('://') ? given : `http://${given}`);

/** Whether an entry of NO_PROXY covers the URL: `*`, a domain with all below it, an address or a subnet. */
function exempts(entry: string, url: URL) {
  const host = hostOf(url);
  const [, subnet = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  const family = isIP(subnet);
  if (family && Number(bits) <= (family === 4 ? 32 : 128)) {
    const list = new BlockList();
    list.addSubnet(subnet, Number(bits), family === 4 ? 'ipv4' : 'ipv6');
    return isIP(host) === family && list.check(host, family === 4 ? 'ipv4' : 'ipv6');
  }
  const domain = entry.replace(/^\*?\./, '');
  const spellings = [host, url.hostname, authority(host, portOf(url))];
  return entry === '*' || spellings.some((name) => name === domain || name.endsWith(`.${domain}`));
}

/** The HTTP proxy through which a URL is reached, if any. */
export function proxyFor(url: URL): URL | null {
  const given = setting(url.protocol.replace(':', '_proxy'));
  // A proxy's loopback is not this machine's.
  if (!given || isLoopback(hostOf(url))) return null;
  const exceptions =
    setting('no_proxy')
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  const proxy = parseProxy(given);
  return proxy && /^https?:/.test(proxy.protocol) && !exceptions.some((entry) => exempts(entry, url))
    ? proxy
    : null;
}

const clientFor = ({ protocol }: URL) =>
  protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');

/** Keeps connections to URLs of this scheme, through `proxy` if there is one. */
export const newAgent = (url: URL, proxy: URL | null, secureContext?: SecureContext): Agent =>
  new (clientFor(url).Agent)({
    keepAlive: true,
    timeout: 5000,
    secureContext,
    proxyEnv: { http_proxy: proxy?.href, https_proxy: proxy?.href },
  });

export const httpRequest = (url: URL, options: RequestOptions): ClientRequest =>
  clientFor(url).request(url, options);

/** A `lookup` option that connects to the addresses which `find` gives, and to no others. */
export const lookupFrom =
  (find: (host: string) => Promise<LookupAddress[]>): LookupFunction =>
  (host, _options, answer) =>
    void find(host).then(
      (found) => answer(null, found),
      (error) => answer(error, []),
    );

/** A TCP connection that the proxy makes for us. */
export async function openTunnel(
  proxy: URL,
  host: string,
  port: number,
  signal?: AbortSignal,
): Promise<Socket> {
  const path = authority(host, port);
  const login = btoa(unescape(`${proxy.username}:${proxy.password}`));
  const headers = { host: path, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  const request = httpRequest(new URL(proxy.origin), {
    method: 'CONNECT',
    path,
    headers,
    agent: false,
    signal,
  });
  const [{ statusCode }, socket, head] = (await once(request.end(), 'connect')) as [
    IncomingMessage,
    Socket,
    Buffer,
  ];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`The proxy answered ${statusCode}.`);
  }
  socket.unshift(head);
  return socket;
}
