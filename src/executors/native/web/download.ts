import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { errorMessage, systemCode } from '../../../platform/errors.ts';
import { hostOf, proxyFor } from '../../../platform/proxy.ts';
import { asResponse } from '../http-fetch.ts';
import { isAllowedHost, isPublicAddress } from './addresses.ts';
import { get, type Route } from './route.ts';

const MAX_REDIRECTS = 5;
const MAX_BYTES = 5 * 2 ** 20;
const TIME_LIMIT_MS = 30_000;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export interface DownloadOptions {
  /** `allow_fetch` */
  allowed: string[];
  signal: AbortSignal;
  /** A server has answered. All that follows, errors too, may carry its words. */
  onResponse(): void;
  resolve?(host: string): Promise<LookupAddress[]>;
}

export class AddressRefused extends Error {}

export interface Download {
  url: URL;
  status: number;
  contentType: string;
  body: Buffer;
}

/** Refuses a private address. A host that the user allows is not checked, and a proxy may resolve it. */
async function checkedRoute(
  url: URL,
  { allowed, resolve = (host) => lookup(host, { all: true }) }: DownloadOptions,
): Promise<Route> {
  if (!/^https?:$/.test(url.protocol))
    throw new AddressRefused(`Only http and https are fetched, not ${url.protocol}`);
  const host = hostOf(url);
  if (url.username || url.password) throw new AddressRefused('A URL with a login in it is not fetched.');
  if (isAllowedHost(url, allowed)) return { addresses: () => resolve(host), byName: true };
  const addresses = isIP(host)
    ? [{ address: host, family: isIP(host) }]
    : await resolve(host).catch((error) => Promise.reject(unreachable(url, error, allowed)));
  if (addresses.every(({ address }) => isPublicAddress(address)))
    return { addresses: async () => addresses, byName: false };
  throw new AddressRefused(
    `${url.host} is a private or loopback address. To allow it: --allow-fetch ${url.host}`,
  );
}

function unreachable(url: URL, error: Error, allowed: string[]) {
  // The code alone: the message of a TLS error quotes the server's certificate.
  const cause = systemCode(error.cause) ?? systemCode(error) ?? errorMessage(error);
  const hint =
    proxyFor(url) && !isAllowedHost(url, allowed)
      ? `. If the proxy needs the host's name: --allow-fetch ${url.host}`
      : '';
  return new Error(`Could not fetch from ${url.host}: ${cause}${hint}`);
}

async function readBody({ body }: Response) {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    if ((size += chunk.length) > MAX_BYTES)
      throw new Error(`The page is larger than ${MAX_BYTES / 2 ** 20} MiB. Find a smaller one.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A GET whose every hop is checked. A name is resolved once, and the connection goes to the addresses that passed. */
export async function download(start: URL, options: DownloadOptions): Promise<Download> {
  const signal = AbortSignal.any([options.signal, AbortSignal.timeout(TIME_LIMIT_MS)]);
  for (let url = start, hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const route = await checkedRoute(url, options);
    const done = new AbortController();
    try {
      const headers = { 'user-agent': 'Chimera', accept: 'text/markdown, text/*;q=0.9, */*;q=0.5' };
      const incoming = await get(url, route, {
        headers,
        signal: AbortSignal.any([signal, done.signal]),
      }).catch((error) => Promise.reject(unreachable(url, error, options.allowed)));
      options.onResponse();
      const response = asResponse(incoming);
      const location = REDIRECTS.has(response.status) && response.headers.get('location');
      if (!location) {
        const contentType = response.headers.get('content-type') ?? 'text/plain';
        return { url, status: response.status, contentType, body: await readBody(response) };
      }
      url = new URL(location, url);
    } finally {
      done.abort();
    }
  }
  throw new Error(`The page redirects more than ${MAX_REDIRECTS} times.`);
}
