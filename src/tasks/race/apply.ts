import { join } from 'node:path';
import { type CopyWork, mergeCopy } from '../../apply/merge-copy.ts';
import { findCheckout, snapshotsOf } from '../../checkouts/checkout.ts';
import type { ApplyRequest } from '../../contract/race.ts';
import type { Executor } from '../../executors/executor.ts';
import { ChimeraError, usageError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { maskConflicts } from '../../turns/secrets.ts';
import { checkoutOf, readTurnState, refuseExpired } from '../../turns/turn-state.ts';

const NAMED_PATHS = 10;

function workOf(store: Store, attempt: TurnRow, copiedAtMs: number): CopyWork {
  if (attempt.phase !== 'done') {
    const message = sentence`Attempt ${attempt.id} is still running.`;
    throw new ChimeraError('busy', { code: 'turn_running', message, fix: 'Wait for it, or cancel it.' });
  }
  refuseExpired(store, attempt);
  const operations = store.operations.ofTurn(attempt.seq);
  if (store.turns.summary(attempt.seq).changes.every(({ by }) => by === 'verifier'))
    throw usageError(
      'nothing_to_apply',
      sentence`Attempt ${attempt.id} changed no file.`,
      'Choose another attempt.',
    );
  return { operations, mentioned: readTurnState(store, attempt).mentioned, copiedAtMs };
}

/** What applying an attempt would do to the workspace as it is now. */
export async function previewApply(
  store: Store,
  attempt: TurnRow,
  copiedAtMs: number,
  { on_conflict, seen }: ApplyRequest,
) {
  const work = workOf(store, attempt, copiedAtMs);
  const checkout = findCheckout(store, attempt.workspace)!;
  const place = {
    owner: null,
    model: readTurnState(store, attempt).before,
    on_conflict,
    seen,
    dry_run: true,
  };
  using _ = await snapshotsOf(checkout).hold();
  return await maskConflicts(store, attempt, await mergeCopy(store, checkout, work, place));
}

/** An executor that merges an attempt's changes into the workspace as it is by then. */
export function applyExecutor(
  store: Store,
  attempt: TurnRow,
  copiedAtMs: number,
  { on_conflict, seen }: ApplyRequest,
): Executor {
  const work = workOf(store, attempt, copiedAtMs);
  return {
    external: null,
    guarantees: {
      kind: 'command',
      mediatesEverything: false,
      reportsToolCalls: false,
      logsOwnChanges: true,
      agent: null,
    },
    async run({ workspace, sessionId }, host) {
      const turn = store.turns.lastInSession(sessionId)!;
      const place = { owner: turn.seq, model: readTurnState(store, turn).before, on_conflict, seen };
      const result = await mergeCopy(store, checkoutOf(store, turn), work, place);
      const list = (entries: { path: string }[]) =>
        entries
          .slice(0, NAMED_PATHS)
          .map(({ path }) => path)
          .join(', ') + (entries.length > NAMED_PATHS ? ', …' : '');

      if (result.conflicts.length > 0) {
        throw new ChimeraError('incomplete', {
          code: 'apply_conflict',
          message: sentence`Nothing was applied: the attempt collides with later edits in ${list(result.conflicts)}.`,
          fix: sentence`Run \`chimera race apply ${attempt.id}\` with \`--on-conflict keep\` (yours stay) or \`--on-conflict overwrite\`.`,
        });
      }
      for (const path of [...result.restored, ...result.removed, ...result.merged])
        host.mention(join(workspace, path));
      const notice = (code: string, message: string) =>
        host.emit({ event: 'notice', data: { code, message } });
      if (result.merged.length > 0)
        notice(
          'apply_merged',
          sentence`Merged with later edits: ${list(result.merged.map((path) => ({ path })))}`,
        );
      if (result.kept.length > 0) notice('apply_kept', sentence`Left as they were: ${list(result.kept)}`);
      if (result.failed.length > 0) {
        throw new ChimeraError('incomplete', {
          code: 'apply_incomplete',
          message: sentence`Not applied: ${list(result.failed)}. ${result.failed[0]!.reason}`,
          fix: sentence`Remove the cause, then run \`chimera race apply ${attempt.id}\` again.`,
        });
      }
      return { stopped: 'end_turn' };
    },
  };
}
