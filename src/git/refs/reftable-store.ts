// Git's reftable format: a stack of tables that never change, in which the newest record of a name counts.
import { randomBytes } from 'node:crypto';
import { nameToBytes } from '../../snapshots/names.ts';
import { pathsBelow, type Tree } from '../../snapshots/version.ts';
import type { LogRecord, RefRecord, Table } from './reftable-format.ts';
import { readTable } from './reftable-read.ts';
import { LOG_LINE, writeTable } from './reftable-write.ts';
import { type FileEdits, fileLike, type FileSource, type RefEdits, type RefStore } from './store.ts';

const LIST = 'reftable/tables.list';

/** Git knows a repository by HEAD and `refs/`. These keep a git without reftable from writing refs there. */
const PLACEHOLDERS = {
  HEAD: 'ref: refs/heads/.invalid\n',
  'refs/heads': 'this repository uses the reftable format\n',
};

/** An entry from no id to no id says only that the reflog exists. */
const isMarker = (line: string) => /^0+ 0+ /.test(line);

export class ReftableStore implements RefStore {
  readonly format = 'reftable';
  readonly folder: string;
  readonly tree: Tree;
  readonly refs = new Map<string, string>();
  /** The reflogs themselves. */
  readonly logVersions = new Map<string, string>();
  readonly peeled = new Map<string, string>();
  isReadable = true;
  readonly #files: FileSource;
  /** Each reflog's lines by update index, oldest first. */
  readonly #entries = new Map<string, Map<number, string>>();
  #idBytes: number;
  #tableNames: string[] = [];
  #lastUpdateIndex = 0;

  /** Empty until `load`. */
  constructor(files: FileSource, folder: string, idBytes: number) {
    this.#files = files;
    this.tree = files.tree;
    this.folder = folder;
    this.#idBytes = idBytes;
  }

  async load() {
    const tables = await this.#readTables();
    this.isReadable = tables !== null;
    for (const table of tables ?? []) this.#add(table);
    for (const [name, unsorted] of this.#entries) {
      const entries = new Map([...unsorted].sort(([a], [b]) => a - b));
      this.#entries.set(name, entries);
      const text = entries.values().reduce((text, line) => (isMarker(line) ? text : `${text}${line}\n`), '');
      if (entries.size > 0) this.logVersions.set(name, text);
    }
    return this;
  }

  /** Oldest first, or null if git could not read them. */
  async #readTables() {
    if (!(await this.#files.text(this.#path('HEAD'))).startsWith('ref: refs/')) return null;
    this.#tableNames = (await this.#files.text(this.#path(LIST))).split('\n').filter(Boolean);
    if (this.#tableNames.length === 0 || new Set(this.#tableNames).size < this.#tableNames.length)
      return null;
    const tables: Table[] = [];
    for (const name of this.#tableNames) {
      const bytes = await this.#files.bytes(this.#path(`reftable/${name}`));
      const table = bytes && readTable(bytes);
      if (!table || table.idBytes !== (tables[0] ?? table).idBytes) return null;
      tables.push(table);
    }
    return tables;
  }

  #add({ idBytes, maxUpdateIndex, refs, logs }: Table) {
    this.#idBytes = idBytes;
    this.#lastUpdateIndex = Math.max(this.#lastUpdateIndex, maxUpdateIndex);
    for (const { name, value, peeled } of refs) {
      if (value) this.refs.set(name, value);
      else this.refs.delete(name);
      if (value && peeled) this.peeled.set(value, peeled);
    }
    for (const { name, updateIndex, line } of logs) {
      if (!this.#entries.has(name)) this.#entries.set(name, new Map());
      if (line) this.#entries.get(name)!.set(updateIndex, line);
      else this.#entries.get(name)!.delete(updateIndex);
    }
  }

  get damaged() {
    return this.isReadable ? null : 'reftable';
  }

  paths() {
    const own = [...Object.keys(PLACEHOLDERS), 'reftable'].map((name) => this.#path(name));
    return [...own, ...pathsBelow(this.tree, this.#path('reftable'))].filter(
      (path) => !path.endsWith('.lock'),
    );
  }

  packedPaths() {
    return this.paths();
  }

  async log(name: string) {
    return this.logVersions.get(name);
  }

  /** Adds one table to the stack, as a transaction of git's does. Git merges it with the others later. */
  async write(edits: RefEdits, source: RefStore) {
    const first = this.#lastUpdateIndex + 1;
    const refs: RefRecord[] = [];
    for (const [name, value] of edits.refs) {
      if (value !== this.refs.get(name) && (!value || this.#isId(value) || value.startsWith('ref:')))
        refs.push({ name, value, peeled: value && source.peeled.get(value) });
    }
    const logs = [...edits.logs].flatMap(([name, text]) => this.#logRecords(name, text, first));
    const files: FileEdits = new Map();
    if (refs.length + logs.length === 0) return files;

    const last = logs.reduce((last, { updateIndex }) => Math.max(last, updateIndex), first);
    const range = [first, last].map((index) => `0x${index.toString(16).padStart(12, '0')}`).join('-');
    // It sorts before the list, so it is in place before the list names it.
    const name = `${range}-${randomBytes(4).toString('hex')}.ref`;
    const put = async (name: string, bytes: Buffer) =>
      files.set(this.#path(name), await fileLike(bytes, this.tree.entry(this.#path(LIST))));
    const table = { idBytes: this.#idBytes, minUpdateIndex: first, maxUpdateIndex: last, refs, logs };
    await put(`reftable/${name}`, writeTable(table));
    await put(LIST, nameToBytes(`${[...this.#tableNames, name].join('\n')}\n`));
    if (this.#tableNames.length === 0)
      for (const [name, text] of Object.entries(PLACEHOLDERS)) await put(name, Buffer.from(text));
    return files;
  }

  /** Keeps the entries that the new reflog begins with, deletes the others, and adds the rest from `first` on. */
  #logRecords(name: string, text: string | undefined, first: number): LogRecord[] {
    if (text === this.logVersions.get(name)) return [];
    const none = '0'.repeat(2 * this.#idBytes);
    // Git passes over a malformed line of a reflog file too.
    const lines = (text?.split('\n') ?? []).filter((line) =>
      LOG_LINE.exec(line)
        ?.slice(1, 3)
        .every((id) => this.#isId(id)),
    );
    if (text !== undefined && lines.length === 0) lines.push(`${none} ${none}  <> 0 +0000`);
    const entries = [...(this.#entries.get(name) ?? [])];
    let kept = 0;
    while (kept < entries.length && entries[kept]![1] === lines[kept]) kept++;
    return [
      ...entries.slice(kept).map(([updateIndex]) => ({ name, updateIndex })),
      ...lines.slice(kept).map((line, at) => ({ name, updateIndex: first + at, line })),
    ];
  }

  #isId(value: string) {
    return value.length === 2 * this.#idBytes && /^[0-9a-f]+$/.test(value);
  }

  #path(name: string) {
    return `${this.folder}/${name}`;
  }
}
