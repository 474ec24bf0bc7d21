import type { NextTurn } from '../contract/next-turn.ts';
import type { AgentKey } from '../contract/options.ts';
import type { TurnPosture } from '../contract/session.ts';
import { resolveLaunch } from '../executors/acp/catalogue.ts';
import { askingModes } from '../executors/acp/choices.ts';
import { demoAgentCommand } from '../executors/acp/demo/index.ts';
import { loadSettings } from '../platform/config/load.ts';

function agentTraits({ executor, problem, provider, provider_command: command }: TurnPosture) {
  if (executor !== 'acp' || problem) return null;
  return resolveLaunch(command ? { provider: 'custom', command } : { provider: provider as AgentKey }).traits;
}

export async function describeNextTurn(posture: TurnPosture): Promise<NextTurn> {
  const { model, mode, permissions, verify } = (await loadSettings(posture.workspace)).settings;
  const traits = agentTraits(posture);
  return {
    ...posture,
    configured: { model, mode, permissions, verify },
    asking_modes: traits && !traits.askingEnv ? askingModes(traits) : null,
    demo: posture.provider_command === demoAgentCommand(),
  };
}
