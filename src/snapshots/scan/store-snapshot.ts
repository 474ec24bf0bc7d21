import { Capture, COUNTER, type CaptureJob } from './read-files.ts';
import type { PendingSnapshot } from './pending-snapshot.ts';
import type { Manifest, SnapshotId } from '../entry.ts';
import { ParallelReader } from './parallel-reader.ts';
import { PackWriter } from '../objects/packs.ts';
import { keepLinksChecked } from '../objects/store-check.ts';
import { pacer } from '../pausable.ts';
import type { SnapshotStore } from '../store.ts';
import { allThreads, runOnThread } from '../threads.ts';

export interface CommitOptions {
  mayLink: boolean;
  /** Every object of the snapshot is known to be stored. */
  sound: boolean;
  signal?: AbortSignal;
  onProgress?(progress: { files: number; bytes: number }): void;
  /** Work on the finished pending snapshot, done while its objects are entered in the index. */
  meanwhile?(manifest: Manifest): Promise<void>;
}

const PROGRESS_MS = 200;

/** Has `scan` fill a pending snapshot, reads its files, stores its records, and makes it a durable snapshot. */
export function commitSnapshot(
  store: SnapshotStore,
  pending: PendingSnapshot,
  scan: () => Promise<Manifest>,
  options: CommitOptions,
): Promise<SnapshotId> {
  return store.writing(async (prefix) => {
    const job: CaptureJob = {
      prefix,
      storeIsEmpty: store.rows('SELECT 1 FROM packs LIMIT 1').length === 0,
      mayLink: options.mayLink,
      counters: new BigInt64Array(new SharedArrayBuffer(8 * Object.keys(COUNTER).length)),
    };
    const { signal, onProgress } = options;
    const { counters } = job;
    await using reader = new ParallelReader(store.folder, pending, job);
    const report = () =>
      onProgress?.({ files: Number(counters[COUNTER.files]), bytes: Number(counters[COUNTER.bytes]) });
    const manifest = await scan();
    using _ = setInterval(() => (signal?.aborted ? reader.stop() : report()), PROGRESS_MS);
    using writer = new PackWriter(store.objects.packs, prefix);
    const capture = new Capture(store.objects, writer, job);
    try {
      reader.release();
      const sealer = {
        keep: (record: Buffer) => capture.keep(record, 'record'),
        settleMore: () => reader.settleMore(capture, signal),
        pace: pacer(signal),
      };
      for (const [path, root] of Object.entries(manifest.roots))
        manifest.roots[path] = await pending.seal(root, sealer);
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    }
    // Before the flush, during which another process may check the store.
    keepLinksChecked(store, capture.links);
    const id = capture.keep(Buffer.from(JSON.stringify(manifest)), 'record');
    store.trees.remember(id, manifest);

    const [others, packs] = await Promise.all([reader.finish(), writer.finish()]);
    const all = [{ packs, links: capture.links }, ...others];
    const additions = { packs: all.flatMap(({ packs }) => packs), links: all.flatMap(({ links }) => links) };
    const indexing =
      others.length > 0 ? runOnThread(1, 'index', { store: store.folder, additions }) : store.add(additions);
    await allThreads([indexing, options.meanwhile?.(manifest) ?? Promise.resolve()], () => {});
    store.record(id, options.sound);
    return id;
  });
}
