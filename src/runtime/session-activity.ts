import type { Session } from '../contract/session.ts';
import type { Runtime } from './runtime.ts';

const EVERY_MS = 500;
/** A running turn's process says many times a second that it is alive. */
const SILENT_MS = 1000;

/** `lists`: a race or a task came, went or was applied, or another process deleted a conversation. */
export type SessionActivity = { session: Session } | { deleted: string } | { lists: true };

/** Calls back when a conversation or one of its turns changes, in any process. Gives the function that stops it. */
export function watchSessions(runtime: Runtime, listener: (activity: SessionActivity) => void): () => void {
  const { store } = runtime;
  let seen = store.sessions.revision();
  let lists = { races: store.races.revision() + store.tasks.revision(), sessions: store.sessions.count() };
  let recovering = false;
  const look = () => {
    const since = seen;
    seen = store.sessions.revision();
    if (seen > since) for (const session of store.sessions.changedSince(since)) listener({ session });
  };
  function lookAtLists() {
    const before = lists;
    lists = { races: store.races.revision() + store.tasks.revision(), sessions: store.sessions.count() };
    if (lists.races !== before.races || lists.sessions < before.sessions) listener({ lists: true });
  }
  /** A process that was killed announces nothing. */
  function finishAbandoned() {
    const silent = store.turns
      .unfinished()
      .filter(({ seq }) => Date.now() - store.turns.lastBeat(seq) > SILENT_MS);
    if (recovering || silent.length === 0) return;
    recovering = true;
    runtime.track(runtime.recover(silent).finally(() => (recovering = false)));
  }
  const onDeleted = (deleted: string) => {
    lists.sessions--;
    listener({ deleted });
  };
  const polling = store.feed.poll(EVERY_MS, () => {
    look();
    lookAtLists();
    finishAbandoned();
  });
  store.feed.on('sessions', look).on('session_deleted', onDeleted);
  return () => {
    polling[Symbol.dispose]();
    store.feed.off('sessions', look).off('session_deleted', onDeleted);
  };
}
