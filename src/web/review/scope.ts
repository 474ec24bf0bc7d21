import type { DiffSubject, Receipt } from '../../client/index.ts';

/** What a review is of. `attempt` is that of a race, which lives in a copy. */
export type Scope = 'turn' | 'conversation' | 'attempt';

export const subjectOf = (receipt: Receipt, scope: Scope): DiffSubject =>
  scope === 'conversation' ? { session: receipt.session_id } : receipt.turn_id;
