import { diffSnapshots } from './diff.ts';
import type { EntryChange, SnapshotId } from './entry.ts';
import { type IgnoreTest, ignoreTest } from './ignored.ts';
import { runPausable } from './pausable.ts';
import type { SnapshotStore } from './store.ts';

/** Two snapshots, with what has been worked out about them. */
export class SnapshotPair {
  readonly before: SnapshotId;
  readonly after: SnapshotId;
  readonly #store: SnapshotStore;
  readonly #root: string;
  #changes: EntryChange[] | undefined;
  #ignoreTest: IgnoreTest | undefined;

  constructor(store: SnapshotStore, root: string, before: SnapshotId, after: SnapshotId) {
    this.#store = store;
    this.#root = root;
    this.before = before;
    this.after = after;
  }

  async diff(except?: string[]): Promise<EntryChange[]> {
    if (except) return runPausable(diffSnapshots(this.#store.trees, this.before, this.after, except));
    this.#changes ??= await runPausable(diffSnapshots(this.#store.trees, this.before, this.after));
    return [...this.#changes];
  }

  ignoreTest(): IgnoreTest {
    return (this.#ignoreTest ??= ignoreTest(this.#store, this.#root, this.before, this.after));
  }
}
