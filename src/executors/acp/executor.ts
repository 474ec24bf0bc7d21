import type { Usage } from '../../contract/receipt.ts';
import type { Executor } from '../executor.ts';
import type { AgentChoice } from './catalogue.ts';
import { savedState } from './saved-state.ts';

/** `state` is what this executor last saved in the conversation. */
export function acpExecutor(choice: AgentChoice, state: unknown): Executor {
  const known = choice.provider === 'custom' ? null : choice.provider;
  const total: Partial<Usage> = {};
  return {
    external: choice.provider,
    guarantees: {
      kind: 'acp',
      mediatesEverything: false,
      reportsToolCalls: known !== null || savedState(state).reportsToolCalls === true,
      agent: known,
    },
    async run(...args) {
      const { usage, ...result } = await (await import('./run.ts')).runAgentTurn(choice, ...args);
      // Each round of `--fix` adds to the same turn.
      for (const key of ['prompt_tokens', 'completion_tokens', 'usd'] as const)
        if (usage?.[key]) total[key] = (total[key] ?? 0) + usage[key];
      return { ...result, usage: { ...total, model: usage?.model ?? null } };
    },
    discover: async (...args) => (await import('./discover.ts')).discoverFeatures(choice, ...args),
  };
}
