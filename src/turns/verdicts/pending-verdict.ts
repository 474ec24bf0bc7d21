// A turn whose work is over, and whose checks go on in a copy. It no longer holds its checkout.
import { noVerdict } from '../../checks/verdict.ts';
import { tryLockName } from '../../platform/folder-lock.ts';
import { createMask } from '../../sandbox/mask.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { TurnRecord } from '../record.ts';
import { readTurnState, snapshotsOfTurn } from '../turn-state.ts';

/** The process that runs a pending turn's checks holds this lock, which shows that it is alive. */
export const tryLockVerdict = ({ id }: TurnRow) => tryLockName(`verdict-${id}`);

/** Ends a pending turn if its process has died. Its changes are on record already. */
export async function recoverVerdict(store: Store, row: TurnRow) {
  const lock = tryLockVerdict(row);
  if (!lock) return;
  try {
    const snapshots = snapshotsOfTurn(store, row);
    const mask = await createMask(snapshots, [], readTurnState(store, row).policy);
    if (store.turns.get(row.id)?.phase !== 'pending') return;
    const record = new TurnRecord(store, snapshots, row, mask);
    record.receipt.verdict = noVerdict('abstained', 'Chimera stopped before the checks had ended.');
    record.finish();
  } finally {
    lock.release();
  }
}
