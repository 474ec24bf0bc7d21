import type { Direction } from '../contract/undo.ts';
import { changes } from '../history/changes.ts';
import { markedBy, readUndoneAt } from '../history/undo-state.ts';
import { sameEntry } from '../snapshots/entry.ts';
import { snapshotTree } from '../snapshots/version.ts';
import type { Store } from '../store/store.ts';
import { joinDatabases } from './databases.ts';
import type { Plan } from './plan.ts';
import { backwards, forwards } from './requested-changes.ts';
import type { Pass, UndoableTurn } from './turn-pass.ts';

/** The turns whose changes this one may hide or bring to light, nearest first: those undone or redone in the meantime. */
export function turnsMovedSince(
  { operations: log }: Store,
  turn: UndoableTurn,
  direction: Direction,
): number[] {
  const since = direction === 'undo' ? turn.operations[0]! : log.latestTargeting(turn.seq);
  const others = since ? log.targetsOf(since.checkout_id, since.id + 1) : [];
  return direction === 'undo'
    ? others.filter((other) => other < turn.seq).reverse()
    : others.filter((other) => other > turn.seq);
}

/**
 * One turn can hide another's change, as when it deletes a file that the other added. If the hidden turn was undone
 * meanwhile, undoing the later one must not bring its change back; redo has the mirror case. So the files that a pass
 * has `moved` are carried on through those turns, and the result does not depend on the order of the undos.
 */
export async function planHiddenChanges(
  store: Store,
  plan: Plan,
  { turn, direction }: Pass,
  moved: string[],
) {
  if (moved.length === 0) return;
  const log = store.operations;
  const undoing = direction === 'undo';
  const movedPaths = new Set(moved);

  for (const seq of turnsMovedSince(store, turn, direction)) {
    const latest = log.latestTargeting(seq)!;
    if (
      latest.state === (undoing ? 'applied' : 'undone') ||
      !plan.snapshots.isPinned(store.turns.bySeq(seq)!.id)
    )
      continue;
    const operations = log.ofTurn(seq);
    const found = await changes(plan.snapshots, operations, { paths: moved });
    const units = joinDatabases(found, plan.snapshots.root);
    const isDue = (path: string) => {
      const marker = markedBy(store, seq, path);
      if (!undoing) return marker === undefined && latest.kind === 'redo';
      return marker === undefined ? latest.state === 'undone' : marker > turn.operations[0]!.id;
    };
    const requests = [...found.byPath].flatMap(([path, edits]) => {
      const unit = units.get(path);
      const undone = readUndoneAt(store, seq, path)?.operations;
      const own = edits.filter(({ by, operation }) =>
        undone ? undone.includes(operation) : by !== 'unknown',
      );
      if (own.length === 0 || !(unit || movedPaths.has(path)) || !isDue(path)) return [];
      return [{ path, unit, own, moves: (undoing ? backwards : forwards)(own), optional: true, quiet: true }];
    });
    const model = snapshotTree(plan.snapshots, operations[0]?.before ?? plan.saved);
    const granted = await plan.grant(requests, { model, yields: async () => false });
    for (const { path, own } of undoing ? requests : []) {
      const { from = null, to = null } = granted.get(path) ?? {};
      if (sameEntry(from, to) || markedBy(store, seq, path) !== undefined) continue;
      plan.marks.push({
        seq,
        key: path,
        needs: path,
        undone: { moves: [{ from, to }], operations: own.map(({ operation }) => operation) },
      });
    }
  }
}
