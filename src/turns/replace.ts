// Editing a message: its turn and the conversation's later ones are undone, and a new turn takes their place.
// They stay in the store, marked as replaced, and no executor is told of them again.
import type { Notice } from '../contract/event.ts';
import { stateAt } from '../executors/checkpoint.ts';
import { undoState } from '../history/undo-state.ts';
import { ChimeraError, toChimeraError, usageError } from '../platform/errors.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import { firstFew } from '../platform/text/clip.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { findTurn } from './queries/find-turn.ts';
import type { TurnPlan } from './plan.ts';
import { changedAnything, shortId } from './report/receipt.ts';
import type { TurnState } from './turn-state.ts';
import { reverseUnderLock } from './undo.ts';

const NAMED_PATHS = 10;

export interface Replacement {
  notices: Notice[];
  /** Call it inside the transaction that records the new turn. */
  commit(turnId: string): void;
  /** For a failure between the undo and the new turn. */
  explain(cause: unknown): unknown;
}

/** A turn whose message can be edited, by id or unique prefix. */
export function replaceableTurn(store: Store, prefix: string): TurnRow {
  const turn = findTurn(store, prefix);
  if (turn.replaced_by !== null)
    throw usageError(
      'turn_replaced',
      sentence`Turn ${shortId(turn.id)} has been replaced already, by turn ${shortId(turn.replaced_by)}.`,
      'Edit that one, or an earlier one.',
    );
  if (store.turns.facts(turn.seq).executor === 'command')
    throw usageError(
      'not_a_message',
      sentence`Turn ${shortId(turn.id)} ran a command, and has no message to edit.`,
      'Undo it instead.',
    );
  return turn;
}

const named = (items: { path: string }[]) =>
  firstFew(
    items.map(({ path }) => path),
    NAMED_PATHS,
  );

/** Undoes the turns that give way, as one step. The caller holds the checkout's lock. A conflict changes nothing. */
export async function beginReplacement(
  store: Store,
  { replaces, onConflict }: TurnPlan,
  signal?: AbortSignal,
): Promise<Replacement> {
  // Another edit may have come first while this one waited for the lock.
  const first = replaceableTurn(store, replaces!);
  const turns = store.turns.standing(first.session_id, first.seq - 1);
  const worked = turns.filter(
    ({ seq }) => undoState(store, seq) !== 'undone' && changedAnything(store.turns.receipt(seq)),
  );
  const result =
    worked.length > 0
      ? await reverseUnderLock(store, 'undo', worked, { on_conflict: onConflict }, signal)
      : null;
  const { conflicts = [], failed = [], kept = [] } = result ?? {};
  if (conflicts.length > 0)
    throw new ChimeraError('incomplete', {
      code: 'edit_conflict',
      message: sentence`Nothing was changed or sent: undoing the turns from that message on collides with later edits in ${named(conflicts)}.`,
      fix: 'Edit it again with `--on-conflict keep` (yours stay) or `--on-conflict overwrite`.',
    });
  if (failed.length > 0)
    throw new ChimeraError('incomplete', {
      code: 'edit_incomplete',
      message: joinSentences(
        sentence`Nothing was sent: the undo could not finish in ${named(failed)}.`,
        failed[0]!.reason,
      ),
      fix: 'Remove the cause, then send the message again.',
    });
  const notices: Notice[] =
    kept.length > 0
      ? [
          {
            code: 'edit_kept',
            message: sentence`The undo of the replaced turns left these as they were: ${named(kept)}`,
          },
        ]
      : [];
  return {
    notices,
    commit(turnId) {
      takeContextsBack(store, turns);
      for (const { seq } of turns) store.turns.markReplaced(seq, turnId);
    },
    explain(cause) {
      if (!result) return cause;
      const { kind, info } = toChimeraError(cause);
      const message = joinSentences(
        info.message,
        'The turns from the edited message on are undone, and can be redone.',
      );
      return new ChimeraError(kind, { ...info, message }, { cause });
    },
  };
}

/** Each executor that took part in `turns` goes back to what it knew before its first one. */
function takeContextsBack(store: Store, turns: TurnRow[]) {
  const sessionId = turns[0]!.session_id;
  const { contexts } = store;
  const before = turns.map(({ seq }) => ({
    ...store.turns.state<TurnState>(seq).context,
    kind: store.turns.facts(seq).executor,
  }));
  for (const executor of contexts.executors(sessionId)) {
    // A turn with no checkpoint may have been any executor's.
    const first = before.find((context) => (context.executor ?? executor) === executor);
    if (!first) continue;
    const state = first.seen && stateAt(first.kind, first.checkpoint, contexts.state(sessionId, executor));
    contexts.reset(sessionId, executor, state ? { state, seen: first.seen! } : null);
  }
}
