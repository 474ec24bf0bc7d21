import type { UndoRequest, UndoResult } from '../contract/undo.ts';
import { type Changes, changes, type Edit, ignoredIn } from '../history/changes.ts';
import { withoutEdits } from '../history/net-change.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { type ChangeRequest, type Move, snapshotTree, type Version } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { NewOperation } from '../store/operations.ts';
import type { Store } from '../store/store.ts';
import { type Application, apply } from './apply.ts';
import { isSharedMemory, joinDatabases } from './databases.ts';
import type { Plan } from './plan.ts';

/** What one of two copies of a workspace has done to its files since their common ancestor. */
export interface CopyWork {
  found: Changes;
  requests: (ChangeRequest & { moves: [Move] })[];
  /** The changed paths that no snapshot holds. */
  lost: string[];
}

/** What `checks` wrote is no part of the work. `snapshots` are those of the checkout that it is to be merged into. */
export async function copyWork(
  snapshots: Snapshots,
  { before, after }: Record<'before' | 'after', SnapshotId>,
  checks: NewOperation[] = [],
): Promise<CopyWork> {
  const found = await changes(snapshots, [{ kind: 'work', before, after }]);
  const units = joinDatabases(found, snapshots.root);
  const byChecks = (await changes(snapshots, checks)).byPath;
  const work: CopyWork = { found, requests: [], lost: [] };
  for (const [path, edits] of found.byPath) {
    const { before: from, after: last, git } = edits[0]!;
    if (git || path === '') continue;
    const unit = units.get(path);
    const to = await withoutChecks(snapshots, { from, to: last }, byChecks.get(path) ?? [], !unit);
    if (to?.type === 'uncovered') {
      if (to.was !== 'other' && !sameEntry(from, to)) work.lost.push(path);
    } else if (from?.type !== 'uncovered' && (unit || !sameEntry(from, to)))
      work.requests.push({ path, moves: [{ from, to }], unit, fleeting: !!unit && isSharedMemory(path) });
  }
  // The files of a database go as they are, or not at all.
  const changed = new Set(
    work.requests.filter(({ moves }) => !sameEntry(moves[0].from, moves[0].to)).map(({ unit }) => unit),
  );
  work.requests = work.requests.filter(({ unit }) => changed.has(unit));
  for (const { path, unit, moves } of work.requests) if (unit) moves[0].to = snapshots.entry(after, path);
  return work;
}

async function withoutChecks(
  snapshots: Snapshots,
  { from, to }: Move,
  edits: Edit[],
  byLine: boolean,
): Promise<Version> {
  for (const edit of edits.filter(({ by }) => by === 'verifier').reverse()) {
    if (sameEntry(to, from)) break;
    if (sameEntry(to, edit.after)) to = edit.before;
    else if (byLine) to = await withoutEdits(snapshots, to, [edit]);
  }
  return to;
}

export interface Merge
  extends Pick<Application, 'owner' | 'model'>, Pick<UndoRequest, 'on_conflict' | 'seen' | 'dry_run'> {
  /** The paths that an agent said it edited, and when the two copies parted. They tell a build's output from source. */
  mentioned: string[];
  copiedAtMs: number;
  /** What is to move in git, in the same step. */
  git?: Pick<Application, 'paths' | 'addTo'>;
}

/** Merges the work into the checkout, as an operation of the turn `owner`. Also gives the requests that it met. */
export async function mergeCopy(
  store: Store,
  checkout: Checkout,
  { found, requests, lost }: CopyWork,
  { owner, model, mentioned, copiedAtMs, git, ...request }: Merge,
): Promise<{ result: UndoResult; met: CopyWork['requests'] }> {
  async function addTo(plan: Plan) {
    for (const path of lost) plan.kept.set(path, 'No copy of it could be taken.');
    plan.origins.push({ changes: found, mentioned, builtByMs: copiedAtMs });
    await plan.grant(requests, {
      model: snapshotTree(found.snapshots, found.operations[0]!.after),
      yields: ignoredIn(found),
    });
    await git?.addTo(plan);
  }
  const paths = [...requests.map(({ path }) => path), ...(git?.paths ?? [])];
  const { result, plan } = await apply(
    store,
    checkout,
    { kind: 'apply', owner, model, paths, addTo },
    request,
  );
  // A folder that stays for the files of others leaves nothing to be done.
  const isLeft = ({ path, moves: [{ from, to }] }: CopyWork['requests'][number]) =>
    plan.failed.has(path) || (plan.kept.has(path) && !(from?.type === 'folder' && !to));
  return { result, met: result.conflicts.length > 0 ? [] : requests.filter((each) => !isLeft(each)) };
}
