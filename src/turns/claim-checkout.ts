import type { Notice } from '../contract/event.ts';
import { isInside } from '../platform/paths.ts';
import type { Store } from '../store/store.ts';
import { lockWorkspace } from '../checkouts/lock.ts';
import { finishInterruptedUndo } from '../apply/undo.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import { recoverTurn } from './recovery.ts';

/** Checks that begin while someone already waits get this long, so that a quick suite still gives its verdict. */
const CHECKS_GRACE_MS = 5000;
const POLL_MS = 100;

interface Claim {
  waitMs: number;
  signal?: AbortSignal;
  onProgress?(notice: Notice): void;
  /** Why checks that hold the workspace give way. Left out, they are waited for. */
  stopChecks?: string;
}

const turnsAround = (store: Store, workspace: string) =>
  store.turns
    .unfinished()
    .filter(
      (turn) =>
        turn.race_id === null && (isInside(workspace, turn.workspace) || isInside(turn.workspace, workspace)),
    );

/** Takes the workspace's lock, then finishes whatever a dead holder left half done. */
export async function claimWorkspace(
  store: Store,
  workspace: string,
  claim: Claim,
): Promise<{ release(): void }> {
  const { waitMs, signal, stopChecks: reason } = claim;
  const arrivedAt = Date.now();
  const stopChecks = () => {
    for (const { seq, phase, phase_at } of reason ? turnsAround(store, workspace) : []) {
      const due = phase_at <= arrivedAt || phase_at < Date.now() - CHECKS_GRACE_MS;
      if (phase === 'verifying' && due) store.turns.signal(seq, { type: 'stop_checks', reason: reason! });
    }
  };
  const onWait = () =>
    claim.onProgress?.({
      code: 'waiting_for_workspace',
      message: `Waiting for another turn in ${workspace} to end.`,
    });
  stopChecks();
  const polling = setInterval(stopChecks, POLL_MS);
  const lock = await lockWorkspace(workspace, { waitMs, signal, onWait }).finally(() =>
    clearInterval(polling),
  );
  try {
    await finishInterruptedUndo(openSnapshots(workspace));
    // A live turn in or around this folder would hold the lock.
    for (const turn of turnsAround(store, workspace)) await recoverTurn(store, turn);
  } catch (error) {
    lock.release();
    throw error;
  }
  return lock;
}
