import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { systemPath } from '../../snapshots/names.ts';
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
/** File times lag the clock by up to a tick, and some file systems round them. */
const CLOCK_SLACK_MS = 2000;

/** Dependencies, caches and git's objects come in thousands, and nobody merges them. */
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
    this.#sinceMs = sinceMs - CLOCK_SLACK_MS;
  }

  /** `written`: the bytes are new, even if a coarse clock gave them the times of the last ones. */
  add(mark: Mark, place: Place, state: FileState, { written = false, path = place.path } = {}) {
    const isNew = state?.type === 'file' && state.ctimeMs >= this.#sinceMs && !isBulk(path);
    const content =
      isNew && (written || !this.#copied.has(versionOf(state))) ? this.#copy(place, state) : undefined;
    this.journal.add(mark, path, state, content);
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
