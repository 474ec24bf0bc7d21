import type { Receipt } from '../contract/receipt.ts';
import { loadSettings } from '../platform/config/load.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { undoState } from '../apply/undo.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import { unknownDuringVerification } from './attribution.ts';
import { claimWorkspace } from './claim-checkout.ts';
import { currentReceipt } from './history.ts';
import { judge } from './run-checks.ts';
import { refuseAttempt } from './plan.ts';
import { TurnRecord } from './record.ts';
import { keptSpans } from './undo.ts';
import { maskOfTurn } from './secrets.ts';
import { latestSnapshot, type TurnState } from './turn-state.ts';

/**
 * Runs a turn's pinned checks on the workspace as it is now, without holding it. The verdict
 * replaces the stored one only where the files are still as the turn left them.
 */
export async function verifyAgain(store: Store, turn: TurnRow, signal: AbortSignal): Promise<Receipt> {
  refuseAttempt(turn);
  const { settings } = await loadSettings(turn.workspace);
  const snapshots = openSnapshots(turn.workspace);
  const exclusively = async <T>(work: (record: TurnRecord) => Promise<T>) => {
    const lock = await claimWorkspace(store, turn.workspace, { waitMs: settings.wait * 1000, signal });
    try {
      keptSpans(store, turn);
      return await work(
        new TurnRecord(
          store,
          snapshots,
          turn,
          await maskOfTurn(snapshots, store.turns.state<TurnState>(turn.seq)),
        ),
      );
    } finally {
      lock.release();
    }
  };
  const snapshot = async () => (await snapshots.snapshot({ limits: settings.snapshot, afterTurn: true })).id;

  const { record, after } = await exclusively(async (opened) => ({
    record: opened,
    after: await snapshot(),
  }));
  const changes = await snapshots.compare(record.state.before, after);
  const judged = await judge(record, { after, changes, settings, signal, again: true });
  const verdict = (await maskOfTurn(snapshots, record.state, after)).json(judged.verdict);
  verdict.stale = unknownDuringVerification(await snapshots.compare(after, await snapshot())).length > 0;

  const untouched = (await snapshots.compare(latestSnapshot(record.state), after)).every(
    ({ ignored }) => ignored,
  );
  // An undo may have changed only ignored files.
  const isApplied = undoState(snapshots, turn.id) === 'applied';
  if (untouched && isApplied && !verdict.stale && !signal.aborted) {
    await exclusively(async (fresh) => {
      snapshots.pin(turn.id, [after]);
      fresh.receipt.verdict = verdict;
      fresh.state.judged = after;
      fresh.save(() => {
        store.turns.finish(turn.seq, fresh.receipt);
        store.sessions.touch(turn.session_id);
      });
    });
  }
  return {
    ...currentReceipt(store, turn),
    verdict,
  };
}
