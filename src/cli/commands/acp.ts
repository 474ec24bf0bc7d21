import { serveBridge } from '../../bridge/bridge.ts';
import { EXIT } from '../exit-code.ts';
import { type AgentFlags, turnSetup } from '../flags.ts';
import { out } from '../output.ts';
import { withApp } from '../with-app.ts';

export const acp = (flags: AgentFlags) =>
  withApp(flags, async ({ app, workspace, signal }) => {
    await serveBridge(app, {
      // Without -C, each session's folder decides.
      setup: { ...turnSetup(flags), workspace: flags.C === undefined ? undefined : workspace },
      input: process.stdin,
      output: out.stream,
      signal,
    });
    return EXIT.done;
  });
