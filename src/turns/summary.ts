import { summarize } from '../client/change-rows.ts';
import type { Change } from '../contract/change.ts';
import { gitChanges } from '../git/changes.ts';
import { type AuthoredChange, describeFiles, turnDiff } from '../history/diff.ts';
import { folderChanges } from '../history/folder-changes.ts';
import { othersInGit } from '../history/git-authors.ts';
import { findHazards } from '../sandbox/hazards.ts';
import { compileRegion } from '../sandbox/write-region.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { NewOperation } from '../store/operations.ts';
import type { Summary } from '../store/turns.ts';
import type { TurnState } from './turn-state.ts';

const COLLAPSE_ABOVE = 1000;

/** The part of a turn's receipt that follows from its operations. `files` are the changes one by one. */
export async function summarizeTurn(
  snapshots: Snapshots,
  state: TurnState,
  operations: NewOperation[],
): Promise<{ summary: Summary; files: AuthoredChange[] }> {
  const diff = await turnDiff(snapshots, state.before, operations);
  const files = await describeFiles(diff);
  const stretches = [diff, ...operations.filter(({ only }) => only)];
  const [changes, folders, git, ...hazards] = await Promise.all([
    listChanges(files, state),
    folderChanges(diff),
    ownGitChanges(snapshots, operations),
    ...stretches.map(({ before, after }) => findHazards(snapshots, before, after)),
  ]);
  const distinct = new Map(hazards.flat().map((hazard) => [JSON.stringify(hazard), hazard]));
  return { summary: { changes, folders, git, hazards: [...distinct.values()] }, files };
}

/** What moved in git during each unbroken run of the turn's own operations, less what others did meanwhile. */
async function ownGitChanges(snapshots: Snapshots, operations: NewOperation[]) {
  const runs: NewOperation[][] = [];
  for (const operation of operations.filter(({ kind, othersGit }) => kind !== 'edit' && !othersGit)) {
    if (runs.at(-1)?.at(-1)!.after === operation.before) runs.at(-1)!.push(operation);
    else runs.push([operation]);
  }
  const changes = await Array.fromAsync(runs, (run) =>
    gitChanges(snapshots, run[0]!.before, run.at(-1)!.after, (folder) => {
      const tests = run.map((operation) => othersInGit(operation, folder));
      return (item) => tests.some((isOthers) => isOthers(item));
    }),
  );
  return changes.flat();
}

/** The changes as the receipt lists them. */
export async function listChanges(
  changes: AuthoredChange[],
  state: Pick<TurnState, 'writeRegion' | 'mentioned'>,
): Promise<Change[]> {
  const inRegion = await compileRegion(state.writeRegion);
  const mentioned = new Set(state.mentioned);
  function entry(file: AuthoredChange): Change {
    const { path, kind, by, ignored, binary, added, removed, rename, renameEdit } = file;
    const change: Change = {
      path,
      kind,
      by,
      reported: mentioned.has(path),
      ignored,
      binary,
      added,
      removed,
      outside_write_region: (by === 'executor' || by === 'late') && !inRegion(path),
    };
    if (ignored) change.ignored_folder = file.ignoredFolder;
    if (rename?.from === path) change.renamed_to = rename.to;
    if (rename?.to === path) {
      change.renamed_from = rename.from;
      if (rename.folder) change.renamed_folder = rename.folder;
      if (renameEdit) change.renamed_edit = renameEdit;
    }
    return change;
  }
  const entries = changes.map(entry);
  if (entries.length <= COLLAPSE_ABOVE) return entries;

  const folders = Map.groupBy(
    entries.filter((change) => change.ignored_folder),
    (change) => change.ignored_folder!,
  );
  return entries
    .filter((change) => !change.ignored_folder || folders.get(change.ignored_folder)![0] === change)
    .map((change) =>
      change.ignored_folder ? summarize(change.ignored_folder, folders.get(change.ignored_folder)!) : change,
    );
}
