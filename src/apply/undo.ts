import type { Direction, UndoRequest, UndoResult } from '../contract/undo.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { conclude, emptyResult } from './conclude.ts';
import { finishInterruptedUndo } from './journal.ts';
import { forgetUndo, readState, turnsWithUndone, type UndoState } from '../history/ledger.ts';
import { ignoredIn, type Pass, planPass, preparePass } from './pass.ts';
import { Plan } from './plan.ts';
import { Selection } from './selection.ts';
import type { TurnSpans } from '../history/spans.ts';
import { snapshotTree } from '../snapshots/version.ts';

export { finishInterruptedUndo };

/** Takes `turns` (oldest first) back as one step. The caller holds the workspace's lock. */
export const undoTurns = (snapshots: Snapshots, turns: TurnSpans[], options: UndoRequest) =>
  moveTurns(snapshots, turns, options, 'undo');

/** Takes back what undo did to `turns` (oldest first). The caller holds the workspace's lock. */
export const redoTurns = (snapshots: Snapshots, turns: TurnSpans[], options: UndoRequest) =>
  moveTurns(snapshots, turns, options, 'redo');

export const undoState = (_ws: Snapshots, turnId: string): UndoState => readState(turnId);

async function moveTurns(
  snapshots: Snapshots,
  turns: TurnSpans[],
  options: UndoRequest,
  direction: Direction,
  reopened = new Set<string>(),
): Promise<UndoResult> {
  // A dry run holds no lock, so an open journal may be another process's work in progress.
  if (!options.dry_run) {
    await finishInterruptedUndo(snapshots);
    forgetUndo(turnsWithUndone(snapshots.root).filter((turnId) => !snapshots.isPinned(turnId)));
  }
  if (turns.every(({ spans }) => spans.length === 0)) return emptyResult();

  const plan = await planMoves(snapshots, turns, options, direction);
  const result = await conclude(plan, options.dry_run);
  if (options.dry_run || result.conflicts.length > 0 || plan.reopened.isSubsetOf(reopened)) return result;

  // What the turn made unreadable has its mode back, so its content can be saved and undone now.
  const rest = await moveTurns(snapshots, turns, options, direction, reopened.union(plan.reopened));
  for (const list of ['restored', 'removed', 'merged', 'folders'] as const)
    rest[list] = [...new Set([...result[list], ...rest[list]])].sort();
  return { ...rest, git: [...result.git, ...rest.git] };
}

async function planMoves(
  snapshots: Snapshots,
  turns: TurnSpans[],
  options: UndoRequest,
  direction: Direction,
) {
  const selection = new Selection(snapshots.root, options);
  const passes: Pass[] = [];
  for (const turn of direction === 'undo' ? turns.toReversed() : turns)
    if (turn.spans.length > 0)
      passes.push(await preparePass(snapshots, turn, { direction, selection, all: options.all ?? false }));
  selection.refuseUnmatched();

  // Only the turns' own paths are read, and they are saved before anything is decided.
  const latest = turns.flatMap(({ spans }) => spans).at(-1)!;
  const saved = await snapshots.snapshotPaths(latest.after, [
    ...new Set(passes.flatMap(({ paths }) => paths)),
  ]);
  const plan = new Plan(snapshots, saved, options.on_conflict);
  for (const pass of passes) await planPass(plan, pass);
  return plan;
}

/**
 * Merges what happened in another tree into this one, less what moved in git. `base` is any
 * recent snapshot of this one.
 */
export async function applyChanges(
  snapshots: Snapshots,
  from: { snapshots: Snapshots; before: SnapshotId; after: SnapshotId },
  { base, onConflict }: { base: SnapshotId; onConflict?: UndoRequest['on_conflict'] },
): Promise<UndoResult> {
  await finishInterruptedUndo(snapshots);
  const changes = (await from.snapshots.diff(from.before, from.after)).filter(
    ({ git, path }) => !git && path !== '',
  );
  const lost = changes.filter(({ after }) => after?.type === 'uncovered');
  const requests = changes
    .filter(({ before, after }) => before?.type !== 'uncovered' && after?.type !== 'uncovered')
    .map(({ path, before, after }) => ({ path, moves: [{ from: before, to: after }] }));
  const plan = new Plan(
    snapshots,
    await snapshots.snapshotPaths(
      base,
      requests.map(({ path }) => path),
    ),
    onConflict,
  );
  for (const { path } of lost) plan.kept.set(path, 'No copy of it could be taken.');
  await plan.grant(requests, {
    model: snapshotTree(from.snapshots, from.after),
    yields: ignoredIn(from.snapshots, [from]),
  });
  return conclude(plan);
}
