import type { Change } from '../contract/change.ts';
import { gitChanges } from '../git/changes.ts';
import { type AuthoredChange, authorOf, describeFiles, turnDiff } from '../history/diff.ts';
import { folderChanges } from '../history/folder-changes.ts';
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
    gitChanges(snapshots, diff.before, diff.after),
    ...stretches.map(({ before, after }) => findHazards(snapshots, before, after)),
  ]);
  const distinct = new Map(hazards.flat().map((hazard) => [JSON.stringify(hazard), hazard]));
  return { summary: { changes, folders, git, hazards: [...distinct.values()] }, files };
}

/** The changes as the receipt lists them. */
export async function listChanges(
  changes: AuthoredChange[],
  state: Pick<TurnState, 'writeRegion' | 'mentioned'>,
): Promise<Change[]> {
  const inRegion = await compileRegion(state.writeRegion);
  const mentioned = new Set(state.mentioned);
  const entry = ({ path, kind, by, ignored, binary, added, removed }: AuthoredChange): Change => ({
    path,
    kind,
    by,
    reported: mentioned.has(path),
    ignored,
    binary,
    added,
    removed,
    outside_write_region: (by === 'executor' || by === 'late') && !inRegion(path),
  });
  if (changes.length <= COLLAPSE_ABOVE) return changes.map(entry);

  const groups = Map.groupBy(changes, ({ ignoredFolder, path }) =>
    ignoredFolder ? `${ignoredFolder}/` : path,
  );
  return [...groups].map(([path, group]) =>
    path.endsWith('/') ? collapse(path.slice(0, -1), group.map(entry)) : entry(group[0]!),
  );
}

function collapse(path: string, inside: Change[]): Change {
  const { kind } = inside[0]!;
  return {
    path,
    kind: inside.every((change) => change.kind === kind) ? kind : 'modified',
    by: authorOf(inside),
    reported: inside.every(({ reported }) => reported),
    ignored: true,
    binary: false,
    added: null,
    removed: null,
    outside_write_region: inside.some((change) => change.outside_write_region),
    count: inside.length,
  };
}
