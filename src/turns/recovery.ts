import type { Receipt } from '../contract/receipt.ts';
import { discardGitTrace } from '../sandbox/git-trace.ts';
import { createMask } from '../sandbox/mask.ts';
import { noVerdict } from '../checks/verdict.ts';
import { toChimeraError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { abandonedJournals, removeJournal } from './authorship/journal-files.ts';
import { addLateJournal } from './authorship/late-journal.ts';
import { BEAT_MS } from './heartbeat.ts';
import { closeOperation, openKind } from './operations.ts';
import { TurnRecord } from './record.ts';
import { maskOfTurn } from './secrets.ts';
import { hasFiles, readTurnState, snapshotsOfTurn } from './turn-state.ts';

/** The host died within a beat of its last one, and its children soon after. */
const DYING_MS = BEAT_MS + 150;

/** The receipt of a turn whose record cannot be finished yet, most likely on a full disk. It is not stored. */
export function unrecorded(receipt: Receipt, cause: unknown): Receipt {
  const { code, message, fix } = toChimeraError(cause);
  return {
    ...receipt,
    stopped_reason: 'error',
    error: {
      code,
      message: sentence`The end of the turn could not be recorded, so its changes may be missing here. ${message}`,
      fix: sentence`${fix} The next command finishes the record, and the turn can then be undone.`,
    },
  };
}

/**
 * Removes the journals that dead processes left. One that a finished turn's agent wrote to joins that turn first,
 * if `isLocked` says that the caller holds its checkout's lock.
 */
export async function recoverJournals(store: Store, isLocked: (turn: TurnRow) => boolean) {
  for (const { name, turnId } of abandonedJournals()) {
    const row = store.turns.get(turnId);
    const state = row && readTurnState(store, row);
    if (
      row &&
      state?.journal === name &&
      (row.task === null || hasFiles(store, row)) &&
      snapshotsOfTurn(store, row).isPinned(row.id)
    ) {
      if (row.phase !== 'done' || !isLocked(row)) continue;
      await addLateJournal(
        new TurnRecord(store, snapshotsOfTurn(store, row), row, await maskOfTurn(store, row)),
        name,
      );
    }
    removeJournal(name);
  }
}

/** Gives a turn whose host died its receipt. The caller holds the lock. */
export async function recoverTurn(store: Store, row: TurnRow) {
  const snapshots = snapshotsOfTurn(store, row);
  const { before, policy } = readTurnState(store, row);
  let lost = snapshots.isPinned(row.id) ? null : 'Its snapshot has expired.';
  // What can never be read again must not keep the workspace from its next turn.
  const giveUp = (cause: unknown) => {
    const error = toChimeraError(cause);
    if (!['damaged_object', 'snapshot_expired'].includes(error.code)) throw error;
    lost = error.message;
    return null;
  };
  const mask = lost ? null : await createMask(snapshots, before, policy).catch(giveUp);
  const record = new TurnRecord(store, snapshots, row, mask ?? (await createMask(snapshots, [], policy)));
  const { receipt, state } = record;
  const lastBeat = store.turns.lastBeat(row.seq);

  if (!hasFiles(store, row)) lost ??= 'The folder was missing.';
  if (!lost) {
    // What the executor announced after the last beat was never saved.
    const windows = state.windows && [...state.windows, { from: lastBeat, to: null, blind: true }];
    const evidence = { mentioned: new Set(state.mentioned), windows, diedAtMs: lastBeat + DYING_MS };
    await closeOperation(record, openKind(row), { evidence }).catch(giveUp);
  }
  // Holders of two folders inside the workspace can both get here.
  if ((store.turns.get(row.id)?.phase ?? 'done') === 'done') return;
  if (lost)
    record.list('uncovered', [
      { path: '.', reason: sentence`What the turn changed could not be recorded. ${lost}` },
    ]);
  record.emit({ event: 'changes', data: { changes: receipt.changes } });
  receipt.stopped_reason = 'interrupted';
  receipt.error = {
    code: 'interrupted',
    message: 'Chimera stopped before this turn had ended.',
    fix: lost
      ? 'Look through the workspace yourself: undo may not cover this turn.'
      : sentence`Look at it with \`chimera diff ${row.id}\`; \`chimera undo ${row.id}\` takes it back.`,
  };
  receipt.verdict = noVerdict('abstained', 'Chimera stopped before the checks had ended.');
  for (const permission of receipt.permissions.filter(({ answer }) => answer === 'pending')) {
    Object.assign(permission, { answer: 'denied', by: 'policy', reason: 'The turn ended first.' });
    record.emit({ event: 'permission', data: permission });
  }
  for (const question of receipt.questions?.filter(({ status }) => status === 'pending') ?? []) {
    Object.assign(question, { status: 'declined', reason: 'The turn ended first.' });
    record.emit({ event: 'question', data: question });
  }
  record.finish();
  if (policy.gitTrace) discardGitTrace(policy.gitTrace, { isMounted: receipt.sandbox.active });
}
