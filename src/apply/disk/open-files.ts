import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { systemCode } from '../../platform/errors.ts';
import { releaseLease, takeLease } from '../../platform/lease.ts';
import { writingDescriptors } from '../../platform/processes/open-for-writing.ts';
import { sentence } from '../../platform/sentence.ts';
import { hasReliableStamps } from '../../snapshots/scan/timestamps.ts';

/**
 * Which of `files` another process holds open for writing: its name and id, by the file's key. Listing every process's
 * files is slow, so that is done only to name a writer, or where the system cannot be asked about one file.
 */
export function findWriters(files: Map<string, Buffer | string>): Map<string, string> {
  const writers = new Map<string, string>();
  const doubtful = [...files].filter(([key, file]) => {
    const isOpen = isOpenElsewhere(file);
    if (isOpen) writers.set(key, sentence`Another program`);
    return isOpen !== false;
  });
  if (doubtful.length === 0 || process.platform === 'win32') return writers;
  const byName = Map.groupBy(doubtful, ([, file]) => basename(file.toString()));
  for (const { name, location, holder } of openForWriting((name) => byName.has(name))) {
    // By inode, since a process in a container knows the file under another path.
    const open = identity(location);
    for (const [key, file] of byName.get(name)!)
      if (open && identity(file) === open) writers.set(key, holder);
  }
  return writers;
}

/** The name of each file that another process holds open for writing, by its inode. Windows does not tell. */
export function filesInUse(): Map<number | undefined, string> {
  const open = process.platform === 'win32' ? [] : [...openForWriting(() => true)];
  return new Map(open.map(({ name, location }) => [unlessGone(() => statSync(location).ino), name]));
}

const openForWriting = (wanted: (name: string) => boolean) =>
  (process.platform === 'linux' ? fromProc : fromLsof)(wanted);

// Node has no name for libuv's flag, which shares the file with nobody.
const UV_FS_O_EXLOCK = 0x10000000;

/** Keeps new writers waiting until it is disposed of. null where the file cannot be opened for that. */
export function leaseFile(file: Buffer | string) {
  if (process.platform !== 'linux') return null;
  const fd = unlessGone(() =>
    openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
  );
  if (fd === undefined) return null;
  return {
    /** The first call takes the lease. null where the answer is not known, as on a network mount. */
    hasWriters(): boolean | null {
      const isTaken = takeLease(fd);
      return isTaken
        ? false
        : (isTaken === false && unlessGone(() => hasReliableStamps(`/proc/self/fd/${fd}`))) || null;
    },
    [Symbol.dispose]() {
      releaseLease(fd);
      closeSync(fd);
    },
  };
}

/** Windows tells only that a file is open, which keeps it from being replaced there. null where it is not known. */
function isOpenElsewhere(file: Buffer | string): boolean | null {
  if (process.platform !== 'win32') {
    using lease = leaseFile(file);
    return lease && lease.hasWriters();
  }
  try {
    closeSync(openSync(file, constants.O_RDONLY | UV_FS_O_EXLOCK));
    return false;
  } catch (error) {
    return systemCode(error) === 'EBUSY';
  }
}

interface OpenFile {
  name: string;
  location: string;
  holder: string;
}

function* fromProc(wanted: (name: string) => boolean): Generator<OpenFile> {
  for (const { pid, location } of writingDescriptors((pid) => Number(pid) !== process.pid)) {
    const name = basename(unlessGone(() => readlinkSync(location)) ?? '');
    if (!wanted(name)) continue;
    const program = unlessGone(() => readFileSync(`/proc/${pid}/comm`, 'utf8').trim());
    if (program !== undefined) yield { name, location, holder: `${program} (pid ${pid})` };
  }
}

function* fromLsof(wanted: (name: string) => boolean): Generator<OpenFile> {
  const { stdout } = spawnSync('lsof', ['-nPw', '-Fpcan', '-p', `^${process.pid}`], {
    encoding: 'utf8',
    maxBuffer: Infinity,
    timeout: 30_000,
  });
  const fields: Record<string, string> = {};
  for (const line of stdout?.split('\n') ?? []) {
    const value = line.slice(1);
    fields[line.charAt(0)] = value;
    if (line.startsWith('n') && /[wu]/.test(fields.a ?? '') && wanted(basename(value)))
      yield { name: basename(value), location: value, holder: `${fields.c} (pid ${fields.p})` };
  }
}

function identity(file: Buffer | string) {
  const stat = unlessGone(() => statSync(file, { bigint: true }));
  return stat && `${stat.dev}:${stat.ino}`;
}

/** Processes end and close files while they are listed, and those of other users cannot be read. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
