import type { Direction } from '../contract/undo.ts';
import type { Changes, Edit } from '../history/changes.ts';
import { netEntry } from '../history/diff.ts';
import { hunksOf } from '../history/hunks.ts';
import { isGitKey, type Undone } from '../history/undo-state.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { sameEntry } from '../snapshots/entry.ts';
import { diskPath } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { isSharedMemory } from './databases.ts';
import { lookAt } from './disk/preconditions.ts';
import type { Granted } from './plan.ts';
import type { Selection } from './selection.ts';
import type { ChangeRequest, Move } from '../snapshots/version.ts';

/** A request, and what the log says of its path once it is granted. */
export interface TurnChangeRequest extends ChangeRequest {
  record(granted: Granted): Undone | null;
}

export interface TurnChangeRequests {
  requests: TurnChangeRequest[];
  kept: Map<string, string>;
  /** Some of the turn's own work is not asked to be undone. */
  leavesSome: boolean;
}

export interface Asked {
  direction: Direction;
  selection: Selection;
  all: boolean;
}

const UNKNOWN = 'The executor does not seem to have made this change. `--all` undoes it too.';

const CONTESTED = 'Someone else wrote to it at the same time as the turn.';

const NOTHING_UNDONE: Undone = { moves: [] };

const reversed = ({ from, to }: Move): Move => ({ from: to, to: from });

/** What a request asks of each of a turn's files and folders, given what is `undone` already. */
export async function requestedChanges(
  { snapshots, byPath, operations }: Changes,
  units: Map<string, string>,
  undone: Map<string, Undone>,
  asked: Asked,
): Promise<TurnChangeRequests> {
  const { direction, selection, all } = asked;
  const result: TurnChangeRequests = { requests: [], kept: new Map(), leavesSome: false };
  const chosenUnits = new Set(
    units.entries().flatMap(([path, unit]) => (selection.covers(path) ? [unit] : [])),
  );
  const taken = selection.among(operations);
  // A side file can appear at any time. It counts only while its database has somewhere to go.
  const isDue = (path: string) => {
    const { moves = [], operations: done = [], displaced } = undone.get(path) ?? {};
    if (direction === 'redo') return moves.length > 0;
    return (
      displaced ||
      byPath
        .get(path)
        ?.some(
          (edit) =>
            taken[edit.operation] && !done.includes(edit.operation) && !sameEntry(edit.before, edit.after),
        )
    );
  };
  const dueUnits = new Set(units.entries().flatMap(([path, unit]) => (isDue(path) ? [unit] : [])));
  const contested = operations.map((operation) => new Set(operation.contested));
  const recorded = undone.keys().filter((key) => !isGitKey(key));

  for (const path of new Set([...byPath.keys(), ...recorded])) {
    const edits = byPath.get(path) ?? [];
    let before = undone.get(path) ?? NOTHING_UNDONE;
    const unit = units.get(path);
    const standing = edits.filter(({ operation }) => !before.operations?.includes(operation));
    const open = standing.filter(({ operation }) => taken[operation]);
    const hunks = selection.hunksOf(path);
    const covered = selection.covers(path) || chosenUnits.has(unit!);
    const onTheWay =
      selection.leadsToNamed(path) && edits.some(({ before, after }) => before?.type !== after?.type);

    result.leavesSome ||= standing.some((edit) => !taken[edit.operation] && isOwnWork(edit));
    if (!covered && !hunks && !onTheWay) {
      result.leavesSome ||= open.some(isOwnWork);
      continue;
    }
    if (unit && !dueUnits.has(unit)) continue;
    const chosen = open.filter(({ by }) => all || by !== 'unknown');
    if (direction === 'undo') {
      const theirs = open.find((edit) => !chosen.includes(edit) && !sameEntry(edit.before, edit.after));
      if (theirs && (theirs.before ?? theirs.after)?.type !== 'folder') result.kept.set(path, UNKNOWN);
      if (chosen.length === 0 && !before.displaced) continue;
      const beyond = beyondUndo(snapshots.root, chosen);
      if (beyond) {
        result.kept.set(path, beyond);
        continue;
      }
    } else if (before.moves.length === 0) {
      if (!unit || edits.some((edit) => edit.before ?? edit.after)) continue;
      // It was not there at the undo, and must not be under the database that comes back.
      before = { moves: [{ from: null, to: null }] };
    }

    const partly = hunks && !covered && (await hunkRequest(snapshots, path, edits, before, hunks, direction));
    if (partly && direction === 'undo') result.leavesSome = true;
    const { moves, record } =
      partly ||
      (direction === 'undo'
        ? await undoRequest(snapshots, path, edits, chosen, before)
        : redoRequest(path, before));
    result.requests.push({
      path,
      moves,
      record,
      unit,
      git: edits[0]?.git,
      clash:
        direction === 'undo' && !all && chosen.some(({ operation }) => contested[operation]!.has(path))
          ? CONTESTED
          : undefined,
      quiet: !covered && !hunks,
      fleeting: !!unit && isSharedMemory(path),
    });
  }
  return result;
}

