import type { Receipt } from '../contract/receipt.ts';
import { loadSettings } from '../platform/config/load.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { undoState } from '../workspace/undo/undo.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { unknownDuringVerification } from './attribution.ts';
import { claimWorkspace } from './exclusive.ts';
import { currentReceipt } from './history.ts';
import { judge } from './judge.ts';
import { refuseAttempt } from './plan.ts';
import { TurnRecord } from './record.ts';
import { keptSpans } from './reverse.ts';
import { maskOfTurn } from './secrets.ts';
import { latestSnapshot, type Trail } from './trail.ts';

/**
 * Runs a turn's pinned checks on the workspace as it is now, without holding it. The verdict
 * replaces the stored one only where the files are still as the turn left them.
 */
export async function verifyAgain(store: Store, turn: TurnRow, signal: AbortSignal): Promise<Receipt> {
  refuseAttempt(turn);
  const { settings } = await loadSettings(turn.workspace);
  const ws = openWorkspace(turn.workspace);
  const exclusively = async <T>(work: (record: TurnRecord) => Promise<T>) => {
    const lock = await claimWorkspace(store, turn.workspace, { waitMs: settings.wait * 1000, signal });
    try {
      keptSpans(store, turn);
      return await work(
        new TurnRecord(store, ws, turn, await maskOfTurn(ws, store.turns.trail<Trail>(turn.seq))),
      );
    } finally {
      lock.release();
    }
  };
  const snapshot = async () => (await ws.snapshot({ limits: settings.snapshot, afterTurn: true })).id;

  const { record, after } = await exclusively(async (opened) => ({
    record: opened,
    after: await snapshot(),
  }));
  const changes = await ws.compare(record.trail.before, after);
  const judged = await judge(record, { after, changes, settings, signal, again: true });
  const verdict = (await maskOfTurn(ws, record.trail, after)).json(judged.verdict);
  verdict.stale = unknownDuringVerification(await ws.compare(after, await snapshot())).length > 0;

  const untouched = (await ws.compare(latestSnapshot(record.trail), after)).every(({ ignored }) => ignored);
  // An undo may have changed only ignored files.
  const isApplied = undoState(ws, turn.id) === 'applied';
  if (untouched && isApplied && !verdict.stale && !signal.aborted) {
    await exclusively(async (fresh) => {
      ws.pin(turn.id, [after]);
      fresh.receipt.verdict = verdict;
      fresh.trail.judged = after;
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
