// Stands between an agent and its provider, and adds the real key to each request.
import type { Duplex } from 'node:stream';
import { createSecureContext, getCACertificates, type SecureContext, TLSSocket } from 'node:tls';
import { smallFileText } from '../../platform/real-path.ts';
import { type HttpRoute, relayHttp } from '../network/http-relay.ts';
import type { Placeholders } from './placeholders.ts';

/** A provider may quote any other part of a request in its error, which would hand the key to the child. */
const CARRIES_KEY = /^(authorization|[\w-]*(api-?key|subscription-key|token))$/;

const bundles = () => [
  process.env.SSL_CERT_FILE ?? '',
  process.env.CODEX_CA_CERTIFICATE ?? '',
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
];

let trusted: SecureContext | undefined;

/** The agents also trust the system's authorities, such as that of a company's proxy. Node alone does not. */
const trustedAuthorities = () =>
  (trusted ??= createSecureContext({
    ca: [...getCACertificates(), ...bundles().map(smallFileText).filter(Boolean)],
  }));

export function addKeys(client: Duplex, route: HttpRoute, keys: Placeholders): void {
  const { origin } = route;
  const isSecure = origin.protocol === 'https:';
  const plain = isSecure
    ? new TLSSocket(client, {
        isServer: true,
        secureContext: createSecureContext(keys.certificateFor(origin)),
        ALPNProtocols: ['http/1.1'],
      }).on('error', () => client.destroy())
    : client;
  relayHttp(plain, async () => ({
    ...route,
    secureContext: isSecure ? trustedAuthorities() : undefined,
    rewrite: async (name, value) => (CARRIES_KEY.test(name) ? keys.reveal(value, origin) : value),
  }));
}
