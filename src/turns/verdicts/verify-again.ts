import type { Receipt } from '../../contract/receipt.ts';
import { lastRead } from '../../history/changes.ts';
import { undoState } from '../../history/undo-state.ts';
import { loadSettings } from '../../platform/config/load.ts';
import { withSentences } from '../../platform/sentence.ts';
import { sameEntry } from '../../snapshots/entry.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { unknownDuringVerification } from '../inference/file-authors.ts';
import { claimCheckout } from '../claim-checkout.ts';
import { followEvents } from '../queries/follow-events.ts';
import { currentReceipt } from '../queries/receipts.ts';
import { runChecks } from './run-checks.ts';
import { TurnRecord } from '../record.ts';
import { maskOfTurn } from '../secrets.ts';
import { checkoutOf, refuseExpired, snapshotsOfTurn } from '../turn-state.ts';

/**
 * Runs a turn's pinned checks on the workspace as it is now, without holding it. The verdict
 * replaces the stored one only where the files are still as the turn left them. Otherwise it is kept beside it.
 */
export async function verifyAgain(store: Store, turn: TurnRow, signal: AbortSignal): Promise<Receipt> {
  if (turn.phase !== 'done')
    for await (const _ of followEvents(store, turn, store.events.count(turn.seq), signal));
  const { settings } = await loadSettings(turn.workspace);
  const snapshots = snapshotsOfTurn(store, turn);
  const exclusively = async <T>(work: (record: TurnRecord) => Promise<T>) => {
    const lock = await claimCheckout(store, checkoutOf(store, turn), {
      waitMs: settings.wait * 1000,
      signal,
    });
    try {
      refuseExpired(store, turn);
      return await work(new TurnRecord(store, snapshots, turn, await maskOfTurn(store, turn)));
    } finally {
      lock.release();
    }
  };
  const snapshot = async () => (await snapshots.snapshot({ limits: settings.snapshot, afterTurn: true })).id;

  const { record, after } = await exclusively(async (opened) => ({
    record: opened,
    after: await snapshot(),
  }));
  const undoOperation = store.operations.latestTargeting(turn.seq)?.id ?? 0;
  const changes = await snapshots.compare(record.state.before, after);
  const judged = await runChecks(record, { after, changes, settings, signal, again: true });
  const verdict = (await maskOfTurn(store, turn, after)).json(judged.verdict);
  verdict.stale = unknownDuringVerification(await snapshots.compare(after, await snapshot())).length > 0;

  const { operations } = record;
  const isAsLeft = (path: string) =>
    sameEntry(
      snapshots.entry(after, path),
      snapshots.entry(lastRead(operations, path) ?? record.latest, path),
    );
  const differing = (await snapshots.compare(record.latest, after)).flatMap(({ path, ignored }) =>
    ignored ? [] : path,
  );
  const untouched = [...differing, ...operations.flatMap(({ only = [] }) => only)].every(isAsLeft);
  // An undo may have changed only ignored files.
  const isApplied = undoState(store, turn.seq) === 'applied';
  if (untouched && isApplied && !verdict.stale && !signal.aborted) {
    await exclusively(async (fresh) => {
      snapshots.pin(turn.id, [after]);
      fresh.receipt.verdict = verdict;
      fresh.state.judged = after;
      fresh.save(() => {
        store.turns.dropRecheck(turn.seq);
        store.turns.finish(turn.seq, fresh.receipt);
        store.sessions.touch(turn.session_id);
      });
    });
  } else if (!signal.aborted && store.turns.get(turn.id)) {
    store.transaction(() => {
      store.turns.saveRecheck(turn.seq, withSentences(verdict), undoOperation);
      store.sessions.touch(turn.session_id);
    });
  }
  return { ...currentReceipt(store, turn), verdict, rechecked: undefined };
}
