import { serveBridge } from '../../bridge/bridge.ts';
import { logIn } from '../../bridge/login.ts';
import { EXIT } from '../exit-code.ts';
import { type AgentFlags, turnSetup } from '../flags.ts';
import { out } from '../output.ts';
import { withApp } from '../with-app.ts';

export const acp = (flags: AgentFlags & { login?: boolean }) =>
  withApp(flags, async ({ app, workspace, signal }) => {
    // Without -C, each session's folder decides.
    const setup = { ...turnSetup(flags), workspace: flags.C === undefined ? undefined : workspace };
    if (flags.login) return (await logIn(app, setup)) ?? EXIT.cancelled;
    await serveBridge(app, {
      setup,
      input: process.stdin,
      output: out.stream,
      signal,
    });
    return EXIT.done;
  });
