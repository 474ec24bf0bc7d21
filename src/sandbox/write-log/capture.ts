import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { readNames, systemPath } from '../../snapshots/names.ts';
import { isSettled } from '../../snapshots/scan/timestamps.ts';
import { isInGitFolder } from './related-git-files.ts';
import { type FileState, JournalWriter, type Mark, stateOf, versionOf } from './journal.ts';
import { linkTarget, type Place } from './places.ts';

/** Where a writer's records go. */
export interface Destination {
  /** The journal, open for appending. */
  file: number;
  writer: number;
  /** A file that has not changed since this time is in the snapshot on which the journal builds. */
  sinceMs: number;
}

const MIB = 1 << 20;
const MAX_FILE_BYTES = 16 * MIB;
/** So that one busy log or database does not use up the rest. */
const MAX_PATH_BYTES = 64 * MIB;
const MAX_TOTAL_BYTES = 512 * MIB;
const MAX_COPIES = 50_000;
/** A smaller folder is recorded entry by entry in no time. */
const CARRIED_ENTRIES = 100;
/** File times lag the clock by up to a tick, and some file systems round them. */
const CLOCK_SLACK_MS = 2000;

/** Dependencies, caches and git's objects come in thousands, and nobody merges them. They are copied only when doomed. */
export const isBulk = (path: string) => BULK.test(path);
const BULK = /(^|\/)(node_modules|site-packages|__pycache__|\.git\/objects|target\/(debug|release))\//;

/** Undefined if it cannot be read. It never waits, as opening a FIFO would. */
export const openToRead = (path: string) =>
  ifPresent(() =>
    openSync(systemPath(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
  );

export const stateAt = ({ onHost }: Place, stat: Stats | undefined): FileState =>
  stateOf(stat, stat?.isSymbolicLink() ? ifPresent(() => linkTarget(onHost)) : undefined);

/** Writes states to a journal, each with its bytes unless the snapshot or the journal has them, or a limit is reached. */
export class Capture {
  readonly journal: JournalWriter;
  readonly #sinceMs: number;
  readonly #copied = new Set<string>();
  readonly #bytesByPath = new Map<string, number>();
  #bytes = 0;

  constructor({ file, writer, sinceMs }: Destination) {
    this.journal = new JournalWriter(file, writer);
    this.#sinceMs = sinceMs;
  }

  /**
   * `written`: the bytes are new, even if a coarse clock gave them the times of the last ones. `doomed`: they are
   * about to be overwritten or removed.
   */
  add(
    mark: Mark,
    place: Place,
    state: FileState,
    { written = false, doomed = false, path = place.path } = {},
  ) {
    // A snapshot links git's objects, which moves their ctime.
    const changedMs = path.includes('/objects/') && isInGitFolder(path) ? state?.mtimeMs : state?.ctimeMs;
    const isWanted = !isBulk(path) || (doomed && this.#hasRoomForBulk && !/\/objects\/.*tmp_/.test(path));
    const isNew = state?.type === 'file' && changedMs! >= this.#sinceMs - CLOCK_SLACK_MS && isWanted;
    const content =
      isNew && (written || !this.#copied.has(versionOf(state))) ? this.#copy(place, state) : undefined;
    this.journal.add(mark, path, state, content);
  }

  /** Whether a folder that was just renamed is large, and all in it is still as the snapshot has it. */
  canCarry({ path, onHost }: Place): boolean {
    if (isInGitFolder(path)) return false;
    let entries = 0;
    const isOld = (atMs: number) => isSettled(atMs, 0, this.#sinceMs);
    const holdsOnlyOld = (folder: string): boolean =>
      readNames(systemPath(folder)).every((name) => {
        const stat = lstatSync(systemPath(`${folder}/${name}`));
        entries++;
        return isOld(stat.ctimeMs) && (!stat.isDirectory() || holdsOnlyOld(`${folder}/${name}`));
      });
    // The rename has set its own ctime.
    const isUntouched = ifPresent(() => isOld(lstatSync(systemPath(onHost)).mtimeMs) && holdsOnlyOld(onHost));
    return isUntouched === true && entries >= CARRIED_ENTRIES;
  }

  get #hasRoomForBulk() {
    return this.#bytes < MAX_TOTAL_BYTES / 2 && this.#copied.size < MAX_COPIES / 2;
  }

  #copy({ path, onHost }: Place, state: NonNullable<FileState>): Buffer | undefined {
    const { size } = state;
    const ofPath = (this.#bytesByPath.get(path) ?? 0) + size;
    const isAllowed =
      size <= MAX_FILE_BYTES &&
      ofPath <= MAX_PATH_BYTES &&
      this.#bytes + size <= MAX_TOTAL_BYTES &&
      this.#copied.size < MAX_COPIES;
    const file = isAllowed ? openToRead(onHost) : undefined;
    if (file === undefined) return undefined;
    try {
      const content = Buffer.allocUnsafe(size);
      const version = versionOf(state);
      const length = ifPresent(() => readSync(file, content, 0, size, 0));
      // Someone wrote meanwhile, so these are not that state's bytes.
      if (length !== size || versionOf(fstatSync(file)) !== version) return undefined;
      this.#copied.add(version);
      this.#bytesByPath.set(path, ofPath);
      this.#bytes += size;
      return content;
    } finally {
      closeSync(file);
    }
  }
}
