import type { Session } from '../contract/session.ts';
import type { Store } from '../store/store.ts';

const EVERY_MS = 500;

export type SessionActivity = { session: Session } | { deleted: string };

/** Calls back when a conversation or one of its turns changes, in any process. Gives the function that stops it. */
export function watchSessions(store: Store, listener: (activity: SessionActivity) => void): () => void {
  let seen = store.sessions.revision();
  const look = () => {
    const since = seen;
    seen = store.sessions.revision();
    if (seen > since) for (const session of store.sessions.changedSince(since)) listener({ session });
  };
  const onDeleted = (deleted: string) => listener({ deleted });
  const polling = store.feed.poll(EVERY_MS, look);
  store.feed.on('sessions', look).on('session_deleted', onDeleted);
  return () => {
    polling[Symbol.dispose]();
    store.feed.off('sessions', look).off('session_deleted', onDeleted);
  };
}
