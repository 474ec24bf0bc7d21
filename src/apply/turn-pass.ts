import type { GitSpan } from '../git/folders.ts';
import { type Changes, changes, ignoredIn } from '../history/changes.ts';
import { othersInGit } from '../history/git-authors.ts';
import { gitKey, readUndone, type Undone, undoState } from '../history/undo-state.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { isAtOrBelow, snapshotTree, type Version } from '../snapshots/version.ts';
import type { Operation, UndoState } from '../store/operations.ts';
import type { Store } from '../store/store.ts';
import { joinDatabases } from './databases.ts';
import { explain, lookAt } from './disk/preconditions.ts';
import type { Plan } from './plan.ts';
import {
  afterRedo,
  type Asked,
  requestedChanges,
  type TurnChangeRequest,
  type TurnChangeRequests,
} from './requested-changes.ts';
import { reopens, withReopenedFolders } from './unreadable-folders.ts';

export interface UndoableTurn {
  seq: number;
  operations: Operation[];
  /** The paths that the executor reported. */
  mentioned: string[];
  /** The workspace had another path when the turn ran. */
  hasMoved?: boolean;
}

/** One turn's share of an undo or redo. */
export interface Pass extends TurnChangeRequests, Asked {
  turn: UndoableTurn;
  changes: Changes;
  state: UndoState;
  undone: Map<string, Undone>;
  repositories: { git: GitSpan; operation: number; chosen: boolean }[];
  /** All that has to be read from the disk. */
  paths: string[];
}

export async function preparePass(
  store: Store,
  snapshots: Snapshots,
  turn: UndoableTurn,
  asked: Asked,
  /** The two names of a folder that is renamed as a whole, and so left out here. */
  except?: string[],
): Promise<Pass> {
  const state = undoState(store, turn.seq);
  const undoing = asked.direction === 'undo';
  const operations =
    undoing && state !== 'undone'
      ? await Array.fromAsync(turn.operations, (operation) => withReopenedFolders(snapshots, operation))
      : turn.operations;
  const found = await changes(snapshots, operations, { except });
  const leftBehind = turn.hasMoved ? dropFoldersLeftBehind(found) : [];
  const undone = readUndone(store, turn.seq, { whole: except !== undefined });
  const requested = await requestedChanges(found, joinDatabases(found, snapshots.root), undone, asked);
  for (const folder of leftBehind) requested.kept.set(folder, LEFT_BEHIND);
  // What an earlier undo found nothing to do for may have come back since, as after a switch of branches.
  if (undoing && state === 'undone' && asked.selection.everything && !asked.all)
    for (const request of requested.requests) request.optional = true;
  const taken = asked.selection.among(operations);
  const repositories = found.git.flatMap((some, operation) =>
    some.map((git) => ({
      git,
      operation,
      chosen: asked.selection.covers(git.commonFolder) && taken[operation]!,
    })),
  );
  if (undoing) repositories.reverse();
  const paths = [
    ...(except ?? []),
    ...requested.requests.map(({ path }) => path),
    ...repositories.flatMap(({ git, chosen }) => (chosen ? git.commonFolder : [])),
  ];
  return { ...asked, ...requested, turn, changes: found, state, undone, repositories, paths };
}

const LEFT_BEHIND =
  'The workspace has moved, and this repository is no longer at that path, so what the turn did in git stays.';

/**
 * A git folder outside the workspace is known by its absolute path. After a move, another repository may stand
 * there. This takes such folders out of `changes`, and gives those in which something had changed.
 */
function dropFoldersLeftBehind(found: Changes): string[] {
  const { snapshots, operations, byPath } = found;
  const { before } = operations[0]!;
  const gone = snapshots
    .roots(before)
    .filter((root) => root !== '' && lookAt(root)?.ino !== snapshots.entry(before, root)?.ino);
  const isGone = (path: string) => gone.some((root) => isAtOrBelow(root, path));
  const changed = found.git.flat().map(({ commonFolder }) => commonFolder);
  for (const path of byPath.keys()) if (isGone(path)) byPath.delete(path);
  found.git = found.git.map((some) => some.filter(({ commonFolder }) => !isGone(commonFolder)));
  return changed.filter(isGone);
}

