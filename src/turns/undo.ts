import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { emptyResult } from '../apply/result.ts';
import type { UndoableTurn } from '../apply/turn-pass.ts';
import { reverseTurns } from '../apply/undo.ts';
import { checkoutsAround } from '../checkouts/checkout.ts';
import type { PathReason } from '../contract/error.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Direction, MovedTurn, UndoRequest, UndoResult } from '../contract/undo.ts';
import { lastRead } from '../history/changes.ts';
import { undoState } from '../history/undo-state.ts';
import { loadSettings } from '../platform/config/load.ts';
import { ChimeraError, toChimeraError, usageError } from '../platform/errors.ts';
import { realFolder } from '../platform/find-workspace.ts';
import { isInside, workspacePath } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import { defaultSettings } from '../platform/settings.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { claimCheckout } from './claim-checkout.ts';
import { findTurn } from './queries/find-turn.ts';
import type { TurnContext } from './plan.ts';
import { currentReceipt } from './queries/receipts.ts';
import { shortId, subjectOf, whoRan } from './report/receipt.ts';
import { maskConflicts } from './secrets.ts';
import { checkoutOf, readTurnState, refuseExpired, snapshotsOfTurn, type TurnState } from './turn-state.ts';

export type ReverseContext = Pick<TurnContext, 'signal' | 'onProgress'> & {
  /** Seconds to wait for a busy workspace. */ wait?: number;
};

const NAMED_CHARACTERS = 200;

const cameFirst = (direction: Direction) =>
  sentence`${direction === 'undo' ? sentence`An undo` : sentence`A redo`} came before the checks had ended.`;

/** Undoes or redoes a turn, with the others that the request takes along. */
export async function reverseTurn(
  store: Store,
  direction: Direction,
  turn: TurnRow,
  request: UndoRequest,
  context: ReverseContext = {},
): Promise<UndoResult> {
  const { workspace } = turn;
  const snapshots = snapshotsOfTurn(store, turn);
  // A folder that has moved since must not be half rebuilt in its old place. One that the turn deleted is.
  const left = () => lastRead(store.operations.ofTurn(turn.seq)) ?? readTurnState(store, turn).before;
  if (turn.task === null && !existsSync(workspace) && snapshots.entry(left(), '')) realFolder(workspace);
  const checkout = checkoutOf(store, turn);

  const run = async () => {
    if (request.from_call !== undefined) checkFromCall(currentReceipt(store, turn), direction, request);
    const turns = chosenTurns(store, direction, findTurn(store, turn.id), request);
    const result = await reverseUnderLock(store, direction, turns, request, context.signal);
    if (request.and_later && direction === 'undo' && turn.task === null)
      result.kept.push(...laterTurnsNearby(store, checkout, turn));
    return maskConflicts(store, turn, result);
  };
  // A preview must not stop the checks, nor wait for them.
  if (request.dry_run && (turn.task === null || existsSync(snapshots.root))) return run();

  // A config that the turn broke must not stand in the way of undoing it.
  const { settings } = await loadSettings(workspace).catch(() => ({ settings: defaultSettings() }));
  const lock = await claimCheckout(store, checkout, {
    waitMs: (context.wait ?? settings.wait) * 1000,
    signal: context.signal,
    stopChecks: cameFirst(direction),
    onProgress: context.onProgress,
  });
  return run().finally(lock.release);
}

/** Moves `turns`, oldest first, as one step. Unless it is a dry run, the caller holds their checkout's lock. */
export async function reverseUnderLock(
  store: Store,
  direction: Direction,
  turns: TurnRow[],
  request: UndoRequest,
  signal?: AbortSignal,
): Promise<UndoResult> {
  const checkout = checkoutOf(store, turns[0]!);
  using _ = await snapshotsOfTurn(store, turns[0]!).hold(signal);
  const undoable = turns.map((each) => undoableTurn(store, each));
  try {
    const { result, moved } = await reverseTurns(store, checkout, direction, undoable, request);
    // Nobody waits for the verdict on work that is gone, and later checks would wait for these.
    for (const { seq, phase } of direction === 'undo' && !request.dry_run ? turns : [])
      if (phase === 'pending' && undoState(store, seq) === 'undone')
        store.turns.signal(seq, { type: 'stop_checks', reason: cameFirst(direction) });
    result.turns = turns.filter(({ seq }) => moved.has(seq)).map((each) => describeTurn(store, each));
    return result;
  } catch (error) {
    const { code, message, fix } = toChimeraError(error);
    if (code !== 'damaged_object' && code !== 'disk_full') throw error;
    // It stopped before it knew its paths, and wrote nothing.
    const paths = new Set(
      turns.flatMap(({ seq }) => store.turns.summary(seq).changes.map(({ path }) => path)),
    );
    const failed = [...(paths.size > 0 ? paths : ['.'])].map((path) => ({
      path,
      reason: sentence`${message} ${fix}`,
    }));
    return { ...emptyResult(), ok: false, failed };
  }
}

