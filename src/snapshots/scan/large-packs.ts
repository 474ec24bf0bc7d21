// To keep an object from being pruned, git sets the times of the pack that holds it. By its stamp, that pack may
// as well have been overwritten. Reading gigabytes to find out is spared where the kernel has seen no write to it.
import { lstatSync, type Stats } from 'node:fs';
import { watchForWrites } from '../../platform/write-watch.ts';
import { type FileEntry, sameStamp, type SnapshotId, stampOf } from '../entry.ts';
import type { SnapshotStore } from '../store.ts';
import { isEntrySettled, isSettled } from './timestamps.ts';

/** A smaller one is read in the time that it takes to set up a watch. */
const LARGE_BYTES = 32 << 20;
const LONGEST_WAIT_MS = 30;

export class LargePacks {
  /** By the hash of what the pack held when its watch began. */
  #watched = new Map<string, { ino: number; isUnwritten(): boolean }>();

  /** Watches the large packs of a snapshot, which was read at `readAtMs` or later, that are still as it has them. */
  watch(store: SnapshotStore, snapshot: SnapshotId, readAtMs: number) {
    const [earlier, { trees, objects }] = [this.#watched, store];
    this.#watched = new Map();
    for (const { commonFolder } of trees.manifest(snapshot).repositories) {
      for (const pack of trees.children(trees.entry(snapshot, `${commonFolder}/objects/pack`))) {
        if (pack.type !== 'file' || !pack.linked || pack.size < LARGE_BYTES) continue;
        const known = earlier.get(pack.hash);
        if (known?.ino === pack.ino && known.isUnwritten()) this.#watched.set(pack.hash, known);
        else if (isEntrySettled(pack, readAtMs)) {
          const link = objects.linkedFile(pack.hash);
          if (!link) continue;
          const isUnwritten = watchForWrites(link);
          // Only after the watch has begun, so that no write falls between the two.
          if (hasStampOf(pack, link)) this.#watched.set(pack.hash, { ino: pack.ino, isUnwritten });
        }
      }
    }
  }

  /** The entry of a pack of which only the stamp is new. */
  restamped(previous: FileEntry, stats: Stats): FileEntry | undefined {
    const watched = this.#watched.get(previous.hash);
    if (watched?.ino !== stats.ino || stats.size !== previous.size) return undefined;
    // A write has no event until it has ended, but unlike `utime` it leaves the access time behind.
    if (stats.mtimeMs !== previous.mtimeMs && stats.atimeMs < stats.mtimeMs) return undefined;
    // Once the clock has ticked, a later write must show in the stamp.
    const hasTicked = () => isSettled(stats.mtimeMs, 0, Date.now());
    if (!hasTicked()) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LONGEST_WAIT_MS);
    return hasTicked() && watched.isUnwritten()
      ? { ...previous, ...stampOf(stats), settled: true }
      : undefined;
  }
}

function hasStampOf(entry: FileEntry, file: string) {
  try {
    return sameStamp(entry, lstatSync(file));
  } catch {
    return false;
  }
}
