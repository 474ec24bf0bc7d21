import { finishInterrupted } from '../apply/journal.ts';
import { overlaps } from '../checkouts/checkout.ts';
import { lockCheckout } from '../checkouts/lock.ts';
import type { Notice } from '../contract/event.ts';
import { ChimeraError } from '../platform/errors.ts';
import type { FolderLock } from '../platform/folder-lock.ts';
import { sentence } from '../platform/sentence.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { recoverVerdict } from './verdicts/pending-verdict.ts';
import { recoverJournals, recoverTurn } from './recovery.ts';
import { shortId, subjectOf } from './report/receipt.ts';
import { checkoutOf } from './turn-state.ts';
import { unpark } from '../checkouts/task-folder.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import { loadSettings } from '../platform/config/load.ts';

/** Checks that begin while someone already waits get this long, so that a quick suite still gives its verdict. */
const CHECKS_GRACE_MS = 5000;
const NAMED_CHARACTERS = 60;

interface Claim {
  waitMs: number;
  signal?: AbortSignal;
  onProgress?(notice: Notice): void;
  /** Why checks that hold the checkout give way. Left out, they are waited for. */
  stopChecks?: string;
  /** The holder does not need a task's files. Otherwise a parked task gets its folder again. */
  mayBeParked?: boolean;
}

/** Whether work in either needs the other's lock. */
const sharesLock = (a: Checkout, b: Checkout) =>
  a.id === b.id || (a.kind === 'workspace' && b.kind === 'workspace' && overlaps(a.workspace, b.workspace));

const unfinishedAround = (store: Store, checkout: Checkout) =>
  store.turns.unfinished().filter((turn) => sharesLock(checkout, checkoutOf(store, turn)));

const holds = ({ phase }: TurnRow) => phase !== 'pending';

/** Takes the checkout's lock, then finishes whatever a dead holder left half done. */
export async function claimCheckout(store: Store, checkout: Checkout, claim: Claim): Promise<FolderLock> {
  const { waitMs, signal, stopChecks: reason } = claim;
  const arrivedAt = Date.now();
  const stopped = new Set<string>();
  const stopChecks = () => {
    for (const { seq, phase, phase_at } of reason ? unfinishedAround(store, checkout) : []) {
      const due = phase_at <= arrivedAt || phase_at < Date.now() - CHECKS_GRACE_MS;
      if (phase !== 'verifying' || !due || stopped.has(`${seq} ${phase_at}`)) continue;
      stopped.add(`${seq} ${phase_at}`);
      store.turns.signal(seq, { type: 'stop_checks', reason: reason! });
    }
  };
  const onRetry = (count: number) => {
    stopChecks();
    if (count === 0)
      claim.onProgress?.({
        code: 'waiting_for_workspace',
        message: sentence`Waiting for another turn in ${rootOf(checkout)} to end.`,
      });
  };
  stopChecks();
  const lock = await lockCheckout(checkout, { waitMs, signal, onRetry });
  if (!lock) throw busyError(store, checkout);
  try {
    if (checkout.kind === 'copy' && !claim.mayBeParked) await unparkTask(store, checkout);
    for (const other of store.journals.open().map((id) => store.checkouts.get(id)))
      if (sharesLock(checkout, other)) await finishInterrupted(store, other);
    // A live turn here would hold the lock, unless it is pending.
    for (const turn of unfinishedAround(store, checkout))
      await (holds(turn) ? recoverTurn : recoverVerdict)(store, turn);
    await recoverJournals(store, (turn) => sharesLock(checkout, checkoutOf(store, turn)));
  } catch (error) {
    lock.release();
    throw error;
  }
  return lock;
}

async function unparkTask(store: Store, { id, workspace }: Checkout) {
  const loaded = await loadSettings(workspace).catch(() => null);
  await unpark(store, store.tasks.get(id), loaded?.settings.snapshot ?? {});
}

function busyError(store: Store, checkout: Checkout) {
  const holder = unfinishedAround(store, checkout).findLast(holds);
  if (!holder) {
    return new ChimeraError('busy', {
      code: 'workspace_busy',
      message: sentence`Another turn is working in ${rootOf(checkout)}, or in a folder inside or around it.`,
      fix: 'Let it finish or cancel it. `--wait SECONDS` waits longer.',
    });
  }
  const receipt = store.turns.facts(holder.seq);
  return new ChimeraError('busy', {
    code: 'workspace_busy',
    message: sentence`Turn ${holder.id} is working in ${rootOf(checkoutOf(store, holder))}: ${subjectOf(receipt, NAMED_CHARACTERS)}`,
    fix: sentence`Let it finish, or stop it with \`chimera cancel ${shortId(holder.id)}\`. \`--wait SECONDS\` waits longer.`,
  });
}

/** Finishes the record of each turn whose process has died. A live one holds its checkout's lock, or its verdict's. */
export async function recoverAbandoned(store: Store, turns: TurnRow[]) {
  for (const turn of turns) {
    try {
      if (!holds(turn)) await recoverVerdict(store, turn);
      else (await claimCheckout(store, checkoutOf(store, turn), { waitMs: 0, mayBeParked: true })).release();
    } catch (error) {
      if (!(error instanceof ChimeraError && error.kind === 'busy')) throw error;
    }
  }
}
