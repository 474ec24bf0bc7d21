import type { Stats } from 'node:fs';
import { isSecretFile } from '../../platform/secret-files.ts';
import type { Captured } from './read-files.ts';
import {
  stampOf,
  uncoveredEntry,
  type Entry,
  type FileEntry,
  type FolderEntry,
  type Stamp,
} from '../entry.ts';
import type { FileToRead } from './read-batches.ts';
import type { Trees } from '../trees.ts';

export type UnreadFile = FileToRead & { stamp: FileEntry };

interface Sealer {
  keep(record: Buffer): string;
  settleMore(): Promise<void>;
  pace(): Promise<void> | undefined;
}

export const entriesOf = (entry: Entry) => 1 + (entry.type === 'folder' ? entry.entries : 0);

/** What it may take to store. */
export function bytesOf(entry: Entry) {
  if (entry.type === 'folder') return entry.bytes;
  return entry.type === 'file' && !entry.linked ? entry.size : 0;
}

export const isSearched = ({ name }: Entry) => name !== '.git' && name !== 'node_modules';

/** The part of a snapshot that is not stored yet: files still to read, and folders whose hash is not known. */
export class PendingSnapshot {
  /** A scan stopped before its end, since it was past the limit on files. */
  cutShort = false;
  /** Told of each file that has to be read. */
  onFile?: (file: UnreadFile) => void;
  readonly #trees: Trees;
  readonly #canLink: (stats: Stats) => boolean;
  /** Files that were replaced, or whose folder was, before they were read. */
  readonly #dropped = new Set<Entry>();
  readonly #folders = new Map<Entry, { children: Entry[]; isNew: boolean }>();
  readonly #replaced = new Map<Entry, Entry | null>();

  constructor(trees: Trees, canLink: (stats: Stats) => boolean) {
    this.#trees = trees;
    this.#canLink = canLink;
  }

  addFile(name: string, stats: Stats, path: string, gitObject: boolean): FileEntry {
    const { size, mtimeMs, ctimeMs, ino } = stats;
    const mode = stats.mode & 0o7777;
    const entry: FileEntry = { name, type: 'file', mode, size, mtimeMs, ctimeMs, ino, hash: '' };
    if (gitObject && this.#canLink(stats)) entry.linked = true;
    this.onFile?.({ path, gitObject, stamp: entry });
    return entry;
  }

  addFolder(name: string, stamp: Stamp, children: Entry[], isNew: boolean): FolderEntry {
    const entry: FolderEntry = {
      name,
      type: 'folder',
      ...stampOf(stamp),
      hash: '',
      ...totals(children),
      secrets: 0,
    };
    this.#folders.set(entry, { children, isNew });
    return entry;
  }

  children(entry: Entry | null | undefined): readonly Entry[] {
    return (entry && this.#folders.get(entry)?.children) ?? this.#trees.children(entry);
  }

  replace(entry: Entry, replacement: Entry | null) {
    this.#replaced.set(entry, replacement);
    this.#drop(entry);
  }

  /** The outermost new folders, and the files to read outside them. */
  additions(entry: Entry | null): Entry[] {
    const folder = entry && this.#folders.get(entry);
    if (folder && !folder.isNew) return folder.children.flatMap((child) => this.additions(child));
    return entry && (folder || this.isUnread(entry)) ? [entry] : [];
  }

  isUnread(entry: Entry) {
    return entry.type === 'file' && entry.hash === '' && !this.#dropped.has(entry);
  }

  settle(file: FileEntry, captured: Captured) {
    if (!this.isUnread(file)) return;
    if (file.linked) delete file.linked;
    if (typeof captured === 'string') file.hash = captured;
    else if (!captured) this.replace(file, null);
    else if ('uncovered' in captured)
      this.replace(file, uncoveredEntry(file.name, file, 'file', captured.uncovered));
    else Object.assign(file, captured);
  }

  /** Stores the records of `drafted` and all below it, each as soon as its files are read. Gives its final entry. */
  async seal(drafted: Entry | null, sealer: Sealer): Promise<Entry | null> {
    while (drafted && this.isUnread(drafted)) await sealer.settleMore();
    if (!drafted || this.#replaced.has(drafted)) return drafted && this.#replaced.get(drafted)!;
    const folder = this.#folders.get(drafted);
    if (!folder || drafted.type !== 'folder') return drafted;
    const children: Entry[] = [];
    let secrets = 0;
    for (const entry of folder.children) {
      const isFinal = entry.type === 'file' && entry.hash !== '';
      const child = isFinal ? entry : await this.seal(entry, sealer);
      if (child) children.push(child);
      if (child?.type === 'file' && isSecretFile(child.name)) secrets++;
      if (child?.type === 'folder' && isSearched(child)) secrets += child.secrets;
    }
    folder.children = children;
    const hash = sealer.keep(Buffer.from(JSON.stringify(children)));
    this.#trees.remember(hash, children);
    await sealer.pace();
    return Object.assign(drafted, totals(children), { hash, secrets });
  }

  #drop(entry: Entry) {
    for (const child of this.#folders.get(entry)?.children ?? []) this.#drop(child);
    this.#folders.delete(entry);
    if (this.isUnread(entry)) this.#dropped.add(entry);
  }
}

function totals(children: readonly Entry[]) {
  const sums = { entries: 0, bytes: 0, uncovered: 0, repositories: 0 };
  for (const child of children) {
    sums.entries += entriesOf(child);
    sums.bytes += bytesOf(child);
    if (child.type === 'uncovered') sums.uncovered++;
    if (child.type === 'folder') sums.uncovered += child.uncovered;
    if (child.name === '.git') sums.repositories += Number(child.type !== 'uncovered');
    else if (child.type === 'folder') sums.repositories += child.repositories;
  }
  return sums;
}
