import { snapshotsOf } from '../checkouts/checkout.ts';
import type { Direction, UndoRequest, UndoResult } from '../contract/undo.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import { apply } from './apply.ts';
import { planHiddenChanges } from './hidden-changes.ts';
import { takenOnInference } from './inferred-paths.ts';
import { findLargeRename, planLargeRename, RenameHindered } from './large-rename.ts';
import type { Plan } from './plan.ts';
import { emptyResult } from './result.ts';
import { Selection } from './selection.ts';
import { type Pass, planPass, preparePass, type UndoableTurn } from './turn-pass.ts';

/** Undoes or redoes `turns` (oldest first) as one operation. Also gives those of them that it moved. */
export async function reverseTurns(
  store: Store,
  checkout: Checkout,
  direction: Direction,
  turns: UndoableTurn[],
  request: UndoRequest,
  { reopened = new Set<string>(), pathByPath = false } = {},
): Promise<{ result: UndoResult; moved: Set<number> }> {
  const worked = turns.filter(({ operations }) => operations.length > 0);
  const moved = new Set<number>();
  if (worked.length === 0) return { result: emptyResult(), moved };

  const snapshots = snapshotsOf(checkout);
  const asked = { direction, selection: new Selection(snapshots.root, request), all: request.all ?? false };
  const rename =
    pathByPath || worked.length > 1 ? undefined : findLargeRename(store, snapshots, worked[0]!, asked);
  const passes = await Array.fromAsync(direction === 'undo' ? worked.toReversed() : worked, (turn) =>
    preparePass(store, snapshots, turn, asked, rename && [rename.from, rename.to]),
  );
  asked.selection.refuseUnmatched();

  async function planPasses(plan: Plan) {
    for (const pass of passes) {
      const gitChanges = plan.git.length;
      const paths = await planPass(plan, pass);
      await planHiddenChanges(store, plan, pass, paths);
      if (paths.length > 0 && pass.state === 'undone' && direction === 'undo') dropIdleMarks(plan, pass);
      if (rename || paths.length > 0 || plan.git.length > gitChanges) moved.add(pass.turn.seq);
    }
  }

  async function addTo(plan: Plan) {
    await (rename
      ? planLargeRename(plan, worked[0]!.seq, asked, rename, () => planPasses(plan))
      : planPasses(plan));
    const movesAny =
      plan.marks.some(({ seq, below }) => !below && moved.has(seq)) || plan.planned.steps().length > 0;
    // An undo or redo that moves nothing uses nothing up. It can still end one that was begun.
    if (!movesAny) {
      moved.clear();
      plan.marks = [];
    }
    const targets = passes.filter(
      (pass) => moved.has(pass.turn.seq) || changesState(pass, movesAny || reopened.size > 0),
    );
    const seqs = new Set(targets.map(({ turn }) => turn.seq));
    plan.targets = plan.targets.filter(({ seq }) => seqs.has(seq));
  }

  const paths = [...new Set(passes.flatMap((pass) => pass.paths))];
  const model = worked.at(-1)!.operations.at(-1)!.after;
  const applied = await apply(
    store,
    checkout,
    { kind: direction, owner: null, model, paths, addTo },
    request,
  ).catch((error) => (error instanceof RenameHindered ? null : Promise.reject(error)));
  if (!applied)
    return reverseTurns(store, checkout, direction, turns, request, { reopened, pathByPath: true });
  const { result, plan } = applied;
  if (direction === 'undo') result.inferred = takenOnInference(passes, plan, result);
  if (request.dry_run || result.conflicts.length > 0 || plan.reopened.isSubsetOf(reopened))
    return { result, moved };

  // What a turn made unreadable has its mode back, so its content can be saved and undone now.
  const rest = await reverseTurns(store, checkout, direction, turns, request, {
    reopened: reopened.union(plan.reopened),
  });
  for (const list of ['restored', 'removed', 'merged', 'folders', 'inferred'] as const)
    rest.result[list] = [...new Set([...result[list], ...rest.result[list]])].sort();
  return {
    result: {
      ...rest.result,
      renamed: [...result.renamed, ...rest.result.renamed],
      git: [...result.git, ...rest.result.git],
    },
    moved: moved.union(rest.moved),
  };
}

/** Whether a turn of which nothing moves now is undone or redone all the same: it goes along with others, or nothing is left of it. */
function changesState({ direction, state, undone }: Pass, othersMove: boolean) {
  if (direction === 'undo') return state === 'partial' || (state === 'applied' && othersMove);
  return state !== 'applied' && (othersMove || undone.size === 0);
}

/** A second try at an undone turn leaves no mark on a path that ends up as it was. */
function dropIdleMarks(plan: Plan, { turn }: Pass) {
  const { planned } = plan;
  plan.marks = plan.marks.filter(
    ({ seq, key, below }) =>
      seq !== turn.seq || below || !sameEntry(planned.entry(key), planned.disk.entry(key)),
  );
}
