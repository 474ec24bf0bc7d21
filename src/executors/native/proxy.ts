import { variable } from './providers.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\]|0\.0\.0\.0)$/;

const setting = (name: string) => variable(name) ?? variable(name.toUpperCase());

/** The HTTP proxy that the environment names for a URL's scheme, and the hosts that go round it. */
export function proxyFor({ protocol, hostname }: URL): { proxy: string; noProxy: string } | null {
  const given = setting(protocol.replace(':', '_proxy'));
  // A proxy's loopback is not this machine's.
  if (!given || LOOPBACK.test(hostname)) return null;
  const proxy = given.includes('://') ? given : `http://${given}`;
  return /^https?:/.test(proxy) ? { proxy, noProxy: setting('no_proxy') ?? '' } : null;
}
