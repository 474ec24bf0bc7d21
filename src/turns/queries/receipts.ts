import type { Receipt } from '../../contract/receipt.ts';
import type { SessionDetail } from '../../contract/session.ts';
import { markUndone } from '../../history/undone-changes.ts';
import type { NewOperation } from '../../store/operations.ts';
import type { Store } from '../../store/store.ts';
import { hasReceipt, type TurnRow } from '../../store/turns.ts';
import { findSession } from './find-turn.ts';
import { openKind, readOperations } from '../operations.ts';
import { maskOfTurn } from '../secrets.ts';
import { summarizeTurn } from '../summary.ts';
import { readTurnState, snapshotsOfTurn } from '../turn-state.ts';

/** A turn's receipt: what its process stored, the summary of its operations, and what the log says of it since. */
export function currentReceipt(store: Store, turn: TurnRow): Receipt {
  const {
    id = 0,
    state = 'applied',
    kind,
    kept = [],
    sentences,
  } = store.operations.latestTargeting(turn.seq) ?? {};
  const rechecked = store.turns.recheck(turn.seq, id);
  // Receipts from before the write log do not say.
  const { attribution = 'inferred', calls = [], network = null, ...stored } = store.turns.receipt(turn.seq);
  return store.answers.complete(turn.seq, {
    ...stored,
    ...(sentences && { sentences: [...(stored.sentences ?? []), ...sentences] }),
    ...(state === 'partial' && { changes: markUndone(store, turn.seq, stored.changes) }),
    attribution,
    ...(rechecked && { rechecked }),
    calls,
    network,
    workspace: turn.workspace,
    task: turn.task,
    ...(turn.replaced_by && { replaced_by: turn.replaced_by }),
    undone: state === 'undone',
    partly_undone: state === 'partial',
    ...(kind === 'undo' && kept.length > 0 && { undo_kept: kept }),
    expired: !snapshotsOfTurn(store, turn).isPinned(turn.id),
  });
}

/** A turn's operations. For one that runs, the last is what has happened on the disk so far, read without its lock. */
export async function operationsSoFar(store: Store, turn: TurnRow): Promise<NewOperation[]> {
  const operations = store.operations.ofTurn(turn.seq);
  if (hasReceipt(turn)) return operations;
  const state = readTurnState(store, turn);
  const view = {
    snapshots: snapshotsOfTurn(store, turn),
    state,
    receipt: store.turns.facts(turn.seq),
    operations,
  };
  const evidence = { mentioned: new Set(state.mentioned), windows: state.windows };
  return [...operations, ...(await readOperations(view, openKind(turn), { evidence })).operations];
}

/** The receipt that a running turn would get if it ended now, but for its verdict and its answer. */
export async function receiptSoFar(store: Store, turn: TurnRow): Promise<Receipt> {
  const operations = await operationsSoFar(store, turn);
  const { summary } = await summarizeTurn(
    snapshotsOfTurn(store, turn),
    readTurnState(store, turn),
    operations,
  );
  const mask = await maskOfTurn(store, turn, ...operations.slice(-1).map(({ after }) => after));
  return { ...currentReceipt(store, turn), ...mask.json(summary), running: true };
}

/** Rows that are read one by one, and so leave out a turn that is deleted meanwhile. */
export const oneByOne = (store: Store, turns: TurnRow[]) =>
  turns.values().filter(({ id }) => store.turns.get(id) !== undefined);

/** A conversation whose `turns` are read as they are asked for. */
export function sessionDetail(store: Store, id: string) {
  const session = findSession(store, id);
  const turns = oneByOne(store, store.turns.inSession(session.id)).map(
    (turn): SessionDetail['turns'][number] => {
      const receipt = currentReceipt(store, turn);
      const { message, started_at } = receipt;
      return {
        turn_id: turn.id,
        message,
        attachments: store.attachments.list(turn.seq),
        started_at,
        event_count: store.events.count(turn.seq),
        receipt: hasReceipt(turn) ? receipt : null,
      };
    },
  );
  return { ...session, features: store.sessions.features(session.id), turns };
}
