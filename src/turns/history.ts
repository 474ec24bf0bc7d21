import { once } from 'node:events';
import type { TurnEvent } from '../contract/event.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { SessionDetail } from '../contract/session.ts';
import { ChimeraError } from '../platform/errors.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { undoState } from '../apply/undo.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import { claimWorkspace } from './claim-checkout.ts';
import { findSession } from './find.ts';
import { recoverTurn, unrecorded } from './recovery.ts';

const POLL_MS = 100;
/** A host that has beaten since then is not worth a try at its lock. */
const QUIET_MS = 150;
/** An attempt holds no lock, so only a long silence shows that it is dead. */
const ATTEMPT_QUIET_MS = 60_000;

/** The stored receipt, with what has happened to the turn since. */
export function currentReceipt(store: Store, turn: TurnRow): Receipt {
  const snapshots = openSnapshots(turn.workspace);
  const state = undoState(snapshots, turn.id);
  return store.answers.complete(turn.seq, {
    ...store.turns.receipt(turn.seq),
    undone: state === 'undone',
    partly_undone: state === 'partial',
    expired: !snapshots.isPinned(turn.id),
  });
}

/** Rows that are read one by one, and so leave out a turn that is deleted meanwhile. */
export const oneByOne = (store: Store, turns: TurnRow[]) =>
  turns.values().filter(({ id }) => store.turns.get(id) !== undefined);

/** Its `turns` are read as they are asked for. */
export function sessionDetail(store: Store, id: string) {
  const session = findSession(store, id);
  const turns = oneByOne(store, store.turns.inSession(session.id)).map(
    (turn): SessionDetail['turns'][number] => {
      const receipt = currentReceipt(store, turn);
      const { message, started_at } = receipt;
      return {
        turn_id: turn.id,
        message,
        started_at,
        event_count: store.events.count(turn.seq),
        receipt: turn.phase === 'done' ? receipt : null,
      };
    },
  );
  return { ...session, features: store.sessions.features(session.id), turns };
}

/** Finishes the record of each turn whose host has died. A live one holds its workspace's lock. */
export async function recoverAbandoned(store: Store, turns: TurnRow[]) {
  for (const turn of turns) {
    if (turn.race_id !== null) {
      if (
        Date.now() - store.turns.lastBeat(turn.seq) > ATTEMPT_QUIET_MS &&
        store.turns.get(turn.id)?.phase !== 'done'
      )
        await recoverTurn(store, turn);
      continue;
    }
    try {
      (await claimWorkspace(store, turn.workspace, { waitMs: 0 })).release();
    } catch (error) {
      if (!(error instanceof ChimeraError && error.kind === 'busy')) throw error;
    }
  }
}

/** A turn's events in batches: its history, then what comes, up to `done`. Any process may be running it. */
export async function* followEvents(
  store: Store,
  turn: TurnRow,
  after: number,
  signal?: AbortSignal,
): AsyncGenerator<TurnEvent[]> {
  while (!signal?.aborted) {
    const row = store.turns.get(turn.id);
    const batch = store.events.batch(turn.seq, after);
    if (batch.length > 0) {
      yield batch.map((event) =>
        event.event === 'done' ? { ...event, data: currentReceipt(store, turn) } : event,
      );
      after = batch.at(-1)!.id;
      continue;
    }
    if (!row || row.phase === 'done') return;
    if (
      (await written(store, `events:${turn.seq}`)) ||
      Date.now() - store.turns.lastBeat(turn.seq) <= QUIET_MS
    )
      continue;
    try {
      await recoverAbandoned(store, [row]);
    } catch (error) {
      // Nothing can be stored, and the reader must still be told how it ended.
      const receipt = unrecorded(currentReceipt(store, turn), error);
      yield [
        { id: after + 1, event: 'error', data: receipt.error! },
        { id: after + 2, event: 'done', data: receipt },
      ];
      return;
    }
  }
}

/** Waits for this process to write, or for the time to look whether another has. */
async function written(store: Store, name: string) {
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), POLL_MS);
  const heard = await once(store.written, name, { signal: giveUp.signal }).catch(() => null);
  clearTimeout(timer);
  return heard !== null;
}
