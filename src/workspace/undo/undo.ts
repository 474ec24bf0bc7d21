import type { UndoRequest, UndoResult } from '../../contract/undo.ts';
import type { SnapshotId, Workspace } from '../workspace.ts';
import { conclude, emptyResult } from './conclude.ts';
import { finishInterruptedUndo } from './journal.ts';
import { forgetUndo, readState, turnsWithUndone, type UndoState } from './ledger.ts';
import { ignoredIn, type Pass, planPass, preparePass } from './pass.ts';
import { Plan } from './plan.ts';
import { Selection } from './selection.ts';
import type { TurnSpans } from './spans.ts';
import { snapshotTree } from './version.ts';
import type { Direction } from './wishes.ts';

export { finishInterruptedUndo };

/** Takes `turns` (oldest first) back as one step. The caller holds the workspace's lock. */
export const undoTurns = (ws: Workspace, turns: TurnSpans[], request: UndoRequest) =>
  moveTurns(ws, turns, request, 'undo');

/** Takes back what undo did to `turns` (oldest first). The caller holds the workspace's lock. */
export const redoTurns = (ws: Workspace, turns: TurnSpans[], request: UndoRequest) =>
  moveTurns(ws, turns, request, 'redo');

export const undoState = (_ws: Workspace, turnId: string): UndoState => readState(turnId);

async function moveTurns(
  ws: Workspace,
  turns: TurnSpans[],
  request: UndoRequest,
  direction: Direction,
  reopened = new Set<string>(),
): Promise<UndoResult> {
  // A dry run holds no lock, so an open journal may be another process's work in progress.
  if (!request.dry_run) {
    await finishInterruptedUndo(ws);
    forgetUndo(turnsWithUndone(ws.root).filter((turnId) => !ws.isPinned(turnId)));
  }
  if (turns.every(({ spans }) => spans.length === 0)) return emptyResult();

  const plan = await planMoves(ws, turns, request, direction);
  const result = await conclude(plan, request.dry_run);
  if (request.dry_run || result.conflicts.length > 0 || plan.reopened.isSubsetOf(reopened)) return result;

  // What the turn made unreadable has its mode back, so its content can be saved and undone now.
  const rest = await moveTurns(ws, turns, request, direction, reopened.union(plan.reopened));
  for (const list of ['restored', 'removed', 'merged', 'folders'] as const)
    rest[list] = [...new Set([...result[list], ...rest[list]])].sort();
  return { ...rest, git: [...result.git, ...rest.git] };
}

async function planMoves(ws: Workspace, turns: TurnSpans[], request: UndoRequest, direction: Direction) {
  const selection = new Selection(ws.root, request);
  const passes: Pass[] = [];
  for (const turn of direction === 'undo' ? turns.toReversed() : turns)
    if (turn.spans.length > 0)
      passes.push(await preparePass(ws, turn, { direction, selection, all: request.all ?? false }));
  selection.refuseUnmatched();

  // Only the turns' own paths are read, and they are saved before anything is decided.
  const latest = turns.flatMap(({ spans }) => spans).at(-1)!;
  const saved = await ws.snapshotPaths(latest.after, [...new Set(passes.flatMap(({ paths }) => paths))]);
  const plan = new Plan(ws, saved, request.on_conflict);
  for (const pass of passes) await planPass(plan, pass);
  return plan;
}

/**
 * Merges what happened in another tree into this one, less what moved in git. `base` is any
 * recent snapshot of this one.
 */
export async function applyChanges(
  ws: Workspace,
  from: { ws: Workspace; before: SnapshotId; after: SnapshotId },
  { base, onConflict }: { base: SnapshotId; onConflict?: UndoRequest['on_conflict'] },
): Promise<UndoResult> {
  await finishInterruptedUndo(ws);
  const changes = (await from.ws.diff(from.before, from.after)).filter(
    ({ git, path }) => !git && path !== '',
  );
  const lost = changes.filter(({ after }) => after?.type === 'uncovered');
  const wishes = changes
    .filter(({ before, after }) => before?.type !== 'uncovered' && after?.type !== 'uncovered')
    .map(({ path, before, after }) => ({ path, moves: [{ from: before, to: after }] }));
  const plan = new Plan(
    ws,
    await ws.snapshotPaths(
      base,
      wishes.map(({ path }) => path),
    ),
    onConflict,
  );
  for (const { path } of lost) plan.kept.set(path, 'No copy of it could be taken.');
  await plan.grant(wishes, { model: snapshotTree(from.ws, from.after), yields: ignoredIn(from.ws, [from]) });
  return conclude(plan);
}
