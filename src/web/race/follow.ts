import { useEffect, useState } from 'react';
import type { ErrorInfo, Race } from '../../client/index.ts';
import { api } from '../state/api.ts';
import { readEvents } from '../state/conversation.ts';
import { describeFailure } from '../state/failure.ts';
import { loadRaces, noteFailure, useServer } from '../state/server.ts';

const LOOK_MS = 400;

/** Lanes take turns on one connection. With a stream each, four would use up the six that a browser allows. */
async function watchLanes(turnIds: string[], signal: AbortSignal) {
  while (!signal.aborted) {
    for (const turnId of turnIds) {
      const look = AbortSignal.any([signal, AbortSignal.timeout(LOOK_MS)]);
      await readEvents(turnId, look);
      if (!look.aborted) await new Promise((resolve) => look.addEventListener('abort', resolve));
    }
  }
}

export function useRace(id: string) {
  const [race, setRace] = useState<Race>();
  const [error, setError] = useState<ErrorInfo>();
  useEffect(() => {
    const stop = new AbortController();
    async function follow() {
      void loadRaces();
      for await (const state of api.races.events(id, { signal: stop.signal, reconnectMs: Infinity }))
        setRace(state);
      await loadRaces();
    }
    follow().catch((failure) => setError(describeFailure(failure)));
    return () => stop.abort();
  }, [id]);

  // The stream ends with the race. Applying an attempt, or undoing that, shows as news of a conversation.
  const { sessions, races } = useServer();
  const ended = !!race && race.status !== 'running';
  useEffect(() => {
    if (!ended) return;
    const stop = new AbortController();
    api.races.get(id).then(
      (state) => stop.signal.aborted || setRace(state),
      (failure) => stop.signal.aborted || setError(describeFailure(failure)),
    );
    return () => stop.abort();
  }, [id, ended, sessions, races]);

  const running = race?.lanes
    .flatMap(({ status, turn_id }) => (status === 'running' && turn_id) || [])
    .join();
  useEffect(() => {
    if (!running) return;
    const stop = new AbortController();
    watchLanes(running.split(','), stop.signal).catch(noteFailure);
    return () => stop.abort();
  }, [running]);
  return { race, error };
}
