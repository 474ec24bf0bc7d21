import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import type { App } from '../runtime/app.ts';
import { errorMessage, systemCode, usageError } from '../platform/errors.ts';
import { notePort } from '../sandbox/network/host-ports.ts';
import { createApi } from './api.ts';
import { SAFETY_HEADERS } from './guards.ts';
import { errorResponse } from './refusal.ts';
import { SignInLinks } from './sign-in.ts';
import { serverToken } from './token.ts';

/** How long readers get, once the turns have ended, to take their last events. */
const LINGER_MS = 1000;

export interface Address {
  host: string;
  port: number;
}

export function urlOf({ host, port }: Address) {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

export async function startServer(app: App, { host, port }: Address) {
  const token = serverToken();
  const server = createServer();
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw listenError(error, { host, port });
  });
  const { port: hostPort } = server.address() as AddressInfo;
  const url = urlOf({ host, port: hostPort });
  // A sandbox that could reach this server might allow itself more.
  const forgetPort = notePort({ port: hostPort, hostPort });
  const links = new SignInLinks();
  const respond = getRequestListener(createApi({ app, links, token, url }, host).fetch, {
    overrideGlobalObjects: false,
    errorHandler: (error) =>
      errorResponse(usageError('bad_request', errorMessage(error), 'Send a valid URL and Host header.')),
  });

  const answering = new Set<Promise<unknown>>();
  server.on('request', (request, response) => {
    response.setHeaders(SAFETY_HEADERS);
    // The activity stream has no end to wait for.
    if (!request.url?.startsWith('/api/code/activity')) {
      const answered: Promise<unknown> = new Promise((resolve) => response.once('close', resolve)).then(() =>
        answering.delete(answered),
      );
      answering.add(answered);
    }
    void respond(request, response);
  });

  return {
    url,
    signInLink: (ownUserOnly = false) => url + links.create(app.workspace, ownUserOnly),
    /** Takes no new connection, cancels the running turns, and lets their readers have the receipts. */
    async close() {
      server.close();
      forgetPort();
      await app.close();
      await Promise.race([Promise.all(answering), pause(LINGER_MS, null, { ref: false })]);
      server.closeAllConnections();
    },
  };
}

function listenError(error: unknown, { host, port }: Address) {
  const otherPort = 'Choose another with --port N; --port 0 picks a free one.';
  if (systemCode(error) === 'EADDRINUSE')
    return usageError('port_in_use', `Port ${port} on ${host} is in use.`, otherPort);
  const fix =
    systemCode(error) === 'EACCES' ? otherPort : 'Give --host an address of this machine, such as 127.0.0.1.';
  return usageError('cannot_listen', `Cannot listen on ${host}, port ${port}: ${errorMessage(error)}`, fix);
}
