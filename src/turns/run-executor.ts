import type { AgentPool } from '../executors/acp/pool.ts';
import type { ExecutorResult, PromptPart, TurnHost } from '../executors/executor.ts';
import { toChimeraError } from '../platform/errors.ts';
import type { Store } from '../store/store.ts';
import { runnerKey } from './choose-executor.ts';
import { catchUp, fullDigest } from './digest.ts';
import type { TurnPlan } from './plan.ts';

export interface ExecutorRun {
  store: Store;
  agents: AgentPool;
  plan: TurnPlan;
  turnId: string;
  message: string;
  attachments: PromptPart[];
}

/** Gives the executor a message. The turn need not be on record yet. It never rejects. */
export function runExecutor(
  { store, agents, plan, turnId, message, attachments }: ExecutorRun,
  host: TurnHost,
  signal: AbortSignal,
): Promise<ExecutorResult> {
  const { settings, policy, sessionId } = plan;
  const key = runnerKey(plan.runner);
  const turn = () => store.turns.get(turnId) ?? { session_id: sessionId, seq: Number.MAX_SAFE_INTEGER };
  const input = {
    sessionId,
    workspace: policy.workspace,
    cwd: policy.cwd,
    message,
    attachments,
    settings,
    tightened: plan.tightened,
    policy,
    agents,
    state: store.contexts.state(sessionId, key),
    catchUp: catchUp(store, turn(), key, plan.executor.contextCharacters),
    fullDigest: () => fullDigest(store, turn(), plan.executor.contextCharacters),
  };
  return plan.executor
    .run(input, host, signal)
    .catch((error): ExecutorResult => ({ stopped: 'error', error: toChimeraError(error).info }));
}
