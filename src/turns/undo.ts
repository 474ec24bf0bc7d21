import { existsSync } from 'node:fs';
import type { UndoRequest, UndoResult } from '../contract/undo.ts';
import { loadSettings } from '../platform/config/load.ts';
import { ChimeraError, toChimeraError, usageError } from '../platform/errors.ts';
import { realFolder } from '../platform/find-workspace.ts';
import { defaultSettings } from '../platform/settings.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { emptyResult } from '../apply/conclude.ts';
import { redoTurns, undoTurns } from '../apply/undo.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import { claimWorkspace } from './claim-checkout.ts';
import { findTurn } from './find.ts';
import { refuseAttempt, type TurnContext } from './plan.ts';
import { latestSnapshot, type TurnState, turnSpans } from './turn-state.ts';

export type ReverseContext = Pick<TurnContext, 'signal' | 'onProgress'> & {
  /** Seconds to wait for a busy workspace. */ wait?: number;
};

/** Enough for the agent to be told what went back. */
const REMEMBERED_PATHS = 200;

/** A turn's spans, for as long as its snapshots are kept. */
export function keptSpans(store: Store, turn: TurnRow) {
  const spans = turnSpans(turn.id, store.turns.state<TurnState>(turn.seq));
  if (!openSnapshots(turn.workspace).isPinned(turn.id)) {
    const fix = 'To keep turns longer, raise store.quota_bytes or store.keep_days in the config.';
    throw usageError('turn_expired', `Turn ${turn.id} has expired: its snapshots were freed.`, fix);
  }
  if (spans.spans.length === 0 && turn.phase !== 'done') {
    throw new ChimeraError('busy', {
      code: 'turn_running',
      message: `Turn ${turn.id} is still running.`,
      fix: 'Wait for it, or cancel it.',
    });
  }
  return spans;
}

/** Undoes or redoes a turn, and notes it for the conversation's agents. */
export async function reverseTurn(
  store: Store,
  action: 'undo' | 'redo',
  turn: TurnRow,
  request: UndoRequest,
  context: ReverseContext = {},
): Promise<UndoResult> {
  refuseAttempt(turn);
  const { workspace } = turn;
  const snapshots = openSnapshots(workspace);
  // A folder that has moved since must not be half rebuilt in its old place. One that the turn deleted is.
  if (!existsSync(workspace) && snapshots.entry(latestSnapshot(store.turns.state<TurnState>(turn.seq)), ''))
    realFolder(workspace);
  const run = async () => {
    using _ = await snapshots.hold(context.signal);
    const turns = request.and_later
      ? store.turns.inWorkspace(workspace, { from: turn.seq }).reverse()
      : [findTurn(store, turn.id)];
    const reverse = action === 'undo' ? undoTurns : redoTurns;
    const spans = turns.map((each) => keptSpans(store, each));
    const result = await reverse(snapshots, spans, request).catch((error) => {
      const { code, message, fix } = toChimeraError(error);
      if (code !== 'damaged_object' && code !== 'disk_full') throw error;
      // It stopped before it knew its paths, and wrote nothing.
      const paths = new Set(
        turns.flatMap(({ seq }) => store.turns.receipt(seq).changes.map(({ path }) => path)),
      );
      const failed = [...(paths.size > 0 ? paths : ['.'])].map((path) => ({
        path,
        reason: `${message} ${fix}`,
      }));
      return { ...emptyResult(), ok: false, failed };
    });
    return { turns, result };
  };
  // A preview must not stop the checks, nor wait for them.
  if (request.dry_run) return (await run()).result;

  // A config that the turn broke must not stand in the way of undoing it.
  const { settings } = await loadSettings(workspace).catch(() => ({ settings: defaultSettings() }));
  const lock = await claimWorkspace(store, workspace, {
    waitMs: (context.wait ?? settings.wait) * 1000,
    signal: context.signal,
    stopChecks: `${action === 'undo' ? 'An undo' : 'A redo'} came before the checks had ended.`,
    onProgress: context.onProgress,
  });
  try {
    const { turns, result } = await run();
    const paths = [...result.restored, ...result.removed, ...result.merged].slice(0, REMEMBERED_PATHS);
    const aborted = result.conflicts.length > 0 && (request.on_conflict ?? 'abort') === 'abort';
    if (!aborted) noteReversal(store, turns, action, paths);
    return result;
  } finally {
    lock.release();
  }
}

function noteReversal(store: Store, turns: TurnRow[], action: 'undo' | 'redo', paths: string[]) {
  // The files are back, and a full disk must not turn that result into an error.
  try {
    store.transaction(() => {
      for (const sessionId of new Set(turns.map(({ session_id }) => session_id))) {
        if (paths.length > 0) store.contexts.addReversal(sessionId, { action, paths });
        store.sessions.touch(sessionId);
      }
    });
  } catch {}
}
