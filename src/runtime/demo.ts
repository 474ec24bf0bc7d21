import type { TurnRequest } from '../contract/options.ts';
import { createDemoProject, DEMO_MESSAGE, demoAgentCommand } from '../executors/acp/demo/index.ts';

/** Makes the sample project, and gives the turn that the scripted agent plays in it. */
export const demoTurn = async (): Promise<TurnRequest & { workspace: string }> => ({
  workspace: await createDemoProject(),
  message: DEMO_MESSAGE,
  provider: 'custom',
  provider_command: demoAgentCommand(),
});
