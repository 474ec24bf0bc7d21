// Git's ordinary format: a file a ref, `packed-refs`, and a file a reflog under `logs/`.
import type { FileEntry } from '../../snapshots/entry.ts';
import { nameToBytes, parentPath } from '../../snapshots/names.ts';
import { pathsBelow, type Tree } from '../../snapshots/version.ts';
import { formatPackedRefs, parsePackedRefs, REF_NAME } from './packed-format.ts';
import { type FileEdits, fileLike, type FileSource, type RefEdits, type RefStore } from './store.ts';

/** Refs outside `refs/`. FETCH_HEAD and MERGE_HEAD are plain files in either format. */
const ROOT_REF =
  /^(?!FETCH_HEAD$|MERGE_HEAD$)(([A-Z_-]*_)?HEAD|AUTO_MERGE|BISECT_EXPECTED_REV|MERGE_AUTOSTASH|NOTES_MERGE_(PARTIAL|REF))$/;
const NESTED_REF = new RegExp(`^${REF_NAME}$`);
const isSafeName = (name: string) => ROOT_REF.test(name) || NESTED_REF.test(name);

const REMEMBERED = { values: 50_000, bytes: 256 };
/** By the hash of their file. Both ends of a turn, and all tasks, have nearly the same refs, and there may be thousands. */
const looseValues = new Map<string, string>();

function rememberValue({ hash, size }: FileEntry, value: string) {
  if (looseValues.size >= REMEMBERED.values) looseValues.clear();
  if (size <= REMEMBERED.bytes) looseValues.set(hash, value);
  return value;
}

export class FilesStore implements RefStore {
  readonly format = 'files';
  readonly isReadable = true;
  readonly folder: string;
  readonly tree: Tree;
  readonly refs = new Map<string, string>();
  readonly logVersions = new Map<string, string>();
  readonly peeled = new Map<string, string>();
  readonly #files: FileSource;
  #packed = parsePackedRefs('');

  /** Empty until `load`. */
  constructor(files: FileSource, folder: string) {
    this.#files = files;
    this.tree = files.tree;
    this.folder = folder;
  }

  async load() {
    this.#packed = parsePackedRefs(await this.#files.text(this.#path('packed-refs')));
    for (const [name, { value, peeled }] of this.#packed.records) {
      this.refs.set(name, value);
      if (peeled) this.peeled.set(value, peeled);
    }
    for (const path of this.paths()) {
      const [name, entry] = [path.slice(this.folder.length + 1), this.tree.entry(path)];
      if (name === 'HEAD' && entry?.type === 'link') this.refs.set(name, `ref: ${entry.target}`);
      if (entry?.type !== 'file' || name === 'packed-refs') continue;
      if (name.startsWith('logs/')) {
        this.logVersions.set(name.slice('logs/'.length), entry.hash);
        continue;
      }
      const value =
        looseValues.get(entry.hash) ?? rememberValue(entry, (await this.#files.text(path)).trim());
      // An empty file hides a packed ref too.
      if (value) this.refs.set(name, value);
      else this.refs.delete(name);
    }
    return this;
  }

  get damaged() {
    return this.#packed.isSound ? null : 'packed-refs';
  }

  paths() {
    const own = this.tree
      .names(this.folder)
      .filter((name) => /^(packed-refs|logs)$/.test(name) || ROOT_REF.test(name));
    return [
      ...own.map((name) => this.#path(name)),
      ...pathsBelow(this.tree, this.#path('refs')),
      ...pathsBelow(this.tree, this.#path('logs')),
    ].filter((path) => !path.endsWith('.lock'));
  }

  packedPaths() {
    return [this.#path('packed-refs')];
  }

  async log(name: string) {
    return this.logVersions.has(name) ? this.#files.text(this.#path(`logs/${name}`)) : undefined;
  }

  /** A ref goes back in the form that it had in `source` where it can: many packed refs are one write. */
  async write({ refs, logs }: RefEdits, source: RefStore) {
    const edits: FileEdits = new Map();
    const from = source instanceof FilesStore ? source : undefined;
    const records = new Map(this.#packed.records);
    // The header says whether a tag without a `^` line is known not to be annotated.
    const header = from && records.size === 0 ? from.#packed.header : this.#packed.header;
    let repacked = false;
    for (const [name, value] of refs) {
      const path = this.#path(name);
      if (value === this.refs.get(name) || !(isSafeName(name) || from?.refs.has(name) || this.refs.has(name)))
        continue;
      const isAsInSource = from && from.refs.get(name) === value;
      const loose = isAsInSource && from.tree.entry(path);
      const record = isAsInSource && header === from.#packed.header && from.#packed.records.get(name);
      // That includes an empty file, as a power cut leaves one; what is packed under its name then stays.
      if (loose && (loose.type === 'file' || loose.type === 'link')) edits.set(path, loose);
      else if (!value) {
        repacked = records.delete(name) || repacked;
        this.#remove(edits, path);
      } else if (record && !this.tree.entry(path)) {
        records.set(name, record);
        repacked = true;
      } else await this.#put(edits, path, `${value}\n`, source);
    }
    if (repacked)
      await this.#put(edits, this.#path('packed-refs'), formatPackedRefs({ header, records }), source);
    for (const [name, text] of logs) {
      const path = this.#path(`logs/${name}`);
      if (text === undefined) this.#remove(edits, path);
      else if (isSafeName(name) || from?.logVersions.has(name)) await this.#put(edits, path, text, source);
    }
    return edits;
  }

  #path(name: string) {
    return `${this.folder}/${name}`;
  }

  async #put(edits: FileEdits, path: string, text: string, source: RefStore) {
    edits.set(path, await fileLike(nameToBytes(text), source.tree.entry(path), this.tree.entry(path)));
  }

  /** With the folders that it leaves empty, which would be in the way of a ref of their name. */
  #remove(edits: FileEdits, path: string) {
    if (this.tree.entry(path)?.type !== 'file') return;
    edits.set(path, null);
    const isNested = (folder: string) =>
      /^(logs\/)?refs\/[^/]+\/./.test(folder.slice(this.folder.length + 1));
    for (let folder = parentPath(path); isNested(folder) && !edits.has(folder); folder = parentPath(folder))
      edits.set(folder, null);
  }
}
