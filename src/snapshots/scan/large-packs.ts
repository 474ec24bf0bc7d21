// To keep an object from being pruned, git sets the times of the pack that holds it. By its stamp, that pack may
// as well have been overwritten. Reading gigabytes to find out is spared where the kernel has seen no write to it.
import { lstatSync, type Stats } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { watchForWrites } from '../../platform/write-watch.ts';
import { type FileEntry, sameStamp, type SnapshotId, type Stamp, stampOf } from '../entry.ts';
import type { SnapshotStore } from '../store.ts';
import { isEntrySettled, isSettled } from './timestamps.ts';

/** A smaller one is read in the time that it takes to set up a watch. */
const LARGE_BYTES = 32 << 20;
const LONGEST_WAIT_MS = 30;

interface Watch {
  /** Of what the pack has held since the watch began. Not known until it has been read. */
  hash?: string;
  isUnwritten(): boolean;
}

export class LargePacks {
  /** By inode. */
  #watches = new Map<number, Watch>();

  /** Call it before a git object is read, so that what is read holds until the first write, however new the file is. */
  beforeRead(file: string, stamp: Stamp) {
    if (stamp.size >= LARGE_BYTES) this.#watches.set(stamp.ino, { isUnwritten: watchFrom(stamp, file) });
  }

  /** Watches the large packs of a snapshot, which was read at `readAtMs` or later, and no others. */
  follow({ trees, objects }: SnapshotStore, snapshot: SnapshotId, readAtMs: number) {
    const earlier = this.#watches;
    this.#watches = new Map();
    for (const { commonFolder } of trees.manifest(snapshot).repositories) {
      for (const pack of trees.children(trees.entry(snapshot, `${commonFolder}/objects/pack`))) {
        if (pack.type !== 'file' || !pack.linked || pack.size < LARGE_BYTES) continue;
        const { ino, hash } = pack;
        const known = earlier.get(ino);
        if (known?.isUnwritten() && (known.hash ?? hash) === hash) this.#watches.set(ino, { ...known, hash });
        else if (isEntrySettled(pack, readAtMs))
          this.#watches.set(ino, { hash, isUnwritten: watchFrom(pack, objects.linkedFile(hash) ?? '') });
      }
    }
  }

  /** The entry of a pack of which only the stamp is new. */
  restamped(previous: FileEntry, stats: Stats): FileEntry | undefined {
    const watched = this.#watches.get(stats.ino);
    if (watched?.hash !== previous.hash || stats.size !== previous.size) return undefined;
    // A write has no event until it has ended, but unlike `utime` it leaves the access time behind.
    if (stats.mtimeMs !== previous.mtimeMs && stats.atimeMs < stats.mtimeMs) return undefined;
    // Once the clock has ticked, a later write must show in the stamp.
    const hasTicked = () => isSettled(stats.mtimeMs, 0, Date.now());
    for (let waitedMs = 0; !hasTicked() && waitedMs < LONGEST_WAIT_MS; waitedMs += 2)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    return hasTicked() && watched.isUnwritten()
      ? { ...previous, ...stampOf(stats), settled: true }
      : undefined;
  }
}

/** Gives a test for whether `file` has not been written since it had `stamp`. */
function watchFrom(stamp: Stamp, file: string): () => boolean {
  const isUnwritten = watchForWrites(file);
  // Only after the watch has begun, so that no write falls between the two.
  const found = ifPresent(() => lstatSync(file));
  return found && sameStamp(stamp, found) ? isUnwritten : () => false;
}
