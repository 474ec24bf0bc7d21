import { ChimeraError } from '../../platform/errors.ts';
import { ownServerAt } from '../../server/own-server.ts';
import { urlOf } from '../../server/server.ts';
import { EXIT } from '../exit-code.ts';
import { err } from '../output.ts';
import { announce, type ServeFlags, serveUntilStopped } from '../serving.ts';
import { openScreen } from '../window.ts';
import { withApp } from '../with-app.ts';

export const app = (flags: ServeFlags) =>
  withApp(flags, async (context) => {
    try {
      return await serveUntilStopped(context, flags, (appUrl) => {
        void openScreen(appUrl);
        void context.app.warm();
      });
    } catch (error) {
      const url = urlOf(flags);
      const running =
        error instanceof ChimeraError && error.code === 'port_in_use' && (await ownServerAt(url));
      if (!running) throw error;
      const { path } = await running.openWorkspace(context.workspace);
      const link = async (ownUserOnly?: boolean) => (await running.signInLink(path, ownUserOnly)).app_url;
      err.line('Chimera is running already, so this opens another window on it.');
      announce(url, await link(), path, flags);
      await openScreen(await link(true));
      return EXIT.done;
    }
  });
