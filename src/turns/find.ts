import type { Session } from '../contract/session.ts';
import { quoteArgument } from '../platform/argv.ts';
import { notFound, usageError } from '../platform/errors.ts';
import { isInside } from '../platform/paths.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';

const LIST_TURNS = 'See `chimera log` for the turns of this workspace.';

/** By id or unique prefix. */
export function findTurn(store: Store, prefix: string): TurnRow {
  const [turn, ...others] = prefix ? store.turns.withPrefix(prefix) : [];
  if (!turn) throw notFound('unknown_turn', `There is no turn "${prefix}".`, LIST_TURNS);
  if (others.length === 0) return turn;
  const ids = [turn, ...others].map(({ id }) => id).join(', ');
  throw usageError('ambiguous_turn', `Several turns begin with "${prefix}": ${ids}.`, 'Give more of the id.');
}

export function latestTurn(store: Store, workspace: string): TurnRow {
  const [turn] = store.turns.inWorkspace(workspace, { limit: 1 });
  if (turn) return turn;
  // Without git, each folder is a workspace of its own, so a `cd` leaves the turns behind.
  const near = store.sessions
    .workspaces()
    .find((other) => isInside(other, workspace) || isInside(workspace, other));
  const fix = near
    ? `For the turns in ${near}, add -C ${quoteArgument(near)}`
    : 'Start one with `chimera run`, or name another workspace with -C.';
  throw notFound('no_turns', `No turn has run in ${workspace}.`, fix);
}

export function turnByToken(store: Store, token: string): TurnRow {
  const turn = store.turns.byToken(token);
  if (turn) return turn;
  throw notFound(
    'unknown_revert_token',
    'No turn has that revert token.',
    "Use the revert_token of the turn's receipt.",
  );
}

/** By id or unique prefix. */
export function findSession(store: Store, prefix: string): Session {
  const [id, other] = prefix ? store.sessions.idsWithPrefix(prefix) : [];
  if (other)
    throw usageError(
      'ambiguous_session',
      `Several conversations begin with "${prefix}".`,
      'Give more of the id.',
    );
  if (id) return store.sessions.get(id)!;
  throw notFound(
    'unknown_session',
    `There is no conversation "${prefix}".`,
    "Use a receipt's session_id, or leave it out to start a new one.",
  );
}
