import { isAbsolute } from 'node:path';
import { keepHeapSmall } from '../platform/heap.ts';
import { isInside, workspacePath } from '../platform/paths.ts';
import type { Entry, FolderEntry, Manifest, SnapshotId } from './entry.ts';
import { childPath } from './names.ts';
import type { Objects } from './objects/objects.ts';

const CACHED_ENTRIES = 100_000;
/** Undo looks each path up in several snapshots. Were a vast folder read again each time, it would take hours. */
const VERSIONS = 8;
/** A record that goes unused for this many new snapshots is most likely a folder as it no longer is. */
const KEPT_SNAPSHOTS = 16;
/** Reading this much of records means work on thousands of files. */
const VAST_BYTES = 1 << 20;

type TreeRecord = Manifest | readonly Entry[];

const entriesIn = (record: TreeRecord) => (Array.isArray(record) ? record.length : 1);

/** Only to choose an object's block, so a file that begins the same way does no harm. */
export const looksLikeRecord = (content: Buffer) =>
  /^(\[\{"|\{"roots")/.test(content.toString('latin1', 0, 8));

/** Reads snapshots. Each folder is a record, the JSON of its entries sorted by name. */
export class Trees {
  readonly #objects: Objects;
  readonly #records = new Map<string, { record: TreeRecord; usedAt: number }>();
  #cachedEntries = 0;
  #largestRecord = 0;
  #snapshots = 0;
  #bytesRead = 0;

  constructor(objects: Objects) {
    this.#objects = objects;
  }

  manifest(id: SnapshotId) {
    return this.#record(id) as Manifest;
  }

  children(entry: Entry | null | undefined) {
    return entry?.type === 'folder' ? (this.#record(entry.hash) as readonly Entry[]) : [];
  }

  /** Takes a record that was just made. A manifest comes last in its snapshot. */
  remember(hash: string, record: TreeRecord) {
    const isNewSnapshot = !Array.isArray(record) && !this.#records.has(hash);
    this.#cache(hash, record);
    if (isNewSnapshot && ++this.#snapshots % KEPT_SNAPSHOTS === 0) this.#dropUnused();
  }

  dropCache() {
    this.#records.clear();
    this.#cachedEntries = this.#largestRecord = 0;
  }

  entry(id: SnapshotId, path: string): Entry | null {
    const { roots } = this.manifest(id);
    const route = routeTo(roots, path);
    return route && this.entryBelow(roots[route.root] ?? null, route.names);
  }

  entryBelow(folder: Entry | null, names: string[]): Entry | null {
    let entry = folder;
    for (const name of names) {
      if (entry?.type === 'uncovered') break;
      entry = findByName(this.children(entry), name) ?? null;
    }
    return entry;
  }

  /** Parents come before their children. */
  *walk(
    path: string,
    entry: Entry | null | undefined,
    enter: (folder: FolderEntry) => boolean = () => true,
  ): Generator<[path: string, entry: Entry]> {
    if (entry) yield [path, entry];
    if (entry?.type !== 'folder' || !enter(entry)) return;
    for (const child of this.children(entry)) {
      if (child.type === 'folder') yield* this.walk(childPath(path, child.name), child, enter);
      else yield [childPath(path, child.name), child];
    }
  }

  #record(hash: string) {
    const cached = this.#records.get(hash);
    if (cached) {
      cached.usedAt = this.#snapshots;
      return cached.record;
    }
    const bytes = this.#objects.read(hash);
    if ((this.#bytesRead += bytes.length) > VAST_BYTES) keepHeapSmall();
    const record = JSON.parse(bytes.toString()) as TreeRecord;
    this.#cache(hash, record);
    return record;
  }

  #cache(hash: string, record: TreeRecord) {
    if (this.#cachedEntries > Math.max(CACHED_ENTRIES, VERSIONS * this.#largestRecord)) this.dropCache();
    if (!this.#records.has(hash)) this.#count(record);
    this.#records.set(hash, { record, usedAt: this.#snapshots });
  }

  #count(record: TreeRecord) {
    this.#cachedEntries += entriesIn(record);
    this.#largestRecord = Math.max(this.#largestRecord, entriesIn(record));
  }

  #dropUnused() {
    this.#cachedEntries = this.#largestRecord = 0;
    for (const [hash, { record, usedAt }] of this.#records) {
      if (usedAt < this.#snapshots - KEPT_SNAPSHOTS) this.#records.delete(hash);
      else this.#count(record);
    }
  }
}

/** The root that holds a path, and the names that lead from it to the path. */
export function routeTo(roots: Manifest['roots'], path: string): { root: string; names: string[] } | null {
  const root = isAbsolute(path) ? Object.keys(roots).find((folder) => folder && isInside(folder, path)) : '';
  if (root === undefined) return null;
  const below = root ? workspacePath(root, path) : path;
  return { root, names: below ? below.split('/') : [] };
}

/** Where `name` is, or belongs, among sorted entries. */
export function positionOf(entries: readonly Entry[], name: string): number {
  let low = 0;
  for (let high = entries.length; low < high;) {
    const middle = (low + high) >> 1;
    if (entries[middle]!.name < name) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function findByName(entries: readonly Entry[], name: string): Entry | undefined {
  const entry = entries[positionOf(entries, name)];
  return entry?.name === name ? entry : undefined;
}
