import type { AgentFeatures, ErrorInfo, Provider } from '../../client/index.ts';
import { api } from './api.ts';
import { describeFailure } from './failure.ts';

export interface Agent {
  provider?: string;
  provider_command?: string | null;
}

export const agentKey = ({ provider, provider_command }: Agent) => `${provider} ${provider_command ?? ''}`;

/** What an agent offers, or why it could not be asked. */
export interface Offer {
  features?: AgentFeatures | null;
  error?: ErrorInfo;
}

const asked = new Map<string, Promise<Offer>>();

/** Starts the agent to ask. An answer is kept for this window; a failure is tried again. */
export function askAgent(provider: Provider, workspace: string, { again = false } = {}) {
  if (again || !asked.has(provider)) {
    const offer = api.discoverFeatures({ workspace, provider }).then(
      (features): Offer => ({ features }),
      (error) => {
        asked.delete(provider);
        return { error: describeFailure(error) };
      },
    );
    asked.set(provider, offer);
  }
  return asked.get(provider)!;
}

/** What the agent declared when it last ran. One that never has is asked. */
export async function readOffer(agent: Agent, workspace: string): Promise<Offer> {
  const provider = agent.provider as Provider;
  const features = await api.features(provider, agent.provider_command ?? undefined);
  // A command of the user's own could be anything, so it does not run before they send.
  return features || provider === 'custom' || provider === 'native'
    ? { features }
    : askAgent(provider, workspace);
}
