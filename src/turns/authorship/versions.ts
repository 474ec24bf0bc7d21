import {
  type FileState,
  type JournalReader,
  type JournalRecord,
  versionOf,
} from '../../sandbox/write-log/journal.ts';
import { type Entry, type EntryChange, stampOf } from '../../snapshots/entry.ts';
import { contentHash } from '../../snapshots/objects/hash.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { composedFile, composedFolder, type Version } from '../../snapshots/version.ts';

type Recorded = NonNullable<FileState> & Pick<JournalRecord, 'contentAt'>;

/** What was at a path, as a snapshot or the journal has it. */
export type Seen = Entry | Recorded | null;

const isEntry = (seen: Seen): seen is Entry => seen !== null && 'name' in seen;

export const kindOf = (seen: Seen) => (seen?.type === 'uncovered' ? seen.was : seen?.type);

/** Finds the bytes of the states that a journal names: in the journal, or in a snapshot that has the same file. */
export class Versions {
  readonly #snapshots: Snapshots;
  readonly #trees: SnapshotId[];
  readonly #changes: EntryChange[];
  readonly #journal: JournalReader;
  readonly #copies = new Map<string, number>();
  #changed: Map<string, Entry> | undefined;

  /** `changes` lead from the first of `trees` to the second. A file that was renamed is among them, under either name. */
  constructor(snapshots: Snapshots, trees: SnapshotId[], changes: EntryChange[], journal: JournalReader) {
    this.#snapshots = snapshots;
    this.#trees = trees;
    this.#changes = changes;
    this.#journal = journal;
  }

  of({ state, contentAt }: JournalRecord): Seen {
    if (state?.type !== 'file') return state;
    if (contentAt !== undefined) this.#copies.set(versionOf(state), contentAt);
    return Object.assign(state, { contentAt: this.#copies.get(versionOf(state)) });
  }

  /** Whether they have the same kind, mode and content, as far as that can be known. */
  async match(path: string, a: Seen, b: Seen): Promise<boolean> {
    if (kindOf(a) === 'excluded' || kindOf(b) === 'excluded') return true;
    if (!a || !b) return a === b;
    if (kindOf(a) !== kindOf(b) || a.mode !== b.mode) return false;
    if (a.type === 'link' && b.type === 'link') return a.target === b.target;
    if (kindOf(a) !== 'file' || versionOf(a) === versionOf(b)) return true;
    if (a.size !== b.size) return false;
    const hash = await this.#hash(path, a);
    return hash !== undefined && hash === (await this.#hash(path, b));
  }

  /** Whether `toVersion` can give it. */
  has(path: string, seen: Seen): boolean {
    if (!seen || isEntry(seen) || seen.type === 'folder') return true;
    if (seen.type === 'link') return seen.target !== undefined;
    return (
      seen.type === 'file' && (this.#contentAt(seen) !== undefined || this.#stored(path, seen) !== undefined)
    );
  }

  async toVersion(path: string, seen: Seen): Promise<Version> {
    if (!seen || isEntry(seen)) return seen;
    const stamp = stampOf(seen);
    if (seen.type === 'folder') return { ...composedFolder(seen.mode)!, ...stamp };
    if (seen.type === 'link') return { type: 'link', name: '', target: seen.target!, ...stamp };
    const at = this.#contentAt(seen);
    if (at === undefined) return { ...this.#stored(path, seen)!, ...stamp };
    const bytes = this.#journal.content(at, seen.size);
    const file = { ...(await composedFile(bytes, seen.mode)), ...stamp };
    return bytes.subarray(0, 8000).includes(0) ? { ...file, binary: true } : file;
  }

  /** A later record may have the bytes, if they were copied only when they were about to be lost. */
  #contentAt = (state: Recorded) => state.contentAt ?? this.#copies.get(versionOf(state));

  async #hash(path: string, seen: NonNullable<Seen>) {
    if (!isEntry(seen) && seen.contentAt !== undefined)
      return contentHash([this.#journal.content(seen.contentAt, seen.size)]);
    const entry = isEntry(seen) ? seen : this.#stored(path, seen);
    return entry?.type === 'file' ? entry.hash : undefined;
  }

  #stored(path: string, state: Recorded): Entry | undefined {
    const version = versionOf(state);
    for (const tree of this.#trees) {
      const entry = this.#snapshots.entry(tree, path);
      if (entry?.type === 'file' && versionOf(entry) === version) return entry;
    }
    this.#changed ??= new Map(
      this.#changes.flatMap(({ before, after }) =>
        [before, after].flatMap((entry) =>
          entry?.type === 'file' ? [[versionOf(entry), entry] as const] : [],
        ),
      ),
    );
    return this.#changed.get(version);
  }
}
