import { existsSync, rmSync } from 'node:fs';
import type { StoreLimits } from '../../contract/config.ts';
import type { GcResult } from '../../contract/doctor.ts';
import { tryLockFolder } from '../../platform/folder-lock.ts';
import { compact, Reach } from './compact.ts';
import { restartSizeEstimate } from './size-estimate.ts';
import { listPins, unpin, type Pin } from './pins.ts';
import type { Head } from '../scan/recorder.ts';
import { runPausable } from '../pausable.ts';
import { lockStore } from '../store-lock.ts';
import { explainStoreFailure, INDEX_ROW_BYTES, indexFile, SnapshotStore } from '../store.ts';
import { DAY_MS, ownBytes, storeFolders } from './usage.ts';

/** Past the quota, the store is brought down to this share of it, so that gc is not due after every turn. */
const LOW_WATER = 0.9;

/** A turn that the quota may expire, and what that frees once those before it have gone. */
interface Candidate extends Pin {
  folder: string;
  bytes: number;
}

/** One run of gc. A store that stays in use for `waitMs` is left for the next. */
export class Collection {
  readonly #limits: StoreLimits;
  readonly #waitMs: number;
  readonly #expired: string[] = [];
  readonly #failures: unknown[] = [];

  constructor(limits: StoreLimits, waitMs: number) {
    this.#limits = limits;
    this.#waitMs = waitMs;
  }

  async run(): Promise<GcResult> {
    const bytesBefore = totalBytes();
    const oldestKept = Date.now() - this.#limits.keep_days * DAY_MS;
    for (const folder of storeFolders()) {
      await this.#inStore(folder, async (store) => {
        const old = this.#expirable(store, ({ createdMs }) => createdMs < oldestKept);
        await this.#expire(store, old, (usedAtMs) => usedAtMs < oldestKept || !existsSync(rootOf(store)));
      });
    }
    while (totalBytes() > this.#limits.quota_bytes && (await this.#expireOldest()));
    const bytes = totalBytes();
    if (bytesBefore > 0) restartSizeEstimate(bytes);
    if (this.#failures.length > 0) throw this.#failures[0];
    return { freed_bytes: Math.max(0, bytesBefore - bytes), bytes, expired_turns: this.#expired };
  }

  /** Whether any turn expired. */
  async #expireOldest(): Promise<boolean> {
    let candidates: Candidate[] = [];
    let newestMs = 0;
    for (const folder of storeFolders()) {
      await this.#inStore(folder, async (store) => {
        const pins = listPins(store);
        newestMs = Math.max(newestMs, pins.at(-1)?.createdMs ?? 0);
        if (pins.length === 0) await this.#expire(store, [], () => true);
        else
          candidates = candidates.concat(
            await weigh(
              store,
              this.#expirable(store, () => true),
            ),
          );
      });
    }
    if (totalBytes() <= this.#limits.quota_bytes) return false;
    let excess = totalBytes() - LOW_WATER * this.#limits.quota_bytes;
    const chosen: Candidate[] = [];
    // However small the quota, the latest turn can be undone.
    for (const candidate of candidates.sort((a, b) => a.createdMs - b.createdMs)) {
      if (excess <= 0 || candidate.createdMs === newestMs) break;
      chosen.push(candidate);
      excess -= candidate.bytes;
    }
    const expiredBefore = this.#expired.length;
    for (const [folder, group] of Map.groupBy(chosen, ({ folder }) => folder)) {
      const names = new Set(group.map(({ name }) => name));
      await this.#inStore(folder, async (store) =>
        this.#expire(
          store,
          this.#expirable(store, ({ name }) => names.has(name)),
          () => true,
        ),
      );
    }
    return this.#expired.length > expiredBefore;
  }

  /** Never a spared pin, nor the last one of a workspace where a turn is running. */
  #expirable(store: SnapshotStore, isDue: (pin: Pin) => boolean): Pin[] {
    const pins = listPins(store);
    const due = pins.filter((pin) => isDue(pin) && pin.sparedUntilMs < Date.now());
    return due.length > 0 && due.at(-1) === pins.at(-1) && isBusy(rootOf(store)) ? due.slice(0, -1) : due;
  }

  /** A store with no turn left is only a cache of its workspace, and goes if `isStale` says so. */
  async #expire(store: SnapshotStore, pins: Pin[], isStale: (usedAtMs: number) => boolean) {
    for (const { name } of pins) unpin(store, name);
    for (const { name } of pins) this.#expired.push(name);
    const head = store.note<Head>('head');
    const unneeded = 'loose_until_ms < ? AND id NOT IN (SELECT snapshot FROM pinned)';
    const isEmpty =
      listPins(store).length === 0 &&
      store.rows(`SELECT 1 FROM snapshots WHERE NOT (${unneeded})`, Date.now()).length === 0;
    if (isEmpty && isStale(head?.readAtMs ?? 0) && !isBusy(rootOf(store))) {
      // The index first: without it, what a crash leaves here is known to be garbage.
      for (const suffix of ['', '-wal', '-shm']) rmSync(indexFile(store.folder) + suffix, { force: true });
      return rmSync(store.folder, { recursive: true, force: true });
    }
    store.makeFolders();
    store.removeUnlistedPacks();
    // A snapshot can be pinned only while it is listed, so from here on nothing new is needed.
    const { changes } = store.run(
      `DELETE FROM snapshots WHERE ${unneeded} AND id != ?`,
      Date.now(),
      head?.id ?? '',
    );
    if (changes > 0 || this.#waitMs > 0) await compact(store);
    store.db.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** One store's failure does not keep the others from being collected. */
  async #inStore(folder: string, work: (store: SnapshotStore) => Promise<void>) {
    try {
      using lock = await lockStore(folder, 'exclusive', this.#waitMs);
      if (!lock) return;
      if (!existsSync(indexFile(folder))) return rmSync(folder, { recursive: true, force: true });
      const store = new SnapshotStore(folder);
      using _ = store.db;
      await work(store);
    } catch (error) {
      this.#failures.push(explainStoreFailure(error, folder));
    }
  }
}