/** Gives the paths that it has moved in the plan. */
export async function planPass(plan: Plan, pass: Pass): Promise<string[]> {
  const { turn, requests, repositories } = pass;
  for (const [path, reason] of pass.kept) plan.kept.set(path, reason);
  plan.origins.push({ changes: pass.changes, mentioned: turn.mentioned });
  // A folder that is to go has to wait for the repository in it.
  const { now = [], waiting = [] } = Object.groupBy(requests, ({ path, moves }) =>
    moves.at(-1)?.to?.type !== 'folder' &&
    repositories.some(({ git }) => path === '' || isAtOrBelow(path, git.commonFolder))
      ? 'waiting'
      : 'now',
  );

  const moved = await planFiles(plan, pass, now);
  const gitPending = await planGit(plan, pass);
  const movedLast = await planFiles(plan, pass, waiting);

  const held =
    plan.failed.size > 0 || plan.reopened.size > 0 || requests.some(({ path }) => plan.conflicts.has(path));
  const whole =
    pass.direction === 'undo' && (pass.state === 'undone' || (!pass.leavesSome && !gitPending && !held));
  plan.targets.push({ seq: turn.seq, whole });
  return [...moved, ...movedLast];
}

async function planFiles(plan: Plan, pass: Pass, requests: TurnChangeRequest[]): Promise<string[]> {
  if (requests.length === 0) return [];
  const { turn, undone, direction, selection, all } = pass;
  const { seq, operations } = turn;
  const isIgnored = ignoredIn(pass.changes);
  const mentioned = new Set(turn.mentioned);
  const byPath = new Map(requests.map((request) => [request.path, request]));
  const insisted = (path: string) => plan.onConflict === 'overwrite' && (all || selection.names(path));
  const granted = await plan.grant(requests, {
    model: snapshotTree(
      plan.snapshots,
      direction === 'undo' ? operations[0]!.before : operations.at(-1)!.after,
    ),
    yields: async (path) =>
      !byPath.get(path)?.git && !mentioned.has(path) && !insisted(path) && (await isIgnored(path)),
  });

  const moved = granted
    .entries()
    .flatMap(([path, { from, to }]) => (sameEntry(from, to) ? [] : [path]))
    .toArray();
  const unitOf = (path: string) => byPath.get(path)?.unit ?? path;
  const movedUnits = new Set(moved.map(unitOf));
  for (const [path, move] of granted) {
    const { from, to } = move;
    if (direction === 'undo' && reopens(move)) plan.reopened.add(path);
    // Only its mode goes back, and the next round sees to the rest.
    if (to?.type === 'uncovered' && to !== from) continue;
    // Where an undo finds nothing to move, it uses nothing up.
    if (direction === 'undo' && !movedUnits.has(unitOf(path))) continue;
    // An earlier turn's version has replaced what a later turn left alone, and a second undo must not remove it.
    if (move.forced)
      for (const mark of plan.withdrawn.get(path)?.splice(0) ?? []) plan.marks.push(mark(from));
    const earlier = undone.get(path);
    const implied =
      direction === 'redo'
        ? afterRedo(move)
        : { ...earlier, moves: [...(earlier?.moves ?? []), { from, to }] };
    plan.marks.push({
      seq,
      key: path,
      needs: path,
      undone: move.implied ? implied : byPath.get(path)!.record(move),
    });
  }
  for (const { path, record } of direction === 'undo' ? requests : []) {
    if (granted.has(path)) continue;
    const mark = (standing: Version) => ({
      seq,
      key: path,
      needs: path,
      undone: record({ from: standing, to: standing, forced: false }),
    });
    plan.withdrawn.set(path, [...(plan.withdrawn.get(path) ?? []), mark]);
  }
  return moved;
}

/** Gives whether any of the turn's git state is left for another undo. */
async function planGit(plan: Plan, { turn, changes, undone, repositories, direction, all }: Pass) {
  let anyPending = false;
  for (const { git, operation, chosen } of repositories) {
    const { planRepository } = await import('../git/restore/repository.ts');
    const key = gitKey(operation, git.commonFolder);
    const keepsOthers = direction === 'undo' && !all;
    const isTheirs = keepsOthers
      ? othersInGit(changes.operations[operation]!, git.commonFolder)
      : () => false;
    const { gitItems = [], unsureGitItems = [] } = undone.get(key) ?? {};
    const done = direction === 'undo' ? gitItems : [...gitItems, ...unsureGitItems];
    const asked = { direction, done, chosen, isTheirs };
    const { items, pending } = await planRepository(plan, git, asked).catch((error) => {
      plan.failed.set(git.commonFolder, explain(error));
      return { items: done, pending: true };
    });
    anyPending ||= pending;
    if (items.length === done.length) continue;
    const [was, is, unsure] = [new Set(done), new Set(items), new Set(unsureGitItems)];
    const moving = was.symmetricDifference(is);
    const record = (sure: Set<string>, rest: Set<string>): Undone => ({
      moves: [],
      gitItems: [...sure.difference(rest)],
      unsureGitItems: [...rest],
    });
    plan.marks.push({
      seq: turn.seq,
      key,
      needs: git.commonFolder,
      below: true,
      undone: items.length > 0 ? record(is, unsure.difference(moving)) : null,
      partly: record(is, unsure.union(moving)),
    });
  }
  return anyPending;
}
