import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SnapshotLimits } from '../../contract/config.ts';
import { usageError } from '../../platform/errors.ts';
import { keepHeapSmall } from '../../platform/heap.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { commitSnapshot, type CommitOptions } from './store-snapshot.ts';
import { PendingSnapshot } from './pending-snapshot.ts';
import { type Manifest, type SnapshotId } from '../entry.ts';
import { rescanPaths } from './rescan-paths.ts';
import { LargePacks } from './large-packs.ts';
import { checkRoot, coverageFor, refuseExcess, uncoverExcess, type Coverage } from './limits.ts';
import { parentPath } from '../names.ts';
import { isDamage } from '../objects/objects.ts';
import { findRepositories, outsideFolders } from './repositories.ts';
import { formerFolders } from './moved-folders.ts';
import { Scan, type ScanSetup } from './scan.ts';
import { runPausable } from '../pausable.ts';
import { checkStore } from '../objects/store-check.ts';
import type { SnapshotStore } from '../store.ts';
import { ChangeDetector } from './change-detector.ts';
import { CLOCK_SKEW_MS, hasReliableStamps } from './timestamps.ts';

export interface SnapshotOptions extends Pick<CommitOptions, 'signal' | 'onProgress'> {
  limits: Partial<SnapshotLimits>;
  /** The work is done already, so what is past a limit is named as uncovered instead of refused. */
  afterTurn?: boolean;
  /** For a copy's first snapshot, before anything has run in it: what it was written out from. Spares reading it. */
  writtenFrom?: SnapshotId;
}

/** The latest whole snapshot, whose stamps spare the next one from reading files again. */
export interface Head {
  id: SnapshotId;
  readAtMs: number;
  limits: SnapshotLimits;
}

/** Reading what has changed takes longer only where thousands of files have. */
const VAST_MS = 100;

/** Takes the snapshots of one folder. The caller holds the store's lock, and makes one call at a time. */
export class Recorder {
  readonly #root: string;
  /** A copy shares its original's store, but neither its head nor its files' inodes. */
  readonly #isCopy: boolean;
  readonly #detector: ChangeDetector;
  readonly #largePacks = new LargePacks();
  readonly #headFile: string | undefined;
  #ownHead: Head | undefined;

  /** A copy with a `cacheFolder` keeps its head and its stat cache there, for the next process. */
  constructor(root: string, storeFolder: string, isCopy: boolean, cacheFolder?: string) {
    this.#headFile = cacheFolder && join(cacheFolder, 'head');
    this.#root = root;
    this.#isCopy = isCopy;
    this.#detector = new ChangeDetector(root, isCopy ? (cacheFolder ?? null) : storeFolder);
  }

  prepare() {
    this.#detector.prepare();
  }

  dropCache() {
    this.#detector.dropCache();
  }

  async snapshot(store: SnapshotStore, options: SnapshotOptions): Promise<SnapshotId> {
    checkRoot(this.#root);
    try {
      return await this.#snapshot(store, options);
    } catch (error) {
      if (!isDamage(error)) throw error;
      // The damage has disowned the head, so this starts from nothing.
      return this.#snapshot(store, options);
    }
  }

  async snapshotPaths(store: SnapshotStore, base: SnapshotId, paths: string[]): Promise<SnapshotId> {
    await runPausable(checkStore(store));
    const head = this.#soundHead(store);
    const coverage = await coverageFor(this.#head(store)?.limits ?? {});
    const onTheWay = new Set(paths.map(parentPath));
    for (const folder of onTheWay) onTheWay.add(parentPath(folder));
    const { pending, scan } = this.#startScan(store, head, coverage, {
      lenient: true,
      unchangedIn: () => null,
      formerFolder:
        head && this.#isReliable()
          ? formerFolders(store.trees, store.trees.entry(head.id, ''), (path) => onTheWay.has(path))
          : undefined,
      pristine: false,
    });
    const known = (path: string) => (head ? store.trees.entry(head.id, path) : null);
    const manifest = store.trees.manifest(base);
    const scanPaths = async () => {
      const roots = await runPausable(rescanPaths(pending, scan, manifest.roots, paths, known));
      uncoverExcess(pending, roots, coverage.limits);
      return { ...manifest, roots };
    };
    return commitSnapshot(store, pending, scanPaths, { mayLink: !this.#isCopy, sound: store.isSound(base) });
  }

  async #snapshot(store: SnapshotStore, options: SnapshotOptions) {
    const { limits, afterTurn = false, writtenFrom, signal, onProgress } = options;
    const root = this.#root;
    const coverage = await coverageFor(limits);
    await runPausable(checkStore(store), signal);
    const reliable = this.#isReliable();
    const readAtMs = Date.now() - (reliable ? 0 : CLOCK_SKEW_MS);
    const head = this.#soundHead(store);
    const usesCache = head && reliable && JSON.stringify(head.limits) === JSON.stringify(coverage.limits);
    const unchangedIn = usesCache ? await this.#detector.findUnchanged(head.readAtMs, signal) : () => null;
    using _vast = head && setTimeout(keepHeapSmall, VAST_MS);
    const source = !head && writtenFrom && store.isSound(writtenFrom) ? writtenFrom : undefined;
    const known = head?.id ?? source;
    const previous = known ? store.trees.manifest(known).roots : {};
    const { pending, scan } = this.#startScan(store, head, coverage, {
      lenient: afterTurn,
      unchangedIn,
      formerFolder:
        head && reliable
          ? formerFolders(store.trees, previous[''], (path, hash) => unchangedIn(path, hash) !== 'all')
          : undefined,
      pristine: source !== undefined,
    });
    const read = (path: string) => runPausable(scan.read(path, '', previous[path]), signal);

