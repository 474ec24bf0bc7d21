import { Capture, COUNTER, type CaptureJob } from './capture.ts';
import type { Draft } from './draft.ts';
import type { Manifest, SnapshotId } from './entry.ts';
import { Intake } from './intake.ts';
import { PackWriter } from './packs.ts';
import { pacer } from './steps.ts';
import type { Store } from './store.ts';
import { allLanes, runOnThread } from './threads.ts';

export interface CommitOptions {
  mayLink: boolean;
  /** Every object of the snapshot is known to be stored. */
  sound: boolean;
  signal?: AbortSignal;
  onProgress?(progress: { files: number; bytes: number }): void;
  /** Work on the finished draft, done while its objects are entered in the index. */
  meanwhile?(manifest: Manifest): Promise<void>;
}

const PROGRESS_MS = 200;

/** Has `scan` fill a draft, reads its files, stores its records, and makes it a durable snapshot. */
export function commitDraft(
  store: Store,
  draft: Draft,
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
    await using intake = new Intake(store.folder, draft, job);
    const report = () =>
      onProgress?.({ files: Number(counters[COUNTER.files]), bytes: Number(counters[COUNTER.bytes]) });
    const manifest = await scan();
    using _ = setInterval(() => (signal?.aborted ? intake.stop() : report()), PROGRESS_MS);
    using writer = new PackWriter(store.objects.packs, prefix);
    const capture = new Capture(store.objects, writer, job);
    try {
      intake.release();
      const sealer = {
        keep: (record: Buffer) => capture.keep(record, 'record'),
        settleMore: () => intake.settleMore(capture, signal),
        pace: pacer(signal),
      };
      for (const [path, root] of Object.entries(manifest.roots))
        manifest.roots[path] = await draft.seal(root, sealer);
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    }
    const id = capture.keep(Buffer.from(JSON.stringify(manifest)), 'record');
    store.trees.remember(id, manifest);

    const [others, packs] = await Promise.all([intake.finish(), writer.finish()]);
    const all = [{ packs, links: capture.links }, ...others];
    const additions = { packs: all.flatMap(({ packs }) => packs), links: all.flatMap(({ links }) => links) };
    const indexing =
      others.length > 0 ? runOnThread(1, 'index', { store: store.folder, additions }) : store.add(additions);
    await allLanes([indexing, options.meanwhile?.(manifest) ?? Promise.resolve()], () => {});
    store.record(id, options.sound);
    return id;
  });
}
