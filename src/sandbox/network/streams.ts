import type { Duplex } from 'node:stream';

/** How long a client gets to speak first. With some protocols the server does. */
const GREETING_MS = 250;

export type Protocol = 'tls' | 'http' | 'other';

/** Joins two connections. Each direction ends by itself, and a failure of one ends the other. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    const hangUp = () => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
    from.on('error', () => {}).pipe(to);
    if (from.destroyed) hangUp();
    else from.on('close', hangUp);
  }
}

/** What a client speaks, going by its first bytes. They stay unread. */
export function sniff(client: Duplex, limitMs = GREETING_MS): Promise<Protocol> {
  return new Promise((resolve) => {
    function look() {
      clearTimeout(timer);
      client.off('readable', look).off('close', look);
      const first: Buffer | null = client.read();
      if (first) client.unshift(first);
      const text = first?.toString('latin1', 0, 16) ?? '';
      resolve(first?.[0] === 0x16 ? 'tls' : /^[A-Z]{3,9} \//.test(text) ? 'http' : 'other');
    }
    const timer = setTimeout(look, limitMs);
    client.on('readable', look).on('close', look);
  });
}

/** The web's clients always speak first, however busy the machine is. */
export const patienceFor = (port: number) => (port === 80 || port === 443 ? 30_000 : undefined);

export const httpRefusal = (reason: string, status = 403) =>
  `HTTP/1.1 ${status} ${reason}\r\nContent-Type: text/plain\r\nContent-Length: ${reason.length + 1}\r\nConnection: close\r\n\r\n${reason}\n`;

/** TLS has no room for a reason. This is its fatal alert `access_denied`. */
const TLS_REFUSAL = Buffer.from([21, 3, 3, 0, 2, 2, 49]);

/** Ends a connection, and says why: in the answer to an HTTP request, else through `tell`. */
export async function refuse(
  client: Duplex,
  port: number,
  reason: string,
  tell?: (line: string) => unknown,
): Promise<void> {
  const protocol = await sniff(client, patienceFor(port));
  if (protocol !== 'http') tell?.(reason);
  client.resume().end({ tls: TLS_REFUSAL, http: httpRefusal(reason), other: `${reason}\r\n` }[protocol]);
}
