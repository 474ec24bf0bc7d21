import { basename, isAbsolute } from 'node:path';
import { findHazards } from '../../sandbox/hazards.ts';
import { findRepository } from '../../sandbox/confinement/git/repository.ts';
import { isInside, workspacePath } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import type { GitArrivals } from '../../git/non-ref-changes.ts';
import { itemKey } from '../../git/items.ts';
import type { GitTrace } from '../../git/trace.ts';
import { parentPath } from '../../snapshots/names.ts';
import type { DiskChange, Snapshots } from '../../snapshots/snapshots.ts';
import { pathsBelow, snapshotTree } from '../../snapshots/version.ts';
import type { NewOperation } from '../../store/operations.ts';
import { couldBeExecutor, type Evidence } from './file-authors.ts';
import type { TurnView } from '../record.ts';
import { FILE_CLOCK_MS } from './tool-call-times.ts';

/** The repositories and worktrees that somebody else made, or moved here. */
export function unknownRepositories(
  { repositories }: GitArrivals,
  evidence: Evidence,
  trace: GitTrace | null,
  unknownFiles: string[],
) {
  const isUnknown = ({ path, atMs, worktree, isLinked }: GitArrivals['repositories'][number]) => {
    if (atMs < evidence.sinceMs - FILE_CLOCK_MS)
      return unknownFiles.some((file) => file.startsWith(`${worktree}/`));
    // Other agents make worktrees all the time, and undo would delete their work.
    return isLinked ? !trace?.newWorktrees.has(basename(path)) : !couldBeExecutor(evidence, atMs);
  };
  return repositories.filter(isUnknown).map(({ path }) => path);
}

/** Whether the executor added or removed a worktree outside the workspace. */
export const isOwnWorktree = (
  { gitFolder, isAdded, atMs }: Pick<GitArrivals['worktrees'][number], 'gitFolder' | 'isAdded' | 'atMs'>,
  evidence: Evidence,
  trace: GitTrace | null,
) => (isAdded && trace ? trace.newWorktrees.has(basename(gitFolder)) : couldBeExecutor(evidence, atMs));

/**
 * The paths in linked worktrees inside the workspace that are somebody else's: all of one that they made, and
 * all that the executor did not mention in one where they moved HEAD.
 */
export function unknownInWorktrees(
  snapshots: Snapshots,
  { before, after, others, othersGitItems = {} }: NewOperation,
  changes: DiskChange[],
  { mentioned }: Evidence,
) {
  const theirs = new Set([...others!, ...Object.values(othersGitItems).flat()]);
  const [made, busy] = [new Set<string>(), new Set<string>()];
  for (const { worktree, gitFolder, commonFolder } of snapshots.repositories(after)) {
    if (gitFolder === commonFolder || !worktree || isAbsolute(worktree)) continue;
    if (theirs.has(gitFolder)) made.add(worktree);
    else if (theirs.has(itemKey('head', gitFolder))) busy.add(worktree);
  }
  const isInBusy = (path: string): boolean => !!path && (busy.has(path) || isInBusy(parentPath(path)));
  return [
    ...made
      .values()
      .flatMap((folder) => [folder, ...pathsBelow(snapshotTree(snapshots, after), folder)])
      .filter((path) => !snapshots.entry(before, path)),
    ...changes.flatMap(({ path }) => (busy.size > 0 && isInBusy(path) && !mentioned.has(path) ? path : [])),
  ];
}

/** Nobody edits these by hand, and they are how an agent gives git another config from inside the sandbox. */
const REDIRECTS = new Set(['commondir', 'gitdir', 'alternates']);

/** The git config, hooks and `info/` files that somebody else changed. */
export async function unknownSettings(
  turn: TurnView,
  { settings }: GitArrivals,
  { before, after }: Pick<NewOperation, 'before' | 'after'>,
  files: DiskChange[],
  evidence: Evidence,
) {
  if (settings.length === 0) return [];
  const hazards = new Set((await findHazards(turn.snapshots, before, after)).map(({ path }) => path));
  const guarded = guardedFolder(turn);
  const changedInodes = new Set(files.map(({ path }) => turn.snapshots.entry(before, path)?.ino));
  const isUnknown = ({ path, name, added, atMs }: GitArrivals['settings'][number]) => {
    if (atMs !== null && atMs > (evidence.diedAtMs ?? Infinity)) return true;
    if (REDIRECTS.has(basename(name)) || evidence.mentioned.has(path)) return false;
    if (atMs !== null && !couldBeExecutor(evidence, atMs)) return true;
    // No mount guards the other name of a hard link.
    if (!added && changedInodes.has(turn.snapshots.entry(before, path)!.ino)) return false;
    if (path.startsWith(`${guarded}/hooks/`))
      return turn.snapshots.entry(turn.state.before, `${guarded}/hooks`)?.type === 'folder';
    // The user's `git config` takes the mount off that file, so the agent may have added to it afterwards.
    return path === `${guarded}/config` && !added && !hazards.has(path);
  };
  return settings.filter(isUnknown).map(({ path }) => path);
}

/** The git folder whose config and hooks the sandbox held read-only for the executor. */
function guardedFolder({ snapshots, state, receipt }: TurnView) {
  const folder =
    receipt.sandbox.active &&
    receipt.sandbox.backend !== 'landlock' &&
    findRepository(snapshots.root)?.gitFolder;
  if (!folder || state.policy.allow.allow_write.some((path) => isInside(folder, realPath(path) ?? path)))
    return null;
  const path = workspacePath(snapshots.root, folder);
  return snapshots.repositories(state.before)[0]?.commonFolder === path ? path : null;
}
