import { createClient } from '../client/index.ts';
import { proofOfToken, randomSecret, sameSecret, serverToken } from './token.ts';

const TIMEOUT_MS = 2000;

/** A client for the user's own server at `url`, if that is who listens. The token goes to nobody else. */
export async function ownServerAt(url: string) {
  const token = serverToken();
  const challenge = randomSecret();
  const impatient: typeof fetch = (target, init) =>
    fetch(target, { ...init, redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS) });
  const health = await createClient({ url, token: 'none', fetch: impatient })
    .health(challenge)
    .catch(() => null);
  return sameSecret(String(health?.proof), proofOfToken(token, url, challenge))
    ? createClient({ url, token })
    : null;
}
