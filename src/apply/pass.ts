import type { GitSpan } from '../git/folders.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { readState, readUndone, type Undone } from '../history/ledger.ts';
import { explain } from './disk/checks.ts';
import type { Plan } from './plan.ts';
import { reopens, withReopenedFolders } from './unreadable-folders.ts';
import type { Span, TurnSpans } from '../history/spans.ts';
import { turnEdits } from './turn-edits.ts';
import { isAtOrBelow, snapshotTree, type Version } from '../snapshots/version.ts';
import {
  afterRedo,
  type Asked,
  type TurnChangeRequest,
  requestedChanges,
  type TurnChangeRequests,
} from './requested-changes.ts';

/** One turn's share of an undo or redo. */
export interface Pass extends TurnChangeRequests, Asked {
  turn: TurnSpans;
  undone: Map<string, Undone>;
  repositories: { git: GitSpan; span: number; chosen: boolean }[];
  /** All that has to be read from the disk. */
  paths: string[];
}

export async function preparePass(snapshots: Snapshots, recorded: TurnSpans, asked: Asked): Promise<Pass> {
  const turn = { ...recorded };
  if (asked.direction === 'undo' && readState(turn.turnId) !== 'undone')
    turn.spans = await Array.fromAsync(turn.spans, (span) => withReopenedFolders(snapshots, span));
  const edits = await turnEdits(snapshots, turn);
  const undone = readUndone(turn.turnId);
  const requested = await requestedChanges(snapshots, edits, undone, asked);
  const repositories = edits.git.flatMap((some, span) =>
    some.map((git) => ({ git, span, chosen: asked.selection.covers(git.commonFolder) })),
  );
  if (asked.direction === 'undo') repositories.reverse();
  const paths = [
    ...requested.requests.map(({ path }) => path),
    ...repositories.flatMap(({ git, chosen }) => (chosen ? git.commonFolder : [])),
  ];
  return { ...asked, ...requested, turn, undone, repositories, paths };
}

export async function planPass(plan: Plan, pass: Pass) {
  const { turn, requests, repositories } = pass;
  for (const [path, reason] of pass.kept) plan.kept.set(path, reason);
  // A folder that is to go has to wait for the repository in it.
  const waits = ({ path, moves }: TurnChangeRequest) =>
    moves.at(-1)?.to?.type !== 'folder' &&
    repositories.some(({ git }) => path === '' || isAtOrBelow(path, git.commonFolder));

  await planFiles(
    plan,
    pass,
    requests.filter((request) => !waits(request)),
  );
  const gitPending = await planGit(plan, pass);
  await planFiles(plan, pass, requests.filter(waits));

  const held =
    plan.failed.size > 0 || plan.reopened.size > 0 || requests.some(({ path }) => plan.conflicts.has(path));
  const whole = pass.direction === 'undo' && !pass.leavesSome && !gitPending && !held;
  plan.turns.push({ turnId: turn.turnId, whole });
}

async function planFiles(
  plan: Plan,
  { turn, undone, direction, selection, all }: Pass,
  requests: TurnChangeRequest[],
) {
  if (requests.length === 0) return;
  const { turnId, spans } = turn;
  const isIgnored = ignoredIn(plan.snapshots, spans);
  const mentioned = new Set(turn.mentioned);
  const gitFiles = new Set(requests.flatMap(({ path, git }) => (git ? path : [])));
  const insisted = (path: string) => plan.onConflict === 'overwrite' && (all || selection.names(path));
  const granted = await plan.grant(requests, {
    model: snapshotTree(plan.snapshots, direction === 'undo' ? spans[0]!.before : spans.at(-1)!.after),
    yields: async (path) =>
      !gitFiles.has(path) && !mentioned.has(path) && !insisted(path) && (await isIgnored(path)),
  });

  const byPath = new Map(requests.map((request) => [request.path, request]));
  for (const [path, move] of granted) {
    const { from, to } = move;
    if (direction === 'undo' && reopens(move)) plan.reopened.add(path);
    // Only its mode goes back, and the next round sees to the rest.
    if (to?.type === 'uncovered' && to !== from) continue;
    // An earlier turn's version has replaced what a later turn left alone, and a second undo must not remove it.
    if (move.forced)
      for (const mark of plan.withdrawn.get(path)?.splice(0) ?? []) plan.marks.push(mark(from));
    const earlier = undone.get(path);
    const implied =
      direction === 'redo'
        ? afterRedo(move)
        : { ...earlier, moves: [...(earlier?.moves ?? []), { from, to }] };
    plan.marks.push({
      turnId,
      key: path,
      needs: path,
      undone: move.implied ? implied : byPath.get(path)!.record(move),
    });
  }
  for (const { path, record } of direction === 'undo' ? requests : []) {
    if (granted.has(path)) continue;
    const mark = (standing: Version) => ({
      turnId,
      key: path,
      needs: path,
      undone: record({ from: standing, to: standing, forced: false }),
    });
    plan.withdrawn.set(path, [...(plan.withdrawn.get(path) ?? []), mark]);
  }
}

/** Gives whether any of the turn's git state is left for another undo. */
async function planGit(plan: Plan, { turn, undone, repositories, direction, all }: Pass) {
  let anyPending = false;
  for (const { git, span, chosen } of repositories) {
    const { planRepository } = await import('../git/restore/repository.ts');
    // No path holds a NUL.
    const key = `\0${span} ${git.commonFolder}`;
    const theirs = direction === 'undo' && !all && (turn.spans[span]!.unknownGit ?? false);
    const unknown = direction === 'undo' && !all ? turn.spans[span]!.unknown : [];
    const done = undone.get(key)?.gitItems ?? [];
    const { items, pending } = await planRepository(plan, git, {
      direction,
      done,
      chosen,
      theirs,
      unknown,
    }).catch((error) => {
      plan.failed.set(git.commonFolder, explain(error));
      return { items: done, pending: true };
    });
    anyPending ||= pending;
    if (items.length === done.length) continue;
    const record = items.length > 0 ? { moves: [], gitItems: items } : null;
    plan.marks.push({ turnId: turn.turnId, key, needs: git.commonFolder, below: true, undone: record });
  }
  return anyPending;
}

/** Whether a path is ignored, as the receipt has it. */
export function ignoredIn(snapshots: Snapshots, spans: Pick<Span, 'before' | 'after'>[]) {
  const tests: ReturnType<Snapshots['ignoreTest']>[] = [];
  return async (path: string) => {
    for (const [index, span] of spans.entries()) {
      const change = {
        path,
        before: snapshots.entry(span.before, path),
        after: snapshots.entry(span.after, path),
      };
      if (!sameEntry(change.before, change.after))
        return (tests[index] ??= snapshots.ignoreTest(span.before, span.after))(change);
    }
    return false;
  };
}
