import { basename } from 'node:path';
import { findHazards } from '../sandbox/hazards.ts';
import { findRepository } from '../sandbox/confinement/repository.ts';
import { isInside, workspacePath } from '../platform/paths.ts';
import { realPath } from '../platform/real-path.ts';
import type { GitArrivals } from '../git/arrivals.ts';
import type { GitWrite } from '../git/changes.ts';
import type { DiskChange } from '../snapshots/compare.ts';
import type { NewOperation } from '../store/operations.ts';
import { couldBeExecutor, type Evidence } from './attribution.ts';
import type { TurnView } from './record.ts';
import { FILE_CLOCK_MS } from './tool-call-times.ts';

/**
 * Whether what moved in git is somebody else's. A branch or HEAD that was written while the executor
 * was idle decides it; the index does not, since editors refresh that all the time.
 */
export function isGitUnknown(writes: GitWrite[], evidence: Evidence, sinceMs: number) {
  const { diedAtMs = Infinity } = evidence;
  const recent = writes.filter(({ atMs }) => atMs >= sinceMs - FILE_CLOCK_MS);
  const foreign = recent.filter(
    ({ atMs, untilMs = atMs }) =>
      !couldBeExecutor(evidence, atMs) &&
      !evidence.windows?.some(({ from }) => atMs < from && from < untilMs && from <= diedAtMs),
  );
  return (
    foreign.some(({ atMs, isBranch }) => isBranch || atMs > diedAtMs) ||
    (foreign.length > 0 && foreign.length === recent.length)
  );
}

/** The repositories that somebody else made or moved. */
export function unknownRepositories(
  { repositories }: GitArrivals,
  evidence: Evidence,
  sinceMs: number,
  unknownFiles: string[],
) {
  return repositories
    .filter(({ atMs, worktree }) =>
      atMs >= sinceMs - FILE_CLOCK_MS
        ? !couldBeExecutor(evidence, atMs)
        : unknownFiles.some((path) => path.startsWith(`${worktree}/`)),
    )
    .map(({ path }) => path);
}

/** Nobody edits these by hand, and they are how an agent gives git another config from inside the sandbox. */
const REDIRECTS = new Set(['commondir', 'gitdir', 'alternates']);

/** The git config, hooks and `info/` files that somebody else changed. */
export async function unknownSettings(
  turn: TurnView,
  { settings }: GitArrivals,
  { before, after, kind }: NewOperation,
  files: DiskChange[],
  evidence: Evidence,
) {
  if (settings.length === 0) return [];
  const hazards = new Set((await findHazards(turn.snapshots, before, after)).map(({ path }) => path));
  const guarded = kind === 'work' ? guardedFolder(turn) : null;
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
    return (path === `${guarded}/config` || kind === 'checks') && !added && !hazards.has(path);
  };
  return settings.filter(isUnknown).map(({ path }) => path);
}

/** The git folder whose config and hooks the sandbox held read-only for the executor. */
function guardedFolder({ snapshots, state, receipt }: TurnView) {
  const folder = receipt.sandbox.active && findRepository(snapshots.root)?.gitFolder;
  if (!folder || state.policy.allow.allow_write.some((path) => isInside(folder, realPath(path) ?? path)))
    return null;
  const path = workspacePath(snapshots.root, folder);
  return snapshots.repositories(state.before)[0]?.commonFolder === path ? path : null;
}
