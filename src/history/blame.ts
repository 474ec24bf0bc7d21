import { join } from 'node:path';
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

/** The file as a step found it or left it, or as it is now. */
interface FileState {
  file: string;
  hash: string;
  lines(): Promise<string[]>;
  /** The step that found it, or left it. */
  step?: BlameStep;
  isResult: boolean;
  /** Who wrote the lines that no earlier state holds. */
  author: number | null;
  /** Nobody composed it, so it may be an earlier state that has come back, as with a switch of branches. */
  mayBeEarlier: boolean;
}

/** A line of the present file, and where it is in an earlier state. */
interface Followed {
  line: number;
  at: number;
}

/** How far back a version is looked for that comes back unannounced. */
const RECENT_VERSIONS = 200;

/**
 * The `seq` of the turn that wrote each of `lines`. `steps` are oldest first. Each line is followed back until a
 * state lacks it, so steps from before the oldest line are never read.
 */
export async function blame(
  steps: BlameStep[],
  now: { file: string; lines: string[]; hash: string },
): Promise<(number | null)[]> {
  const present = { ...now, lines: async () => now.lines, isResult: false, author: null, mayBeEarlier: true };
  const states = new States(present, steps);
  const turns = now.lines.map((): number | null => null);
  /** By state. */
  const waiting = new Map<number, { lines: string[]; followed: Followed[] }>();
  const follow = (state: number, lines: string[], followed: Followed[]) => {
    if (followed.length > 0)
      waiting.set(state, { lines, followed: followed.concat(waiting.get(state)?.followed ?? []) });
  };
  follow(
    0,
    now.lines,
    now.lines.map((_, line) => ({ line, at: line })),
  );

  for (let index = 0; waiting.size > 0; index++) {
    if (!waiting.has(index)) continue;
    const { lines } = waiting.get(index)!;
    let { followed } = waiting.get(index)!;
    waiting.delete(index);
    const same = await states.sameAs(index);
    if (same !== undefined) {
      follow(same, lines, followed);
      continue;
    }
    for await (const source of states.sourcesOf(index)) {
      const earlier = await states.at(source).lines();
      const places = placesIn(earlier, lines);
      const held = followed.filter(({ at }) => places[at]! >= 0);
      followed = followed.filter(({ at }) => places[at]! < 0);
      for (const each of held) each.at = places[each.at]!;
      follow(source, earlier, held);
      if (followed.length === 0) break;
    }
    for (const { line } of followed) turns[line] = states.at(index).author;
  }
  return turns;
}

/** The states of a file, numbered from the present back, and read as far as they are asked for. */
class States {
  readonly #read: FileState[];
  readonly #unread: BlameStep[];

  constructor(present: FileState, steps: BlameStep[]) {
    this.#read = [present];
    this.#unread = [...steps];
  }

  at(index: number) {
    return this.#read[index]!;
  }

  /** The recent state that this one is a return to. */
  async sameAs(index: number) {
    const { hash, mayBeEarlier } = this.at(index);
    if (!mayBeEarlier) return undefined;
    const seen = new Set<string>();
    const found = await this.#before(
      index,
      (state) => state.hash === hash || seen.add(state.hash).size >= RECENT_VERSIONS,
    );
    return found !== undefined && this.at(found).hash === hash ? found : undefined;
  }

  /** The states whose lines it may have kept. A line comes from the first that holds it. */
  async *sourcesOf(index: number) {
    const { file, step, isResult } = this.at(index);
    const previous = isResult ? index + 1 : await this.#before(index, (state) => state.file === file);
    if (previous !== undefined) yield previous;
    if (!isResult) return;
    // An undo leads back to what the operations found, and a redo to what they left.
    const offset = step!.operation.kind === 'undo' ? 1 : 0;
    for (const { id } of step!.reverses) {
      const result = await this.#before(index, (state) => {
        const other = state.step!.operation.id;
        return other < id || (other === id && state.isResult && state.file === file);
      });
      if (result !== undefined && this.at(result).step!.operation.id === id) yield result + offset;
    }
  }

  async #before(index: number, matches: (state: FileState) => boolean) {
    for (let at = index + 1; ; at++) {
      while (at === this.#read.length) {
        const step = this.#unread.pop();
        if (!step) return undefined;
        this.#read.push(...(await statesOf(step)));
      }
      if (matches(this.at(at))) return at;
    }
  }
}

/** What a step left and what it found, if it changed the file. */
async function statesOf(step: BlameStep): Promise<FileState[]> {
  const { snapshots, path, renamedFrom, onlyMovedHead, operation } = step;
  const [edit] = (await changes(snapshots, [operation], { paths: [path] })).byPath.get(path) ?? [];
  if (!edit) return [];
  const state = (name: string, entry: Entry | null) => ({
    file: join(snapshots.root, name),
    hash: entry?.type === 'file' ? entry.hash : '',
    lines: async () => (await textLines(snapshots, entry)) ?? [],
    step,
  });
  const source = edit.before ? path : (renamedFrom ?? path);
  const checkedOut = !!onlyMovedHead && (await wasCheckedOut(snapshots, operation, path));
  const author = edit.by === 'unknown' || checkedOut ? null : operation.turn_seq;
  return [
    { ...state(path, edit.after), isResult: true, author, mayBeEarlier: checkedOut },
    {
      ...state(source, snapshots.entry(operation.before, source)),
      isResult: false,
      author: null,
      mayBeEarlier: true,
    },
  ];
}

/** For each of `lines`, its place in `source`, or -1 if it is new. */
function placesIn(source: string[], lines: string[]) {
  const places = new Int32Array(lines.length).fill(-1);
  let [from, to] = [0, 0];
  const keepUpTo = (end: number) => {
    while (from < end) places[to++] = from++;
  };
  // Most versions differ in one place, and comparing only that part is several times quicker.
  const { start, end, lines: middle } = singleEdit(source, lines);
  for (const edit of lineEdits(source.slice(start, end), middle)) {
    keepUpTo(start + edit.start);
    from = start + edit.end;
    to += edit.lines.length;
  }
  keepUpTo(source.length);
  return places;
}
