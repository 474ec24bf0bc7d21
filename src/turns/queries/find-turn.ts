import { checkoutsAround, findCheckout, overlaps, snapshotsOf } from '../../checkouts/checkout.ts';
import { foldersAbove } from '../../client/folders-above.ts';
import type { Session } from '../../contract/session.ts';
import { entryChange } from '../../history/changes.ts';
import { quoteArgument } from '../../platform/argv.ts';
import { notFound, usageError } from '../../platform/errors.ts';
import { isInside, workspacePath } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import { type EntryChange, sameEntry } from '../../snapshots/entry.ts';
import { isAtOrBelow } from '../../snapshots/version.ts';
import type { Checkout } from '../../store/checkouts.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { rootOf } from '../../checkouts/task-paths.ts';

const LIST_TURNS = 'See `chimera log` for the turns of this workspace.';

/** By id or unique prefix. */
export function findTurn(store: Store, prefix: string): TurnRow {
  const [turn, ...others] = prefix ? store.turns.withPrefix(prefix) : [];
  if (!turn) throw notFound('unknown_turn', sentence`There is no turn "${prefix}".`, LIST_TURNS);
  if (others.length === 0) return turn;
  const ids = [turn, ...others].map(({ id }) => id).join(', ');
  throw usageError(
    'ambiguous_turn',
    sentence`Several turns begin with "${prefix}": ${ids}.`,
    'Give more of the id.',
  );
}

/** Newest first. */
export function turnsIn(store: Store, workspace: string, { limit }: { limit?: number } = {}): TurnRow[] {
  const checkout = findCheckout(store, workspace);
  return checkout ? store.turns.inWorkspace(checkout.id, { limit }) : [];
}

/** Newest first: the turns that changed a file or folder, in this workspace or in one inside or around it. */
export function turnsChanging(store: Store, workspace: string, absolute: string): TurnRow[] {
  return checkoutsAround(store, workspace)
    .filter((checkout) => overlaps(rootOf(checkout), absolute))
    .flatMap((checkout) =>
      turnsChangingIn(
        store,
        checkout,
        isInside(rootOf(checkout), absolute) ? workspacePath(rootOf(checkout), absolute) : '',
      ),
    )
    .sort((a, b) => b.seq - a.seq);
}

/** Newest first: a checkout's turns that changed a file, or anything in a folder. `path` is relative to the workspace. */
export function turnsChangingIn(store: Store, checkout: Checkout, path: string): TurnRow[] {
  const spelt = (text: string) => JSON.stringify(text);
  // A vast ignored folder is listed as one entry.
  const above = foldersAbove(path);
  const texts = path ? [spelt(path), spelt(`${path}/`).slice(0, -1), ...above.map(spelt)] : ['"path":'];
  const isThere = (change: { path: string }) => !path || isAtOrBelow(path, change.path);
  return store.turns.withSummaryText(checkout.id, texts).filter((turn) => {
    const { changes, folders } = store.turns.summary(turn.seq);
    const own = changes.filter(({ by }) => by !== 'unknown');
    if (own.some(isThere) || folders.some(isThere)) return true;
    if (!own.some((change) => change.count && above.includes(change.path))) return false;
    const snapshots = snapshotsOf(checkout);
    const differs = ({ before, after }: EntryChange) =>
      !sameEntry(before, after) ||
      (before?.type === 'folder' && after?.type === 'folder' && before.hash !== after.hash);
    return (
      !snapshots.isPinned(turn.id) ||
      store.operations.ofTurn(turn.seq).some((operation) => differs(entryChange(snapshots, operation, path)))
    );
  });
}

export function latestTurn(store: Store, workspace: string): TurnRow {
  const [turn] = turnsIn(store, workspace, { limit: 1 });
  if (turn) return turn;
  // Without git, each folder is a workspace of its own, so a `cd` leaves the turns behind.
  const near = store.sessions.workspaces().find((other) => other !== workspace && overlaps(other, workspace));
  const fix = near
    ? `For the turns in ${near}, add -C ${quoteArgument(near)}`
    : 'Start one with `chimera run`, or name another workspace with -C.';
  throw notFound('no_turns', sentence`No turn has run in ${workspace}.`, fix);
}

/** What a plain redo means: a turn of the latest undo that still stands, unless a turn has run since. */
export function latestUndone(store: Store, workspace: string): TurnRow {
  const latest = latestTurn(store, workspace);
  const log = store.operations;
  const since = log.ofTurn(latest.seq)[0]?.id ?? Number.MAX_SAFE_INTEGER;
  const undone = log
    .targetsOf(latest.checkout_id, since)
    .map((seq) => ({ seq, undo: log.latestTargeting(seq)! }))
    // An undo from before the log has no snapshots of its own, and no known place in it.
    .filter(({ undo }) => undo.state !== 'applied' && undo.before !== undo.after)
    .sort((a, b) => a.undo.id - b.undo.id);
  return undone.length > 0 ? store.turns.bySeq(undone.at(-1)!.seq)! : latest;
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
      sentence`Several conversations begin with "${prefix}".`,
      'Give more of the id.',
    );
  if (id) return store.sessions.get(id)!;
  throw notFound(
    'unknown_session',
    sentence`There is no conversation "${prefix}".`,
    "Use a receipt's session_id, or leave it out to start a new one.",
  );
}
