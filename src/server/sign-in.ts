import type { Socket } from 'node:net';
import { isOwnConnection } from './peer.ts';
import { Refusal } from './refusal.ts';
import { randomSecret } from './token.ts';

// A printed link may end up in a log that others, agents among them, read later.
const LIFETIME_MS = 15 * 60_000;
const MAX_LINKS = 1000;

/**
 * One-time links. The code is in the fragment, which a browser sends to nobody; the page trades it for
 * the token and keeps that for its own origin. A cookie would go to every other port on localhost too.
 */
export class SignInLinks {
  readonly #links = new Map<string, { workspace: string; ownUserOnly: boolean; untilMs: number }>();

  /** The part of the link after the server's address. One in a browser's arguments, which all users can read, is `ownUserOnly`. */
  create(workspace: string, ownUserOnly = false) {
    const code = randomSecret();
    this.#links.set(code, { workspace, ownUserOnly, untilMs: Date.now() + LIFETIME_MS });
    if (this.#links.size > MAX_LINKS) this.#links.delete(this.#links.keys().next().value!);
    return `/#sign-in=${code}`;
  }

  /** Gives the link's workspace. */
  redeem(code: string, socket: Socket) {
    const link = this.#links.get(code);
    if (link && Date.now() < link.untilMs && (!link.ownUserOnly || isOwnConnection(socket))) {
      this.#links.delete(code);
      return link.workspace;
    }
    throw new Refusal(401, {
      code: 'link_used',
      message: 'This sign-in link has been used already, or has expired.',
      fix: 'Run `chimera app` for a new one.',
    });
  }
}
