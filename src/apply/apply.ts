import { snapshotsOf } from '../checkouts/checkout.ts';
import type { Direction, UndoRequest, UndoResult } from '../contract/undo.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import { RunningGit } from './disk/running-git.ts';
import { carryOut } from './journal.ts';
import { setOutputTimes } from './build-output-times.ts';
import { Plan } from './plan.ts';
import { describeResult, listed } from './result.ts';

/** Changes that are to be made in a checkout: those of turns, backwards or forwards, or those of a copy. */
export interface Application {
  kind: Direction | 'apply';
  /** The turn that the operation belongs to. An undo or redo belongs to none. */
  owner: number | null;
  /** A snapshot of the checkout that knows each git folder among `paths`. */
  model: SnapshotId;
  /** All that has to be read from the disk. */
  paths: string[];
  addTo(plan: Plan): Promise<void>;
}

/**
 * The one way in which Chimera writes to a checkout: save what is there, merge, journal, write, and log the
 * operation. Unless it is a dry run, the caller holds the checkout's lock.
 */
export async function apply(
  store: Store,
  checkout: Checkout,
  application: Application,
  request: Pick<UndoRequest, 'on_conflict' | 'seen' | 'dry_run'>,
): Promise<{ result: UndoResult; plan: Plan }> {
  const { kind, owner, model, paths } = application;
  const snapshots = snapshotsOf(checkout);
  const git = new RunningGit(snapshots.root);
  if (!request.dry_run) await git.wait();
  const saved = await snapshots.snapshotPaths(baseFor(store, checkout, model), paths);
  const plan = new Plan(snapshots, saved, request);
  await application.addTo(plan);

  const aborts = plan.onConflict !== 'keep' && plan.conflicts.size > 0;
  const steps = aborts ? [] : plan.planned.steps();
  if (!aborts) for (const [path, { reason }] of plan.conflicts) plan.kept.set(path, reason);
  const { marks, targets } = plan;
  if (!aborts && !request.dry_run && steps.length + targets.length > 0) {
    await setOutputTimes(plan, steps);
    const journal = { kind, owner, saved, steps, marks, targets, kept: listed(plan.kept) };
    for (const [path, reason] of await carryOut(store, checkout, journal, git)) plan.failed.set(path, reason);
  }
  return { result: await describeResult(plan, steps, aborts), plan };
}

/** The checkout's head, so that the log has no gap, unless that has expired or lacks a git folder that `model` has. */
export function baseFor(store: Store, checkout: Checkout, model: SnapshotId): SnapshotId {
  const snapshots = snapshotsOf(checkout);
  const head = store.operations.head(checkout.id);
  if (!head || head === model || !snapshots.has(head)) return model;
  return new Set(snapshots.roots(model)).isSubsetOf(new Set(snapshots.roots(head))) ? head : model;
}
