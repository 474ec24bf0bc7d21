import { type CopyWork, copyWork, mergeCopy } from '../apply/merge-copy.ts';
import { mergeMove } from '../apply/merge.ts';
import { snapshotsOf } from '../checkouts/checkout.ts';
import { ignoredIn } from '../history/changes.ts';
import { textLines } from '../history/net-change.ts';
import { sentence } from '../platform/sentence.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { composedFile, type Move, type Version } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import { type Choice, recordSync } from './apply.ts';
import { carryIn } from './commits/carry.ts';
import { markConflicts, WORKSPACE_SIDE } from './conflict-markers.ts';
import { listPaths, type Merged, type MergeTurn } from './merge-executor.ts';
import { type TaskWork, workOf } from './work.ts';

/**
 * Merges into the task what has changed in its workspace, whose files are `theirs`. With `marks`, each conflict is
 * left in the task's files for someone to resolve. The caller holds the task's lock.
 */
export async function updateTask(
  store: Store,
  { task, origin, theirs, marks }: { task: TaskRow; origin: Checkout; theirs: SnapshotId; marks: boolean },
  { owner, model }: MergeTurn,
  choice: Choice,
): Promise<Merged> {
  const snapshots = snapshotsOf(task);
  const work = await workOf(store, task, model);
  const { ancestor } = work;
  const incoming = await copyWork(snapshots, { before: ancestor.workspace, after: theirs });
  overwriteChecks(snapshots, work, incoming);
  const marked = marks ? await leaveConflicts(snapshots, work, incoming, theirs) : [];
  const git = await carryIn(task, work, {
    task: { snapshots, snapshot: model },
    workspace: { snapshots: snapshotsOf(origin), snapshot: theirs },
  });
  const merge = { ...choice, owner, model, mentioned: [], copiedAtMs: Date.parse(task.created_at), git };
  const { result, met } = await mergeCopy(store, task, incoming, merge);

  const versions = { task: new Map<string, Version>(), workspace: new Map<string, Version>() };
  for (const { path, moves } of met) {
    const to = snapshots.entry(theirs, path);
    // The two sides of the ancestor differ where the task began from another branch.
    const merged =
      marked.includes(path) || !incoming.found.byPath.has(path)
        ? null
        : await mergeMove(snapshots, snapshots.entry(ancestor.task, path), moves[0], { blends: true });
    versions.task.set(path, merged && 'version' in merged ? merged.version : to);
    versions.workspace.set(path, to);
  }
  await recordSync(
    store,
    task,
    { turn_seq: owner!, kind: 'update', before: ancestor, marked },
    { result, git, ...versions },
  );
  return {
    result,
    notices: marked.length > 0 ? [sentence`Conflicts are marked in ${listPaths(marked)}.`] : [],
  };
}

/** What only the task's checks wrote is nobody's work, and collides with nothing. */
function overwriteChecks(snapshots: Snapshots, { files, now }: TaskWork, incoming: CopyWork) {
  const own = new Set([...files.lost, ...files.requests.map(({ path }) => path)]);
  for (const { path, unit, moves } of incoming.requests)
    if (!unit && files.found.byPath.has(path) && !own.has(path)) moves[0].from = snapshots.entry(now, path);
}

/** Replaces each of `incoming`'s requests that collides with the task's work by one that shows both sides. Gives their paths. */
async function leaveConflicts(
  snapshots: Snapshots,
  { files, now }: TaskWork,
  incoming: CopyWork,
  theirs: SnapshotId,
) {
  const isIgnored = ignoredIn(files.found);
  const requests = new Map(incoming.requests.map((request) => [request.path, request]));
  const put = (path: string, to: Version) =>
    requests.set(path, { path, moves: [{ from: snapshots.entry(now, path), to }] });
  const clashes = async (current: Version, move: Move, unit?: string) =>
    'clash' in (await mergeMove(snapshots, current, move, { blends: !unit }));
  const marked: string[] = [];
  for (const { path, moves, unit } of files.requests) {
    const [own, other] = [snapshots.entry(now, path), snapshots.entry(theirs, path)];
    const request = requests.get(path);
    const collides =
      (await clashes(other, moves[0], unit)) || (request && (await clashes(own, request.moves[0], unit)));
    if (
      !collides ||
      unit ||
      [own, other].some((side) => side && !['file', 'link'].includes(side.type)) ||
      (await isIgnored(path))
    )
      continue;
    marked.push(path);
    const base = moves[0].from ? await textLines(snapshots, moves[0].from) : [];
    const [ours, later] = [await textLines(snapshots, own), await textLines(snapshots, other)];
    // A file that one side deleted has nothing on that side of the markers.
    if (base && (ours || !own) && (later || !other))
      put(
        path,
        await composedFile(
          Buffer.from(markConflicts(base, ours ?? [], later ?? []), 'latin1'),
          (own ?? other)!.mode,
        ),
      );
    else {
      put(path, own);
      put(path + WORKSPACE_SIDE, other ?? (await composedFile(Buffer.alloc(0), 0o644)));
    }
  }
  incoming.requests = [...requests.values()];
  return marked;
}