const isOwnWork = ({ by, before, after }: Edit) => by !== 'unknown' && !sameEntry(before, after);

function beyondUndo(root: string, edits: Edit[]): string | undefined {
  const [first] = edits;
  const left = edits.at(-1)?.after;
  if (first?.before?.type === 'uncovered')
    return sentence`No copy of it was taken before the turn (${first.before.reason}).`;
  if (first?.before !== null || left?.type !== 'uncovered') return undefined;
  // A pipe holds nothing. A socket may be a running server's.
  if (left.was === 'other' && lookAt(diskPath(root, first.path))?.isFIFO()) return undefined;
  return sentence`No copy of it could be taken, so it is not removed (${left.reason}).`;
}

/** The moves that take `edits` back. Its lists are made by `concat`, since one that is pushed to has room for 17. */
export function backwards(edits: Edit[]): Move[] {
  let moves: Move[] = [];
  for (const edit of edits.toReversed()) {
    const last = moves.at(-1);
    if (last && sameEntry(last.to, edit.after)) last.to = edit.before;
    else moves = moves.concat({ from: edit.after, to: edit.before });
  }
  return moves;
}

export const forwards = (edits: Edit[]) => backwards(edits).map(reversed).reverse();

async function undoRequest(
  snapshots: Snapshots,
  path: string,
  edits: Edit[],
  chosen: Edit[],
  before: Undone,
): Promise<TurnChangeRequest> {
  let moves = backwards(chosen);
  if (before.displaced) moves = [reversed(before.displaced)];
  else if (before.hunks && moves.length === 1 && chosen.length === edits.length)
    moves[0]!.from = await (await hunksOf(snapshots, moves[0]!.to, moves[0]!.from)).without(before.hunks);
  const operations = (before.operations ?? []).concat(chosen.map(({ operation }) => operation));
  const gaveBack = before.displaced ? true : before.gaveBack;
  const earlierStands =
    edits.some((edit) => isOwnWork(edit) && !operations.includes(edit.operation)) || undefined;
  return {
    path,
    moves,
    record: ({ from, to }) => ({
      moves: before.moves.concat({ from, to }),
      operations,
      earlierStands,
      gaveBack,
    }),
  };
}

const redoRequest = (path: string, before: Undone): TurnChangeRequest => ({
  path,
  moves: before.moves.map(reversed).reverse(),
  record: before.gaveBack
    ? (move) => afterRedo({ ...move, forced: !sameEntry(move.from, move.to) })
    : afterRedo,
});

export const afterRedo = ({ from, to, forced }: Granted): Undone | null =>
  forced ? { moves: [], displaced: { from, to } } : null;

/** Gives nothing where the hunks add up to the whole file, or to none of it. */
async function hunkRequest(
  snapshots: Snapshots,
  path: string,
  edits: Edit[],
  before: Undone,
  asked: number[],
  direction: Direction,
): Promise<TurnChangeRequest | undefined> {
  const net = edits.length > 0 ? await netEntry(snapshots, edits) : null;
  const file = await hunksOf(snapshots, net?.before ?? null, net?.after ?? null);
  if (asked.some((index) => index >= file.count)) {
    const message =
      file.count === 1
        ? sentence`The patch of ${path} has only 1 hunk.`
        : sentence`The patch of ${path} has only ${file.count} hunks.`;
    throw usageError('no_such_hunk', message, 'Count them from 1 for --hunk, and from 0 over HTTP.');
  }
  if (before.earlierStands && new Set(asked).size < file.count) {
    const message = sentence`Some tool calls' edits of ${path} are undone, so it no longer has the hunks of its patch.`;
    throw usageError('no_such_hunk', message, 'Undo or redo the whole file.');
  }
  const every = Array.from({ length: file.count }, (_, index) => index);
  const were = before.operations?.length ? every : (before.hunks ?? []);
  const hunks = every.filter((index) =>
    asked.includes(index) ? direction === 'undo' : were.includes(index),
  );
  if (hunks.length === (direction === 'undo' ? file.count : 0)) return undefined;
  return {
    path,
    moves: [{ from: await file.without(were), to: await file.without(hunks) }],
    record: ({ from, to }) => ({ ...before, operations: [], hunks, moves: [...before.moves, { from, to }] }),
  };
}
