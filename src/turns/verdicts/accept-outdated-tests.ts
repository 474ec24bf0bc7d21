import { asAccepted } from '../../checks/verdict.ts';
import type { Receipt } from '../../contract/receipt.ts';
import { usageError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { currentReceipt } from '../queries/receipts.ts';

/** Agrees that the old tests which a finished turn changed no longer hold. No file changes, and nothing runs. */
export function acceptTurn(store: Store, turn: TurnRow): Receipt {
  store.durably(() => {
    const receipt = store.turns.facts(turn.seq);
    if (!receipt.verdict.outdated_tests)
      throw usageError(
        'nothing_to_accept',
        sentence`Turn ${turn.id} has no changed test expectations to accept.`,
        'A turn can be accepted where its own tests pass, and only old ones fail.',
      );
    receipt.verdict = asAccepted(receipt.verdict);
    store.turns.save(turn.seq, receipt, store.turns.state(turn.seq));
    store.turns.finish(turn.seq, receipt);
    store.sessions.touch(turn.session_id);
  });
  return currentReceipt(store, turn);
}
