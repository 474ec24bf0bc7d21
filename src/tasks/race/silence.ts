import type { ErrorInfo } from '../../contract/error.ts';
import type { Store } from '../../store/store.ts';
import { sentence } from '../../platform/sentence.ts';

/** The limit while no attempt has won. It is long, since a slow build or model sends no event either. */
const ALONE_MS = 15 * 60_000;
const BEHIND_A_WINNER_MS = 60_000;

/** With a winner, an attempt may stay silent for as long as that one took in all, and at least a minute. */
export const silenceLimitMs = (winnerMs: number | null) =>
  winnerMs === null ? ALONE_MS : Math.min(ALONE_MS, Math.max(BEHIND_A_WINNER_MS, winnerMs));

/** Gives a check, to be called now and then, of whether an attempt's executor seems to hang. */
export function watchSilence(store: Store, turnId: string) {
  let heard = { events: -1, atMs: 0 };
  return (limitMs: number, nowMs = performance.now()): ErrorInfo | null => {
    const turn = store.turns.get(turnId);
    if (!turn) return null;
    const events = store.events.count(turn.seq);
    // The checks have a time limit of their own, and a person may take any time to answer.
    const working = turn.phase === 'executing' && store.sessions.get(turn.session_id)?.status !== 'waiting';
    if (events !== heard.events || !working) heard = { events, atMs: nowMs };
    if (nowMs - heard.atMs < limitMs) return null;
    return {
      code: 'attempt_silent',
      message: sentence`It was stopped after ${Math.round(limitMs / 1000)} s without a sign of life.`,
      fix: 'With `--timeout SECONDS`, that is the only limit.',
    };
  };
}
