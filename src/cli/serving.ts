import { once } from 'node:events';
import { keepHeapSmall } from '../platform/heap.ts';
import { oneLine } from '../platform/terminal-text.ts';
import { isLoopback } from '../server/guards.ts';
import { type Address, startServer } from '../server/server.ts';
import { tokenSource } from '../server/token.ts';
import { EXIT } from './exit-code.ts';
import type { Flags } from './flags.ts';
import { err, jsonText, out } from './output.ts';
import type { Context } from './with-app.ts';

export type ServeFlags = Flags & Address;

export function announce(url: string, appUrl: string, workspace: string, { json }: Flags) {
  if (json) return out.line(jsonText({ url, app_url: appUrl }));
  out.line(`Chimera is listening on ${out.paint('bold', url)}, for ${oneLine(workspace)}`);
  out.line(`  Sign a browser in (once, within 15 minutes):\n    ${out.paint('cyan', appUrl)}`);
  out.line(`  The API's token is in ${oneLine(tokenSource())}`);
}

/** Serves until Ctrl-C or SIGTERM. `onListening` gets a sign-in link of its own. */
export async function serveUntilStopped(
  { app, workspace, signal }: Context,
  flags: ServeFlags,
  onListening?: (appUrl: string) => void,
) {
  keepHeapSmall();
  const server = await startServer(app, flags);
  announce(server.url, server.signInLink(), workspace, flags);
  if (!flags.json) out.line(out.paint('dim', 'Ctrl-C stops it.'));
  if (!isLoopback(flags.host)) {
    const warning =
      '! Other machines can reach this address, and HTTP shows them the token. Prefer an SSH tunnel.';
    err.line(err.paint('yellow', warning));
  }
  onListening?.(server.signInLink(true));
  if (!signal.aborted) await once(signal, 'abort');
  await server.close();
  return EXIT.done;
}
