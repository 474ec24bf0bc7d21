import { existsSync } from 'node:fs';
import type { PathReason } from '../contract/error.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { compareSnapshots, type DiskChange } from './file-changes.ts';
import { editSnapshot } from './edit-snapshot.ts';
import { isSearched } from './scan/pending-snapshot.ts';
import type {
  Entry,
  EntryChange,
  FileEntry,
  FolderEntry,
  Repository,
  SnapshotId,
  UncoveredEntry,
} from './entry.ts';
import { isPinned, keepUntil, pin, spareUntil, unpin } from './gc/pins.ts';
import { mergeSmallPacks } from './gc/repack.ts';
import { Recorder, type SnapshotOptions } from './scan/recorder.ts';
import { pacer } from './pausable.ts';
import { SnapshotPair } from './snapshot-pair.ts';
import { lockStore } from './store-lock.ts';
import { releaseStore, useStore } from './open-stores.ts';
import { explainStoreFailure, indexFile, type SnapshotStore, storeFolder } from './store.ts';
import type { Version } from './version.ts';

export type { DiskChange, SnapshotId };

export interface Snapshot {
  id: SnapshotId;
  uncovered: PathReason[];
}

/** A server meets many workspaces, and should not hold the caches of them all. */
const IDLE_MS = 10 * 60_000;
/** The parts of a receipt ask about the same two snapshots, one after the other. */
const PAIR_MS = 1000;

/**
 * A folder and its snapshots. Paths are relative, with `/`; those of a git folder outside the
 * workspace are absolute. A new snapshot is durable on return, and safe from gc for ten minutes.
 */
export class Snapshots {
  readonly root: string;
  /** The workspace, where `root` is a copy of it. */
  readonly original: string;
  readonly #folder: string;
  readonly #recorder: Recorder;
  #opened: SnapshotStore | undefined;
  #latestPair: SnapshotPair | undefined;
  readonly #pairExpiry = setTimeout(() => (this.#latestPair = undefined), PAIR_MS).unref();
  #queue: Promise<unknown> = Promise.resolve();
  #idle = this.#whenIdle();

  constructor(root: string, folder = storeFolder(root), original?: string, cacheFolder?: string) {
    this.root = root;
    this.original = original ?? root;
    this.#folder = folder;
    this.#recorder = new Recorder(root, this.#folder, original !== undefined, cacheFolder);
  }

  /** A snapshot is coming: starts the threads that a large workspace needs, while the caller does other things. */
  prepare() {
    this.#recorder.prepare();
  }

  async snapshot(options: SnapshotOptions): Promise<Snapshot> {
    this.prepare();
    const id = await this.#recording((store) => this.#recorder.snapshot(store, options), options.signal);
    return { id, uncovered: this.uncovered(id).map(([path, { reason }]) => ({ path: path || '.', reason })) };
  }

  uncovered(snapshot: SnapshotId) {
    const found: [path: string, entry: UncoveredEntry][] = [];
    const { trees } = this.#store;
    for (const [root, top] of Object.entries(trees.manifest(snapshot).roots))
      for (const [path, entry] of trees.walk(root, top, (folder) => folder.uncovered > 0))
        if (entry.type === 'uncovered') found.push([path, entry]);
    return found;
  }

