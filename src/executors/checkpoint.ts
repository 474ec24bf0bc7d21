// A checkpoint is taken of an executor's saved state before each turn, and is small enough to keep with the turn.
// When that turn's message is edited, it leads back to what the executor knew then.
import type { ExecutorKind } from '../contract/receipt.ts';
import { agentStateAt } from './acp/saved-state.ts';
import { historyAt, historyCheckpoint } from './native/checkpoint.ts';

export const checkpointOf = (kind: ExecutorKind, state: unknown): unknown =>
  kind === 'native' ? historyCheckpoint(state) : state;

/** The state to go on from. null where there is no way back, and the executor must start from a digest. */
export const stateAt = (kind: ExecutorKind, checkpoint: unknown, current: unknown): unknown =>
  kind === 'native' ? historyAt(checkpoint, current) : agentStateAt(checkpoint, current);
