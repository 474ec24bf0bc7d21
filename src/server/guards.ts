import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { MiddlewareHandler } from 'hono';
import { sentence } from '../platform/sentence.ts';
import { Refusal } from './refusal.ts';
import { sameSecret, tokenSource } from './token.ts';

export const isLoopback = (host: string) => /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i.test(host);

/** Refuses a DNS name that was rebound to this machine, and any other page. The port may differ, as through a tunnel. */
export function sameSiteOnly(listenHost: string): MiddlewareHandler {
  const ownNames = [listenHost, hostname()].map((name) => name.toLowerCase());
  const isOwn = (name: string) =>
    isLoopback(name) ||
    (!isLoopback(listenHost) && (isIP(name.replace(/^\[(.*)\]$/, '$1')) !== 0 || ownNames.includes(name)));

  return (c, next) => {
    const host = c.req.header('host')?.toLowerCase() ?? '';
    if (!isOwn(host.replace(/:\d+$/, ''))) {
      throw new Refusal(403, {
        code: 'bad_host',
        message: 'This server does not answer to that host name.',
        fix: 'Use the address that it printed when it started, or start it with --host NAME.',
      });
    }
    const origin = c.req.header('origin');
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new Refusal(403, {
        code: 'bad_origin',
        message: 'Pages from another origin may not call this server.',
        fix: 'Open the screen with `chimera app`, or call the API from outside a browser.',
      });
    }
    return next();
  };
}

export const tokenOnly =
  (token: string): MiddlewareHandler =>
  (c, next) => {
    const given = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    if (given && sameSecret(given, token)) return next();
    const source =
      tokenSource() === 'CHIMERA_SERVER_TOKEN' ? tokenSource() : 'the file that `chimera serve` names';
    throw new Refusal(401, {
      code: 'unauthorized',
      message: given ? 'That is not the token of this server.' : 'The request has no token.',
      fix: sentence`Send "Authorization: Bearer TOKEN", with the token in ${source}. In a browser, run \`chimera app\`.`,
    });
  };

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  // The highlighter is WebAssembly, and the diff view styles its shadow DOM inline.
  "script-src 'self' 'wasm-unsafe-eval'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' blob: data:",
  ...['font', 'connect', 'manifest', 'worker'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
].join('; ');

export const SAFETY_HEADERS = new Map([
  ['content-security-policy', CONTENT_SECURITY_POLICY],
  ['x-content-type-options', 'nosniff'],
  ['x-dns-prefetch-control', 'off'],
  ['referrer-policy', 'no-referrer'],
  ['cross-origin-opener-policy', 'same-origin'],
  ['cross-origin-resource-policy', 'same-origin'],
  ['cache-control', 'no-store'],
]);
