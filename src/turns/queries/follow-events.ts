import type { TurnEvent } from '../../contract/event.ts';
import { type EventText, parseEvent } from '../../store/events.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { recoverAbandoned } from '../claim-checkout.ts';
import { currentReceipt } from './receipts.ts';
import { unrecorded } from '../recovery.ts';

/** A host that has beaten since then is not worth a try at its lock. */
const QUIET_MS = 150;

const parsed = (event: EventText | TurnEvent) => ('json' in event ? (parseEvent(event) as TurnEvent) : event);

/**
 * A turn's events in batches: its history, then what comes, up to `done`. Any process may be running it.
 * Those that are sent as they are stored stay text, since a server only passes them on.
 */
export async function* followEventTexts(
  store: Store,
  turn: TurnRow,
  after: number,
  signal?: AbortSignal,
): AsyncGenerator<(EventText | TurnEvent)[]> {
  while (!signal?.aborted) {
    const row = store.turns.get(turn.id);
    const batch = store.events.batch(turn.seq, after);
    if (batch.length > 0) {
      yield batch.map((text) => {
        if (text.event === 'done') return { id: text.id, event: 'done', data: currentReceipt(store, turn) };
        return text.event === 'changes' ? parsed(text) : text;
      });
      after = batch.at(-1)!.id;
      continue;
    }
    if (!row || row.phase === 'done') return;
    if (
      (await store.feed.next(`events:${turn.seq}`)) ||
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

export async function* followEvents(...what: Parameters<typeof followEventTexts>) {
  for await (const batch of followEventTexts(...what)) yield batch.map(parsed);
}
