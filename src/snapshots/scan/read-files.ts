import { on } from 'node:events';
import { closeSync, constants, fstatSync, linkSync, openSync, realpathSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { MessagePort } from 'node:worker_threads';
import { systemCode } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { SeenHashes } from '../objects/seen-hashes.ts';
import { sameStamp, stampOf, type FileEntry } from '../entry.ts';
import { hashOfPieces, PIECE_BYTES, pieceList, sha256 } from '../objects/hash.ts';
import { nameFromBytes, systemPath } from '../names.ts';
import type { Objects } from '../objects/objects.ts';
import { PackWriter, readFully, type ObjectKind } from '../objects/packs.ts';
import { filesOf, type FileToRead, type Run } from './read-batches.ts';
import { runPausable, type Pausable } from '../pausable.ts';
import type { Additions, Link } from '../store.ts';

/** Of a file that is as the scan saw it, just the hash. Else what reading it settled, or null if it is gone. */
export type Captured = string | Partial<FileEntry> | { uncovered: string } | null;

export interface RunResult {
  index: number;
  captured: Captured[];
}

export interface CaptureJob {
  /** Names this thread's packs. */
  prefix: string;
  /** Spares a look-up for each file of a first snapshot. */
  storeIsEmpty: boolean;
  mayLink: boolean;
  /** Shared between threads. */
  counters: BigInt64Array;
  /** Set once there are threads on other threads. */
  seen?: Int32Array;
}

export const COUNTER = { files: 0, bytes: 1, stop: 2, nextRun: 3 };

// A file that became a link is not followed, and one that became a FIFO does not block.
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const ATTEMPTS = 4;
const UNSTEADY = { uncovered: sentence`kept changing while it was read` };
const BINARY_PROBE_BYTES = 8000;

/** Why an entry is uncovered, for an error that is the entry's fault. Any other is thrown on. */
export function unreadable(error: unknown): string {
  const code = systemCode(error);
  if (code === 'EACCES' || code === 'EPERM') return sentence`cannot be read: permission denied`;
  if (code === 'ENAMETOOLONG') return sentence`its path is too long for this system`;
  if (code === undefined || ['EMFILE', 'ENFILE', 'ENOMEM'].includes(code)) throw error;
  return `cannot be read (${code})`;
}

export const isGone = (error: unknown) => ['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '');

/** Reads the runs that it can get of those sent to it, until it is sent null. */
export async function readOnThread(objects: Objects, job: CaptureJob, runs: MessagePort): Promise<Additions> {
  using writer = new PackWriter(objects.packs, job.prefix);
  const capture = new Capture(objects, writer, job);
  for await (const [run] of on(runs, 'message') as AsyncIterable<[Run | null]>) {
    if (!run) break;
    const result = await runPausable(capture.take(run));
    if (result) runs.postMessage(result);
  }
  return { links: capture.links, packs: await writer.finish() };
}

/** Reads files into the store. */
export class Capture {
  readonly links: Link[] = [];
  readonly #objects: Objects;
  readonly #writer: PackWriter;
  readonly #job: CaptureJob;
  readonly #seen: SeenHashes;

  constructor(objects: Objects, writer: PackWriter, job: CaptureJob) {
    this.#objects = objects;
    this.#writer = writer;
    this.#job = job;
    this.#seen = new SeenHashes(job.seen);
  }

  /** null if another thread has the run. */
  *take(run: Run): Pausable<RunResult | null> {
    const { counters } = this.#job;
    const index = BigInt(run.index);
    if (Atomics.compareExchange(counters, COUNTER.nextRun, index, index + 1n) !== index) return null;
    const captured: Captured[] = [];
    for (const file of filesOf(run)) captured.push(yield* this.#file(file));
    Atomics.add(counters, COUNTER.files, BigInt(captured.length));
    return { index: run.index, captured };
  }

  keep(content: Buffer, kind?: ObjectKind): string {
    const hash = sha256(content);
    const isStored = !this.#job.storeIsEmpty && this.#objects.has(hash);
    if (!isStored && this.#seen.claim(hash)) this.#writer.add(hash, content, kind);
    return hash;
  }

  /** Hashes `size` bytes, and stores them unless told not to. There is no hash if the file ends sooner. */
  *#read(fd: number, size: number, store: boolean): Pausable<Partial<FileEntry>> {
    const { counters } = this.#job;
    const hashes: string[] = [];
    let binary = false;
    for (let at = 0; at === 0 || at < size; at += PIECE_BYTES) {
      const length = Math.min(PIECE_BYTES, size - at);
      const piece = this.#writer.room(length);
      if (readFully(fd, piece, length, at) < length) return {};
      if (at === 0) binary = piece.subarray(0, BINARY_PROBE_BYTES).includes(0);
      hashes.push(store ? this.keep(piece) : sha256(piece));
      Atomics.add(counters, COUNTER.bytes, BigInt(piece.length));
      if (Atomics.load(counters, COUNTER.stop)) throw new Error('The snapshot was stopped.');
      yield;
    }
    const hash = store && hashes.length > 1 ? this.keep(pieceList(hashes)) : hashOfPieces(hashes);
    return binary ? { hash, binary } : { hash };
  }

  *#file(file: FileToRead): Pausable<Captured> {
    let fd;
    try {
      fd = openSync(systemPath(file.path), OPEN_FLAGS);
    } catch (error) {
      return isGone(error) ? null : { uncovered: unreadable(error) };
    }
    try {
      return (file.gitObject && (yield* this.#gitObject(fd, file))) || (yield* this.#steadyContent(fd, file));
    } catch (error) {
      // Only the workspace's files are read here: any other call that fails is the store's.
      if ((error as NodeJS.ErrnoException).syscall !== 'read') throw error;
      return { uncovered: unreadable(error) };
    } finally {
      closeSync(fd);
    }
  }

  /** Never a mix of two versions of the file. */
  *#steadyContent(fd: number, file: FileToRead): Pausable<Captured> {
    let { stamp } = file;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const content = yield* this.#read(fd, stamp.size, true);
      const now = fstatSync(fd);
      if (!now.isFile() || (now.ino !== stamp.ino && leadsThroughLink(file.path))) break;
      const whole = content.hash !== undefined;
      if (whole && sameStamp(now, stamp))
        return attempt > 0 || content.binary ? { ...stamp, ...content } : content.hash!;
      // A log that only grows never holds still, but what it held at one moment reads the same twice.
      const grew = whole && attempt > 0 && now.size > stamp.size;
      if (grew && (yield* this.#read(fd, stamp.size, false)).hash === content.hash)
        return { ...stamp, ...content };
      stamp = stampOf(now);
    }
    return UNSTEADY;
  }

  /** null if it has to be copied after all, as across file systems. */
  *#gitObject(fd: number, file: FileToRead): Pausable<Captured> {
    if (!fstatSync(fd).isFile()) return null;
    const link = this.#job.mayLink ? this.#link(fd, file.path) : null;
    // After the link, which changes the ctime.
    const stamp = stampOf(fstatSync(fd));
    if (!link && this.#job.storeIsEmpty) return null;
    const content = yield* this.#read(fd, stamp.size, false);
    if (!content.hash || stamp.size === 0) return null;
    if (link) this.links.push({ ...link, hash: content.hash, bytes: stamp.size });
    else if (this.#job.mayLink || !this.#objects.linkedFile(content.hash)) return null;
    return { ...stamp, ...content, linked: true };
  }

  // Named by inode, so that a file is linked once: each link would make other workspaces read it again.
  #link(fd: number, path: string): Pick<Link, 'name' | 'folderTimes'> | null {
    const { dev, ino } = fstatSync(fd, { bigint: true });
    const link = join(this.#objects.links, String(ino));
    const before = this.#objects.linksChangedAt();
    try {
      linkSync(systemPath(path), link);
    } catch (error) {
      if (systemCode(error) !== 'EEXIST') return null;
    }
    const folderTimes = { before, after: this.#objects.linksChangedAt() };
    const linked = statSync(link, { bigint: true, throwIfNoEntry: false });
    if (linked?.ino === ino) return linked.dev === dev ? { name: String(ino), folderTimes } : null;
    rmSync(link, { force: true });
    return null;
  }
}

/** A folder on the way was swapped for a link since the scan, so this may be a file from anywhere. */
function leadsThroughLink(path: string) {
  try {
    return nameFromBytes(realpathSync.native(systemPath(dirname(path)), 'buffer')) !== resolve(dirname(path));
  } catch {
    return true;
  }
}