  /** Keeps gc, in any process, away from every snapshot until the result is disposed of. */
  hold(signal?: AbortSignal) {
    return lockStore(this.#folder, 'shared', Infinity, signal);
  }

  /** `base` with just these paths, and all below them, read again. */
  snapshotPaths(base: SnapshotId, paths: string[]): Promise<SnapshotId> {
    return this.#recording((store) => this.#recorder.snapshotPaths(store, base, paths));
  }

  /**
   * `base` with these entries in place of its own. Nothing is read from the disk. It has the base's repositories, or
   * those of `repositories` that it holds.
   */
  withEntries(
    base: SnapshotId,
    entries: Map<string, Version>,
    repositories?: Repository[],
  ): Promise<SnapshotId> {
    return this.#recording((store) => editSnapshot(store, base, entries, repositories));
  }

  /** Whether gc has left the snapshot. */
  has(snapshot: SnapshotId): boolean {
    return this.#store.rows('SELECT 1 FROM snapshots WHERE id = ?', snapshot).length > 0;
  }

  /** The paths of the git folders outside the workspace that it holds, and '' for the workspace. */
  roots(snapshot: SnapshotId): string[] {
    return Object.keys(this.#store.trees.manifest(snapshot).roots);
  }

  /** Files and links, sorted by path, never git's own. With `among`, those changes in place of all that differ. */
  compare(
    before: SnapshotId,
    after: SnapshotId,
    { countsLines = true, among }: { countsLines?: boolean; among?: EntryChange[] } = {},
  ): Promise<DiskChange[]> {
    return compareSnapshots(this.#store, this.#pair(before, after), countsLines, among);
  }

  /** Every entry that differs, parents first. It does not look below an uncovered one, nor at or below the paths in `except`. */
  diff(before: SnapshotId, after: SnapshotId, except?: string[]): Promise<EntryChange[]> {
    return this.#pair(before, after).diff(except);
  }

  /** Whether a change is `ignored`, as `compare` decides it. */
  ignoreTest(before: SnapshotId, after: SnapshotId): (change: Omit<EntryChange, 'git'>) => Promise<boolean> {
    const test = this.#pair(before, after).ignoreTest();
    return async (change) => (await test(change)) !== null;
  }

  /** Below an uncovered folder, that folder's entry. */
  entry(snapshot: SnapshotId, path: string): Entry | null {
    return this.#reading.trees.entry(snapshot, path);
  }

  list(snapshot: SnapshotId, folder: string): readonly Entry[] {
    return this.#reading.trees.children(this.entry(snapshot, folder));
  }

  /** The entries of a folder of any snapshot. */
  children(folder: Entry): readonly Entry[] {
    return this.#reading.trees.children(folder);
  }

  /** What is at `path` in a folder of any snapshot. */
  entryBelow(folder: Entry, path: string): Entry | null {
    return this.#reading.trees.entryBelow(folder, path ? path.split('/') : []);
  }

  /** A folder of any snapshot and all below it, parents first, as if it were at `path`. */
  walk(path: string, folder: Entry) {
    return this.#reading.trees.walk(path, folder);
  }

  repositories(snapshot: SnapshotId): Repository[] {
    return this.#store.trees.manifest(snapshot).repositories;
  }

  /** Throws `damaged_object`, perhaps only at the end, unless the bytes are those that were stored. */
  async *readContent(file: FileEntry): AsyncGenerator<Buffer> {
    const pace = pacer();
    for (const piece of this.#reading.objects.pieces(file)) {
      yield piece;
      await pace();
    }
  }

  /** For a small file: nothing else runs while it is read. */
  readWhole(file: FileEntry): Buffer {
    return Buffer.concat([...this.#reading.objects.pieces(file)]);
  }

  async readFile(snapshot: SnapshotId, path: string): Promise<Buffer | null> {
    const entry = this.entry(snapshot, path);
    return entry?.type === 'file' ? Buffer.concat(await Array.fromAsync(this.readContent(entry))) : null;
  }

  /** Not inside .git or node_modules. */
  secretFiles(snapshot: SnapshotId): string[] {
    const enter = (folder: FolderEntry) => folder.secrets > 0 && isSearched(folder);
    const found = this.#store.trees.walk('', this.entry(snapshot, ''), enter);
    const files = found.filter(([, entry]) => entry.type === 'file' && isSecretFile(entry.name));
    return Array.from(files, ([path]) => path);
  }

  /** A full, independent copy, git state included. */
  async writeOut(snapshot: SnapshotId, folder: string): Promise<void> {
    const { writeOut } = await import('./write-out/write-out.ts');
    await writeOut(this.#store, snapshot, folder);
  }

  /** Adds to what gc keeps under a name, durably. Neither age nor the quota expires it before `sparedUntilMs`. */
  pin(name: string, snapshots: SnapshotId[], { sparedUntilMs = 0 }: { sparedUntilMs?: number } = {}) {
    pin(this.#store, name, snapshots, sparedUntilMs);
  }

  /** Keeps gc away from snapshots that are only a cache, and so belong to no turn. */
  keepUntil(snapshots: SnapshotId[], untilMs: number) {
    keepUntil(this.#store, snapshots, untilMs);
  }

  /** Sets how long a name is spared, where `pin` only ever lengthens that. */
  spareUntil(name: string, untilMs: number) {
    spareUntil(this.#store, name, untilMs);
  }

  unpin(name: string) {
    if (existsSync(indexFile(this.#folder))) unpin(this.#store, name);
  }

  isPinned(name: string): boolean {
    return existsSync(indexFile(this.#folder)) && isPinned(this.#store, name);
  }

  /** Call it between turns. It does nothing until there are many. */
  async mergeSmallPacks() {
    if (existsSync(indexFile(this.#folder))) await mergeSmallPacks(this.#store);
  }

  /** Gives back its descriptors and caches. It opens again when it is next used. */
  close() {
    if (this.#opened) releaseStore(this.#opened);
    this.#opened = this.#latestPair = undefined;
    this.#recorder.dropCache();
    // The timer would keep a copy's snapshots alive after they are forgotten.
    clearTimeout(this.#idle);
  }

  #whenIdle(): NodeJS.Timeout {
    return setTimeout(() => {
      this.#opened?.trees.dropCache();
      this.#opened?.objects.dropCache();
      this.#recorder.dropCache();
      // A dropped task is opened again whenever its history is read.
      if (this.original !== this.root && !existsSync(this.root)) forgetSnapshots(this);
    }, IDLE_MS).unref();
  }

  get #store(): SnapshotStore {
    if (this.#opened?.exists) return this.#opened;
    this.close();
    this.#idle = this.#whenIdle();
    this.#opened = useStore(this.#folder);
    if (this.#opened.note('root') !== this.original) this.#opened.setNote('root', this.original);
    return this.#opened;
  }

  /** For calls made for each file, which cannot afford to ask each time whether the store was removed. */
  get #reading(): SnapshotStore {
    return this.#opened ?? this.#store;
  }

  #pair(before: SnapshotId, after: SnapshotId): SnapshotPair {
    const store = this.#store;
    if (this.#latestPair?.before !== before || this.#latestPair.after !== after)
      this.#latestPair = new SnapshotPair(store, this.root, before, after);
    this.#pairExpiry.refresh();
    return this.#latestPair;
  }

  #recording(
    record: (store: SnapshotStore) => Promise<SnapshotId>,
    signal?: AbortSignal,
  ): Promise<SnapshotId> {
    const recorded = this.#queue.then(async () => {
      signal?.throwIfAborted();
      using _ = await this.hold(signal);
      this.#store.makeFolders();
      return await record(this.#store);
    });
    this.#queue = recorded.catch(() => {});
    this.#idle.refresh();
    return recorded.catch((error) => Promise.reject(explainStoreFailure(error, this.#folder)));
  }
}

const opened = new Map<string, Snapshots>();

/** One for each root in a process, warm between turns. `copy` is for a copy that lasts, of the workspace `original`. */
export function openSnapshots(
  root: string,
  storeName?: string,
  copy?: { original: string; cacheFolder: string },
): Snapshots {
  const folder = storeFolder(copy?.original ?? root, storeName);
  const key = `${folder}\0${root}\0${copy?.original}`;
  if (!opened.has(key)) opened.set(key, new Snapshots(root, folder, copy?.original, copy?.cacheFolder));
  return opened.get(key)!;
}

/** Drops the caches of a copy that has moved or gone, which a server would otherwise keep. */
export function forgetSnapshots(snapshots: Snapshots) {
  snapshots.close();
  for (const [key, each] of opened) if (each === snapshots) opened.delete(key);
}
