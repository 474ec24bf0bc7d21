import type { EventName, NewEvent, TurnEvent } from '../contract/event.ts';
import { keepHeapSmall } from '../platform/heap.ts';
import type { ChangeFeed } from './change-feed.ts';
import { packChanges, unpackChanges } from './packed-changes.ts';
import type { Sql } from './sql.ts';

/** `done` is stored without its data: that is the receipt, which a late write or an undo still changes. */
export type StoredEvent = NewEvent<Exclude<EventName, 'done'>> | { event: 'done'; data: null };
export type LoggedEvent = Exclude<TurnEvent, { event: 'done' }> | { id: number; event: 'done'; data: null };

/** An event with its data as it is stored. */
export interface EventText {
  id: number;
  event: EventName;
  json: string;
}

export function parseEvent({ id, event, json }: EventText) {
  const data = JSON.parse(json);
  return { id, event, data: event === 'changes' ? unpackChanges(data) : data } as LoggedEvent;
}

const BATCH = { events: 1000, characters: 1_000_000 };

/** One numbered log per turn. The live stream, a reconnect and the history all read it. */
export class EventTable {
  readonly #sql: Sql;
  readonly #feed: ChangeFeed;
  #charactersRead = 0;

  constructor(sql: Sql, feed: ChangeFeed) {
    this.#sql = sql;
    this.#feed = feed;
  }

  /** Call it inside a transaction. */
  append(seq: number, events: StoredEvent[]) {
    let id = this.count(seq);
    for (const { event, data } of events) {
      const text = JSON.stringify(event === 'changes' ? packChanges(data) : data);
      this.#sql.run('INSERT INTO events VALUES (?, ?, ?, ?)', seq, ++id, event, text);
    }
    queueMicrotask(() => this.#feed.emit(`events:${seq}`));
  }

  count(seq: number) {
    return this.#sql.one<{ id: number }>(
      'SELECT coalesce(max(id), 0) AS id FROM events WHERE turn_seq = ?',
      seq,
    )!.id;
  }

  /** The next events after `after`, bounded in count and size. */
  batch(seq: number, after: number): EventText[] {
    const query =
      'SELECT id, name AS event, data AS json FROM events WHERE turn_seq = ? AND id > ? ORDER BY id LIMIT ?';
    const events: EventText[] = [];
    let characters = 0;
    for (const row of this.#sql.each<EventText>(query, seq, after, BATCH.events)) {
      events.push(row);
      characters += row.json.length;
      if (characters > BATCH.characters) break;
    }
    if ((this.#charactersRead += characters) > BATCH.characters) keepHeapSmall();
    return events;
  }

  *batches(seq: number): Generator<LoggedEvent[]> {
    for (let events = this.batch(seq, 0); events.length > 0; events = this.batch(seq, events.at(-1)!.id))
      yield events.map(parseEvent);
  }

  replace(seq: number, id: number, data: unknown) {
    this.#sql.run('UPDATE events SET data = ? WHERE turn_seq = ? AND id = ?', JSON.stringify(data), seq, id);
  }

  /** The latest state of one permission request or question. */
  request<Name extends 'permission' | 'question'>(seq: number, name: Name, id: string) {
    const query = `SELECT data FROM events WHERE turn_seq = ? AND name = ? AND data ->> 'id' = ? ORDER BY id DESC LIMIT 1`;
    return this.#sql.json<Extract<TurnEvent, { event: Name }>['data']>(query, seq, name, id);
  }
}
