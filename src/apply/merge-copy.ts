import { snapshotsOf } from '../checkouts/checkout.ts';
import type { UndoRequest, UndoResult } from '../contract/undo.ts';
import { changes, ignoredIn } from '../history/changes.ts';
import { withoutEdits } from '../history/net-change.ts';
import { type ChangeRequest, snapshotTree } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Operation } from '../store/operations.ts';
import type { Store } from '../store/store.ts';
import { type Application, apply } from './apply.ts';
import { isSharedMemory, joinDatabases } from './databases.ts';
import type { Plan } from './plan.ts';

/** What an agent did in a copy of the checkout. */
export interface CopyWork {
  operations: Operation[];
  mentioned: string[];
  /** When the copy was made. */
  copiedAtMs: number;
}

/** Merges an agent's files into the checkout, as an operation of the turn `owner`. What moved in git stays behind. */
export async function mergeCopy(
  store: Store,
  checkout: Checkout,
  { operations, mentioned, copiedAtMs }: CopyWork,
  {
    owner,
    model,
    ...request
  }: Pick<Application, 'owner' | 'model'> & Pick<UndoRequest, 'on_conflict' | 'seen' | 'dry_run'>,
): Promise<UndoResult> {
  const snapshots = snapshotsOf(checkout);
  const found = await changes(snapshots, operations);
  const units = joinDatabases(found, snapshots.root);
  const requests: ChangeRequest[] = [];
  const lost: string[] = [];
  for (const [path, edits] of found.byPath) {
    // Nobody else works in a copy, so all that its checks did not write is the agent's.
    const own = edits.filter(({ operation }) => operations[operation]!.kind !== 'checks');
    if (own.length === 0 || own[0]!.git || path === '') continue;
    const unit = units.get(path);
    const from = edits[0]!.before;
    const last = own.at(-1)!;
    const checks = edits.filter((edit) => !own.includes(edit) && edit.operation < last.operation);
    const to = unit ? last.after : await withoutEdits(snapshots, last.after, checks);
    if (to?.type === 'uncovered') lost.push(path);
    else if (from?.type !== 'uncovered')
      requests.push({ path, moves: [{ from, to }], unit, fleeting: !!unit && isSharedMemory(path) });
  }

  async function addTo(plan: Plan) {
    for (const path of lost) plan.kept.set(path, 'No copy of it could be taken.');
    plan.origins.push({ changes: found, mentioned, builtByMs: copiedAtMs });
    await plan.grant(requests, {
      model: snapshotTree(snapshots, operations.at(-1)!.after),
      yields: ignoredIn(found),
    });
  }
  const paths = requests.map(({ path }) => path);
  return (await apply(store, checkout, { kind: 'apply', owner, model, paths, addTo }, request)).result;
}