    const scanAll = async () => {
      const top = await read('');
      if (!afterTurn && top?.type !== 'folder') {
        const why = top?.type === 'uncovered' ? top.reason : 'is not a folder';
        throw usageError(
          'workspace_unreadable',
          `${root} ${why}.`,
          'Name a folder that you can read with -C DIR.',
        );
      }
      const manifest: Manifest = { roots: { '': top }, repositories: findRepositories(root, pending, top) };
      // A turn may have removed the very file that pointed to a git folder.
      for (const folder of outsideFolders(manifest.repositories, afterTurn ? Object.keys(previous) : []))
        manifest.roots[folder] = await read(folder);
      (afterTurn ? uncoverExcess : refuseExcess)(pending, manifest.roots, coverage.limits);
      return manifest;
    };

    const id = await commitSnapshot(store, pending, scanAll, {
      mayLink: !this.#isCopy,
      sound: true,
      signal,
      onProgress,
      meanwhile: reliable ? (manifest) => this.#detector.follow(store, pending, manifest) : undefined,
    });
    this.#ownHead = { id, readAtMs, limits: coverage.limits };
    if (!this.#isCopy) store.setNote('head', this.#ownHead);
    else if (this.#headFile) saveHead(this.#headFile, this.#ownHead);
    if (reliable && !this.#isCopy) this.#largePacks.follow(store, id, readAtMs);
    return id;
  }

  #startScan(
    store: SnapshotStore,
    head: Head | undefined,
    coverage: Coverage,
    setup: Pick<ScanSetup, 'lenient' | 'unchangedIn' | 'formerFolder' | 'pristine'>,
  ) {
    const storeDevice = statSync(store.folder).dev;
    const pending = new PendingSnapshot(store.trees, ({ dev }) => this.#isCopy || dev === storeDevice);
    const scan = new Scan({
      root: this.#root,
      trees: store.trees,
      pending,
      coverage,
      readAtMs: head?.readAtMs ?? 0,
      trustsFolders: this.#isReliable(),
      largePacks: this.#isCopy || !this.#isReliable() ? undefined : this.#largePacks,
      ...setup,
    });
    return { pending, scan };
  }

  #isReliable() {
    return existsSync(this.#root) && hasReliableStamps(this.#root);
  }

  #head(store: SnapshotStore) {
    const file = this.#headFile;
    if (file) return ifPresent(() => JSON.parse(readFileSync(file, 'utf8')) as Head);
    return this.#isCopy ? this.#ownHead : store.note<Head>('head');
  }

  #soundHead(store: SnapshotStore) {
    const head = this.#head(store);
    return head && store.isSound(head.id) ? head : undefined;
  }
}

/** An older head stays right, since it only spares reading what has its stamp. So a failure costs only time. */
function saveHead(file: string, head: Head) {
  const draft = `${file}-${randomUUID()}`;
  ifPresent(() => {
    writeFileSync(draft, JSON.stringify(head));
    renameSync(draft, file);
  });
}