const totalBytes = () => storeFolders().reduce((sum, folder) => sum + ownBytes(folder), 0);

const rootOf = (store: SnapshotStore) => store.note<string>('root') ?? store.folder;

function isBusy(root: string) {
  const lock = tryLockFolder(root);
  lock?.release();
  return lock === null;
}

/** From the newest back, each turn is charged with what no later one needs. */
async function weigh(store: SnapshotStore, pins: Pin[]): Promise<Candidate[]> {
  const reach = new Reach(store);
  const include = async ({ name }: Pin) => {
    for (const { snapshot } of store.rows<{ snapshot: string }>(
      'SELECT snapshot FROM pinned WHERE name = ?',
      name,
    ))
      await runPausable(reach.add(snapshot));
  };
  const names = new Set(pins.map(({ name }) => name));
  const all = listPins(store);
  const head = store.note<Head>('head');
  if (head) await runPausable(reach.add(head.id));
  for (const pin of all) if (!names.has(pin.name)) await include(pin);

  const candidates: Candidate[] = [];
  for (const pin of pins.toReversed()) {
    let bytes = 0;
    reach.onObject = (hash) => (bytes += INDEX_ROW_BYTES + (store.objects.locate(hash)?.cost ?? 0));
    reach.onLink = (hash) => (bytes += ownBytes(store.objects.linkedFile(hash) ?? ''));
    await include(pin);
    candidates.push({ ...pin, folder: store.folder, bytes });
  }
  // The whole store goes with its last turn.
  if (candidates[0] && pins.length === all.length)
    candidates[0].bytes += ownBytes(store.folder) - candidates.reduce((sum, { bytes }) => sum + bytes, 0);
  return candidates;
}
