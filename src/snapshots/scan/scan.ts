import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isGone, unreadable } from './read-files.ts';
import type { PendingSnapshot } from './pending-snapshot.ts';
import { NO_STAMP, sameStamp, stampOf, uncoveredEntry, type Entry } from '../entry.ts';
import type { LargePacks } from './large-packs.ts';
import type { Coverage } from './limits.ts';
import { absolutePath, childPath, isCurrentFolder, nameFromBytes, readNames, systemPath } from '../names.ts';
import type { FormerFolder } from './moved-folders.ts';
import type { Pausable } from '../pausable.ts';
import type { UnchangedTest } from './change-detector.ts';
import { isEntrySettled } from './timestamps.ts';
import { findByName, type Trees } from '../trees.ts';

const GIT_OBJECT =
  /\/objects\/([0-9a-f]{2}\/[0-9a-f]{38,62}|pack\/\w+-[0-9a-f]{40,64}\.\w+|([0-9a-f]{2}\/){2}[0-9a-f]{64})$/;

const isGitObject = (path: string) =>
  GIT_OBJECT.test(path) && (isAbsolute(path) || /(^|\/)\.git\//.test(path));

// The scan goes on a little past the limit, so that a refusal can say which folders are the largest.
const ENTRIES_PAST_LIMIT = 50_000;

// Undo goes by the absolute path, so a longer one is tried as that: the system may refuse it.
const SAFE_PATH_LENGTH = 250;

export interface ScanSetup {
  root: string;
  trees: Trees;
  pending: PendingSnapshot;
  coverage: Coverage;
  /** Past the limit on files, only the new folder at fault is cut short, not the whole scan. */
  lenient: boolean;
  /** No entry of the previous snapshot was last read before this. */
  readAtMs: number;
  /** Whether a folder with an unchanged stamp has the same names. */
  trustsFolders: boolean;
  unchangedIn: UnchangedTest;
  /** Renaming a folder leaves the stamps in it as they are, so its files need not be read again. */
  formerFolder?: FormerFolder;
  largePacks?: LargePacks;
  /** The previous snapshot is the one that the root was written out from, and only Chimera has written there since. */
  pristine: boolean;
}

/** Reads the disk into a pending snapshot: all but the content of files. What has not changed keeps its previous entry. */
export class Scan {
  readonly #setup: ScanSetup;
  readonly #isInRoot: boolean;
  /** Entries that the previous snapshot does not have. */
  #newEntries = 0;

  constructor(setup: ScanSetup) {
    this.#setup = setup;
    this.#isInRoot = isCurrentFolder(setup.root);
  }

  *read(path: string, name: string, previous: Entry | null | undefined): Pausable<Entry | null> {
    const found = this.look(path, name, previous);
    if (!found || 'type' in found) return found;
    return yield* this.#folder(
      path,
      name,
      found,
      previous,
      path.split('/').length,
      this.#setup.lenient ? undefined : 0,
    );
  }

  /** The entry at a path, or the stat of a folder there, which is yet to be entered. */
  look(path: string, name: string, previous: Entry | null | undefined): Entry | Stats | null {
    const { root, coverage, pending } = this.#setup;
    const absolute = absolutePath(root, path);
    const excluded = coverage.exclusion(path, absolute);
    if (excluded) return uncoveredEntry(name, NO_STAMP, 'excluded', excluded);
    const shortest = this.#shortest(path, absolute);
    let stats;
    try {
      stats = lstatSync(systemPath(shortest));
      if (stats.isDirectory()) return stats;
      if (stats.size > coverage.limits.max_file_bytes && stats.isFile() && !isGitObject(path))
        return uncoveredEntry(name, stats, 'file', coverage.tooLarge);
      // Only an object of git's is kept by link, and its folder may have been moved out of `.git`.
      const isKept = previous?.type === 'file' && (!previous.linked || isGitObject(path));
      if ((isKept || previous?.type === 'link') && this.#holds(previous, stats)) return previous;
      const restamped = isKept && this.#setup.largePacks?.restamped(previous, stats);
      if (restamped) return restamped;
      if (
        this.#setup.pristine &&
        previous?.type === 'file' &&
        !isAbsolute(path) &&
        isAsWritten(previous, stats)
      )
        return { ...previous, ...stampOf(stats) };
      if (stats.isSymbolicLink()) {
        const target = nameFromBytes(readlinkSync(systemPath(absolute), 'buffer'));
        return { name, type: 'link', ...stampOf(stats), target };
      }
    } catch (error) {
      return isGone(error) ? null : uncoveredEntry(name, stats ?? NO_STAMP, 'other', unreadable(error));
    }
    if (!stats.isFile()) return uncoveredEntry(name, stats, 'other', `is ${specialKind(stats)}`);
    const gitObject = isGitObject(path);
    if (gitObject) this.#setup.largePacks?.beforeRead(absolute, stats);
    return pending.addFile(name, stats, shortest, gitObject);
  }

  /** Tests a name in a folder. Where case does not count, `lstat` alone would find `foo` as `Foo`. */
  spellings(path: string): (name: string) => boolean {
    const { root } = this.#setup;
    try {
      const names = new Set(readNames(systemPath(absolutePath(root, path))));
      return (name) => names.has(name);
    } catch {
      return () => true;
    }
  }

  #shortest(path: string, absolute: string) {
    return this.#isInRoot && path && absolute.length < SAFE_PATH_LENGTH ? path : absolute;
  }

  #holds(previous: Entry, stats: Stats) {
    return sameStamp(previous, stats) && isEntrySettled(previous, this.#setup.readAtMs);
  }

  /** `newFrom` is the count of new entries when the outermost new folder around this one was entered. */
  *#folder(
    path: string,
    name: string,
    stats: Stats,
    previous: Entry | null | undefined,
    depth: number,
    newFrom: number | undefined,
  ): Pausable<Entry | null> {
    const { root, trees, pending, coverage, trustsFolders, unchangedIn, formerFolder } = this.#setup;
    if (depth > coverage.limits.max_depth && !isAbsolute(path))
      return uncoveredEntry(name, stats, 'folder', coverage.tooDeep);
    const absolute = absolutePath(root, path);
    const here = previous?.type === 'folder' ? previous : undefined;
    const old = (here?.ino !== stats.ino && formerFolder?.(stats.ino)) || here;
    const sameNames = old !== undefined && trustsFolders && this.#holds(old, stats);
    const unchanged = old && unchangedIn(path, old.hash);
    if (sameNames && unchanged === 'all' && old === here) return old;
    const oldChildren = trees.children(old);
    let names;
    try {
      names = sameNames
        ? oldChildren.map((child) => child.name)
        : readNames(systemPath(this.#shortest(path, absolute)));
    } catch (error) {
      return isGone(error) ? null : uncoveredEntry(name, stats, 'folder', unreadable(error));
    }
    // A bare repository may hold worktrees, which are not git's state.
    if (name && isAbsolute(path) && (absolute === root || names.includes('.git'))) return null;
    const isNew = !here && name !== '';
    if (isNew) newFrom ??= this.#newEntries;
    const children: Entry[] = [];
    for (const [index, childName] of names.entries()) {
      const oldChild = sameNames ? oldChildren[index] : findByName(oldChildren, childName);
      if (!oldChild) this.#newEntries++;
      if (
        newFrom !== undefined &&
        this.#newEntries - newFrom > coverage.limits.max_files + ENTRIES_PAST_LIMIT
      ) {
        pending.cutShort = true;
        break;
      }
      const below = childPath(path, childName);
      const isKnown =
        sameNames &&
        unchanged === 'own' &&
        (oldChild!.type !== 'folder' || unchangedIn(below, oldChild!.hash) === 'all');
      let child = isKnown ? oldChild : this.look(below, childName, oldChild);
      if (child && !('type' in child))
        child = yield* this.#folder(below, childName, child, oldChild, path ? depth + 1 : 1, newFrom);
      if (child) children.push(child);
      if (index % 256 === 0) yield;
    }
    const isSame =
      children.length === oldChildren.length && children.every((child, at) => child === oldChildren[at]);
    if (old && isSame)
      return old.name === name && sameStamp(old, stats) ? old : { ...old, name, ...stampOf(stats) };
    return pending.addFolder(name, stats, children, isNew);
  }
}

/** Writing out sets the old mtime, to within rounding. A file that was then adapted to the copy has a new one. */
const isAsWritten = (entry: Entry, stats: Stats) =>
  stats.isFile() && stats.size === entry.size && Math.abs(stats.mtimeMs - entry.mtimeMs) <= 1;

function specialKind(stats: Stats) {
  if (stats.isFIFO()) return 'a named pipe';
  return stats.isSocket() ? 'a socket' : 'a device';
}
