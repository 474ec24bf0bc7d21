import { join } from 'node:path';
import type { Direction } from '../contract/undo.ts';
import { wasCheckedOut } from '../git/was-checked-out.ts';
import { lineEdits, singleEdit } from '../platform/text/line-diff.ts';
import type { Entry } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { Operation } from '../store/operations.ts';
import { changes } from './changes.ts';
import { textLines } from './net-change.ts';

/** An operation that may have changed the file, and where the file is in its snapshots. */
export interface BlameStep {
  snapshots: Snapshots;
  path: string;
  /** Where the operation's turn renamed the file from. */
  renamedFrom?: string;
  /** Its turn did something in git, but made no commit. */
  onlyMovedHead?: boolean;
  operation: Operation;
  /** For an undo or redo: the operations of the turns that it moved. */
  reverses: Operation[];
}

/** A version of the file, and for each line the turn that wrote it. */
interface Blamed {
  lines: string[];
  turns: (number | null)[];
}

const EMPTY: Blamed = { lines: [], turns: [] };
/** Versions kept in case they come back unannounced, as with a switch of branches. */
const RECENT_VERSIONS = 200;

/** The `seq` of the turn that wrote each of `lines`, by replaying `steps`, oldest first. */
export async function blame(
  steps: BlameStep[],
  now: { file: string; lines: string[]; hash: string },
): Promise<(number | null)[]> {
  const reversed = new Set(steps.flatMap(({ reverses }) => reverses.map(({ id }) => id)));
  /** By operation and file: the versions that an undo or a redo leads back to. */
  const ends = new Map<string, Record<Direction, Blamed>>();
  const recent = new Map<string, Blamed>();
  const current = new Map<string, Blamed>();
  const arrive = (file: string, entry: Entry | null, next: Blamed) => {
    recent.delete(hashOf(entry));
    recent.set(hashOf(entry), next);
    if (recent.size > RECENT_VERSIONS) recent.delete(recent.keys().next().value!);
    current.set(file, next);
    return next;
  };

  for (const { snapshots, path, renamedFrom, onlyMovedHead, operation, reverses } of steps) {
    const [edit] = (await changes(snapshots, [operation], { paths: [path] })).byPath.get(path) ?? [];
    if (!edit) continue;
    const linesOf = async (entry: Entry | null) => (await textLines(snapshots, entry)) ?? [];
    const source = edit.before ? path : (renamedFrom ?? path);
    const [file, sourceFile] = [join(snapshots.root, path), join(snapshots.root, source)];
    const found = snapshots.entry(operation.before, source);
    const known =
      recent.get(hashOf(found)) ?? carryOver([current.get(sourceFile) ?? EMPTY], await linesOf(found), null);
    const was = arrive(sourceFile, found, known);

    const { kind, turn_seq, id } = operation;
    const earlier =
      kind === 'undo' || kind === 'redo'
        ? reverses.flatMap((each) => ends.get(`${each.id} ${file}`)?.[kind] ?? [])
        : [];
    const checkedOut = onlyMovedHead && (await wasCheckedOut(snapshots, operation, path));
    const author = edit.by === 'unknown' || checkedOut ? null : turn_seq;
    const returned = checkedOut && recent.get(hashOf(edit.after));
    const is = arrive(
      file,
      edit.after,
      returned || carryOver([was, ...earlier], await linesOf(edit.after), author),
    );
    if (reversed.has(id)) ends.set(`${id} ${file}`, { undo: was, redo: is });
  }
  return (recent.get(now.hash) ?? carryOver([current.get(now.file) ?? EMPTY], now.lines, null)).turns;
}

const hashOf = (entry: Entry | null) => (entry?.type === 'file' ? entry.hash : '');

/** Each line keeps the turn that it has in the first of `sources` that holds it. A new line is `author`'s. */
function carryOver(sources: Blamed[], lines: string[], author: number | null): Blamed {
  const turns = lines.map((): number | null | undefined => undefined);
  for (const source of sources) {
    let [from, to] = [0, 0];
    const keepUpTo = (end: number) => {
      for (; from < end; from++, to++) if (turns[to] === undefined) turns[to] = source.turns[from];
    };
    // Most versions differ in one place, and comparing only that part is several times quicker.
    const { start, end, lines: middle } = singleEdit(source.lines, lines);
    for (const edit of lineEdits(source.lines.slice(start, end), middle)) {
      keepUpTo(start + edit.start);
      from = start + edit.end;
      to += edit.lines.length;
    }
    keepUpTo(source.lines.length);
  }
  return { lines, turns: turns.map((turn) => (turn === undefined ? author : turn)) };
}
