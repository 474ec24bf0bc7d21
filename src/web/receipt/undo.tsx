import { create } from 'zustand';
import type { Receipt, UndoRequest, UndoResult } from '../../client/index.ts';
import { api } from '../state/api.ts';
import { reloadConversation } from '../state/conversation.ts';
import { readAgain } from '../state/server.ts';
import { openDialog } from '../ui/dialog.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { type ConflictChoice, ConflictDialog } from './conflict-dialog.tsx';
import { LaterTurnsDialog } from './later-turns.tsx';

export type Direction = 'undo' | 'redo';

interface Outcome {
  direction: Direction;
  request: UndoRequest;
  result: UndoResult;
  /** Of the receipt afterwards. Once that differs, another window or process has moved the turn. */
  state: string;
}

/** The newest undo or redo of a turn that has not ended. */
interface Pending {
  asked: string;
  /** With nothing if it has asked a question or reported an error. */
  ended: Promise<Outcome | void>;
}

const useUndoings = create<Record<string, { pending?: Pending; last?: Outcome }>>(() => ({}));

const stateOf = (receipt: Receipt | null | undefined) =>
  JSON.stringify([receipt?.undone, receipt?.partly_undone, receipt?.undo_kept]);

export function useUndoing(receipt: Receipt) {
  const { pending, last } = useUndoings((undoings) => undoings[receipt.turn_id]) ?? {};
  return { busy: !!pending, last: last?.state === stateOf(receipt) ? last : undefined };
}

/** The turns of other conversations that an undo of all later turns would take along. */
async function foreignTurns(receipt: Receipt, request: UndoRequest) {
  const preview = { ...request, dry_run: true, on_conflict: 'overwrite', seen: undefined } as const;
  const { turns } = await api.undo(receipt.revert_token, preview);
  return turns.filter(({ session_id }) => session_id !== receipt.session_id);
}

/** Waits for the turn's undos that are under way. `agreed` holds the turns of other conversations that the user has been asked about. */
export async function runUndo(
  receipt: Receipt,
  direction: Direction,
  request: UndoRequest = {},
  agreed: string[] = [],
) {
  const { turn_id: turnId, revert_token: token } = receipt;
  const pending = () => useUndoings.getState()[turnId]?.pending;
  const asked = JSON.stringify([direction, request, agreed]);
  // The second half of a double click.
  if (pending()?.asked === asked) return;

  async function attempt(): Promise<Outcome | void> {
    const others = direction === 'undo' && request.and_later ? await foreignTurns(receipt, request) : [];
    const ids = others.map(({ turn_id }) => turn_id);
    if (ids.some((id) => !agreed.includes(id)))
      return openDialog(
        <LaterTurnsDialog turns={others} onConfirm={() => runUndo(receipt, direction, request, ids)} />,
      );

    // What was undone in one step comes back in one.
    const together = direction === 'redo' && !request.paths && !request.hunks;
    const result = await api[direction](token, together ? { ...request, together } : request);
    if (result.conflicts.length > 0) {
      const choose = (choice: ConflictChoice) =>
        runUndo(receipt, direction, { ...request, ...choice }, agreed);
      return openDialog(
        <ConflictDialog action={direction} result={result} again={!!request.seen} onChoose={choose} />,
      );
    }
    const state = stateOf(await api.receipt(turnId));
    await reloadConversation();
    readAgain();
    return { direction, request, result, state };
  }

  // A question or a failure must be read before anything takes its place.
  const goOn = (earlier: Outcome | void) => (earlier?.result.failed.length === 0 ? attempt() : earlier);
  const ended = (pending()?.ended.then(goOn) ?? attempt()).catch(reportFailure);
  useUndoings.setState({ [turnId]: { pending: { asked, ended } } });
  const last = (await ended) ?? undefined;
  if (pending()?.ended === ended) useUndoings.setState({ [turnId]: { last } });
}
