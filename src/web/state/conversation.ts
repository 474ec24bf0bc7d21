import { useEffect, useState, useSyncExternalStore } from 'react';
import { create } from 'zustand';
import type { AgentFeatures, ErrorInfo, SessionDetail, TurnEvent } from '../../client/index.ts';
import { addEvents, EMPTY_TIMELINE, type Timeline } from '../transcript/timeline.ts';
import { api } from './api.ts';
import { describeFailure } from './failure.ts';
import { noteFailure, useServer } from './server.ts';

interface Conversation {
  id: string | null;
  detail: SessionDetail | null;
  error: ErrorInfo | null;
  /** What the agent declared in a turn that is still running. */
  features: AgentFeatures | null;
}

const NONE: Conversation = { id: null, detail: null, error: null, features: null };

/** The conversation on the screen. */
export const useConversation = create(() => NONE);

/** The timeline of each turn whose events have been read. */
export const useTimelines = create<Record<string, Timeline>>(() => ({}));

let latestRead = 0;

export async function reloadConversation() {
  const { id } = useConversation.getState();
  if (!id) return;
  const read = ++latestRead;
  const result = await api.session(id).then(
    (detail) => ({ detail, error: null }),
    (error) => ({ error: describeFailure(error) }),
  );
  if (read === latestRead) useConversation.setState(result);
}

let ahead: SessionDetail | null = null;

/** Lets a conversation's page open complete, so that its composer misses no keystroke. */
export async function readAhead(id: string) {
  ahead = await api.session(id).catch(() => null);
}

export function useOpenConversation(id: string) {
  const revision = useServer((server) => server.revision);
  const summary = useServer((server) => server.sessions.find((session) => session.id === id));
  const [opening] = useState({ ...NONE, id, detail: ahead?.id === id ? ahead : null });
  useEffect(() => {
    useConversation.setState(opening);
    ahead = null;
    return () => {
      latestRead++;
      useConversation.setState(NONE);
      useTimelines.setState({}, true);
    };
  }, [opening]);
  useEffect(() => void reloadConversation(), [id, revision, summary]);
  const conversation = useConversation();
  return conversation.id === id ? conversation : opening;
}

const shownTurn = (turnId: string) =>
  useConversation.getState().detail?.turns.find((turn) => turn.turn_id === turnId);

/** Reads a turn's events from where its timeline ends, until the turn is done or `signal` aborts. */
export async function readEvents(turnId: string, signal?: AbortSignal) {
  const timeline = () => useTimelines.getState()[turnId] ?? EMPTY_TIMELINE;
  // History is drawn once, when all of it is here.
  const history = shownTurn(turnId)?.event_count ?? 0;
  const arrived: TurnEvent[][] = [];
  for await (const batch of api.eventBatches(turnId, {
    after: timeline().lastId,
    signal,
    reconnectMs: Infinity,
  })) {
    if (signal?.aborted) return;
    arrived.push(batch);
    if (batch.at(-1)!.id < history && batch.at(-1)!.event !== 'done') continue;
    const events = arrived.splice(0).flat();
    useTimelines.setState({ [turnId]: addEvents(timeline(), events) });
    for (const { event, data } of events) {
      if (event === 'features') useConversation.setState({ features: data });
      if (event === 'done' && shownTurn(turnId)?.receipt === null) void reloadConversation();
    }
  }
}

function onVisibility(changed: () => void) {
  document.addEventListener('visibilitychange', changed);
  return () => document.removeEventListener('visibilitychange', changed);
}

/** Keeps the last turn's timeline current. A hidden window lets go of its connection, and catches up later. */
export function useFollowedConversation(id: string) {
  const visible = useSyncExternalStore(onVisibility, () => !document.hidden);
  useEffect(() => {
    if (!visible) return;
    let followed: string | undefined;
    let stop = new AbortController();
    function follow({ detail }: Conversation) {
      const turnId = detail?.turns.at(-1)?.turn_id;
      if (turnId === followed) return;
      stop.abort();
      [followed, stop] = [turnId, new AbortController()];
      if (turnId) readEvents(turnId, stop.signal).catch(noteFailure);
    }
    follow(useConversation.getState());
    // The store tells this before the page is drawn, so the events load meanwhile.
    const unsubscribe = useConversation.subscribe(follow);
    return () => {
      unsubscribe();
      stop.abort();
    };
  }, [id, visible]);
}
