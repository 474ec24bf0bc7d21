// A large folder in which nothing had changed when it was renamed is two `carried` records in the journal. The
// snapshot before knows what was in it.
import type { FileState, JournalRecord } from '../../sandbox/write-log/journal.ts';
import { type Entry, type SnapshotId, stampOf } from '../../snapshots/entry.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import { isAtOrBelow, type Tree } from '../../snapshots/version.ts';

export class CarriedFolders {
  /** A later record is about a folder that was taken as a whole, so the replay has to be done path by path. */
  isSpoiled = false;
  readonly #snapshots: Snapshots;
  readonly #trees: SnapshotId[];
  readonly #after: SnapshotId | undefined;
  /** Both paths of each folder that is taken as a whole. */
  readonly #whole: string[] = [];

  /** `trees` are the snapshot before and any earlier one. With `after`, a folder that is still the same there is taken as a whole. */
  constructor(snapshots: Snapshots, trees: SnapshotId[], after?: SnapshotId) {
    this.#snapshots = snapshots;
    this.#trees = trees;
    this.#after = after;
  }

  get hasWhole() {
    return this.#whole.length > 0;
  }

  isInWhole = (path: string) => this.#whole.some((end) => path.startsWith(end) && path[end.length] === '/');

  /** `tree` as if the folders that are taken as a whole were empty. */
  hollow = (tree: Tree): Tree => ({
    entry: tree.entry,
    names: (folder) => (this.#whole.includes(folder) ? [] : tree.names(folder)),
  });

  /** The records, with each carried folder as the removal and the arrival of what is in it. */
  *spellOut(records: Iterable<JournalRecord>): Generator<JournalRecord> {
    const sources = new Map<number, string>();
    for (const record of records) {
      const { mark, path, state } = record;
      if (mark !== 'moved') this.isSpoiled ||= this.#whole.some((end) => isAtOrBelow(end, path));
      if (mark !== 'carried') yield record;
      else if (!sources.has(state!.ino)) sources.set(state!.ino, path);
      else {
        yield* this.#carry(sources.get(state!.ino)!, record);
        sources.delete(state!.ino);
      }
    }
  }

  *#carry(from: string, { path: to, state, writer }: JournalRecord): Generator<JournalRecord> {
    const folder = this.#find(from, state!.ino);
    const isWhole = this.#isIntact(from, to, folder);
    const inside = folder && !isWhole ? [...this.#snapshots.walk('', folder).drop(1)] : [];
    if (!folder || inside.some(([, entry]) => entry.type === 'uncovered' && entry.was === 'excluded'))
      return yield { mark: 'blind', writer, path: '', state: null };
    if (isWhole) this.#whole.push(from, to);
    const moved = [
      ['', state] as const,
      ...inside.map(([path, entry]) => [`/${path}`, stateOf(entry)] as const),
    ];
    for (const [rest, state] of moved.toReversed()) {
      yield { mark: 'begin', writer, path: from + rest, state };
      yield { mark: 'end', writer, path: from + rest, state: null };
    }
    for (const [rest, state] of moved) {
      yield { mark: 'begin', writer, path: to + rest, state: null };
      yield { mark: 'end', writer, path: to + rest, state: state && { ...state } };
    }
  }

  /** It is elsewhere in the snapshot if it, or a folder around it, had been renamed before. */
  #find(path: string, ino: number): Entry | undefined {
    const snapshots = this.#snapshots;
    const isIt = (entry: Entry | null) => entry?.type === 'folder' && entry.ino === ino;
    const here = snapshots.entry(this.#trees[0]!, path);
    if (isIt(here)) return here!;
    const entries = this.#trees.values().flatMap((tree) => snapshots.walk('', snapshots.entry(tree, '')!));
    return entries.find(([, entry]) => isIt(entry))?.[1];
  }

  #isIntact(from: string, to: string, folder: Entry | undefined) {
    if (!this.#after || folder?.type !== 'folder') return false;
    const [before, after] = [this.#trees[0]!, this.#after];
    const at = (snapshot: SnapshotId, path: string) => this.#snapshots.entry(snapshot, path);
    const [left, arrived] = [at(before, from), at(after, to)];
    const isSame = (entry: Entry | null) => entry?.type === 'folder' && entry.hash === folder.hash;
    return isSame(left) && isSame(arrived) && !at(before, to) && !at(after, from);
  }
}

function stateOf(entry: Entry): FileState {
  const type = entry.type === 'uncovered' ? (entry.was as 'file' | 'folder' | 'other') : entry.type;
  return { type, ...stampOf(entry), target: entry.type === 'link' ? entry.target : undefined };
}