function checkFromCall(
  { calls, attribution }: Receipt,
  direction: Direction,
  { from_call = 1, and_later, hunks }: UndoRequest,
) {
  if (direction === 'redo' || and_later || hunks?.length)
    throw usageError(
      'bad_usage',
      'Only a plain undo can start from a tool call.',
      'Leave out the call, or the other choice.',
    );
  if (from_call > calls.length)
    throw usageError(
      'no_such_call',
      sentence`The turn has no tool call ${from_call}.`,
      'Its receipt lists the calls with their numbers.',
    );
  if (attribution !== 'observed')
    throw usageError(
      'calls_not_observed',
      'This turn ran without the write log, so what each call changed is not known.',
      'Undo the whole turn, or some of its files.',
    );
}

/** Oldest first. */
function chosenTurns(
  store: Store,
  direction: Direction,
  turn: TurnRow,
  { and_later, together }: UndoRequest,
) {
  if (and_later) return store.turns.inWorkspace(turn.checkout_id, { from: turn.seq }).reverse();
  const log = store.operations;
  const undo = together && direction === 'redo' ? log.latestTargeting(turn.seq) : undefined;
  if (undo?.kind !== 'undo') return [turn];
  // A turn that has been moved on its own since is no longer part of that step.
  const group = log
    .targetsOf(undo.checkout_id, undo.id, undo.id)
    .filter((seq) => log.latestTargeting(seq)!.id === undo.id);
  return group.map((seq) => store.turns.bySeq(seq)!);
}

function undoableTurn(store: Store, turn: TurnRow): UndoableTurn {
  refuseExpired(store, turn);
  const operations = store.operations.ofTurn(turn.seq);
  if (operations.length === 0 && turn.phase !== 'done') {
    throw new ChimeraError('busy', {
      code: 'turn_running',
      message: sentence`Turn ${turn.id} is still running.`,
      fix: 'Wait for it, or cancel it.',
    });
  }
  const { mentioned, policy } = store.turns.state<TurnState>(turn.seq);
  return {
    seq: turn.seq,
    operations,
    mentioned,
    hasMoved: policy.workspace !== snapshotsOfTurn(store, turn).root,
  };
}

function describeTurn(store: Store, { id, session_id, seq }: TurnRow): MovedTurn {
  const receipt = store.turns.facts(seq);
  return { turn_id: id, session_id, agent: whoRan(receipt), message: subjectOf(receipt, NAMED_CHARACTERS) };
}

/** A workspace inside or around this one has a history of its own, so its later turns are named and not undone. */
function laterTurnsNearby(store: Store, checkout: Checkout, since: TurnRow): PathReason[] {
  const nearby = checkoutsAround(store, checkout.workspace).filter(
    ({ workspace }) => workspace !== checkout.workspace,
  );
  return nearby.flatMap(({ id, workspace }) => {
    const reachesHere = ({ path }: { path: string }) => isInside(checkout.workspace, join(workspace, path));
    const stands = ({ seq }: TurnRow) => {
      const { changes, folders, git } = store.turns.summary(seq);
      return (
        undoState(store, seq) !== 'undone' && (git.length > 0 || [...changes, ...folders].some(reachesHere))
      );
    };
    return store.turns
      .inWorkspace(id, { from: since.seq })
      .filter(stands)
      .map((turn) => ({
        path: workspacePath(checkout.workspace, workspace),
        reason: sentence`Turn ${turn.id} ran later, with that folder as its workspace. \`chimera undo ${shortId(turn.id)}\` takes it back.`,
      }));
  });
}
