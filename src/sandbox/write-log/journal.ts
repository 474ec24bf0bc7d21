// The file in which writes are recorded: one line of JSON a record, each followed by its file's bytes, if it has them.
// Several threads append to it, each a whole batch of records in one call.
import { closeSync, openSync, readSync, type Stats, writeSync } from 'node:fs';
import type { Stamp } from '../../snapshots/entry.ts';

/** What was at a path. null is "nothing". */
export type FileState = (Stamp & { type: 'file' | 'link' | 'folder' | 'other'; target?: string }) | null;

const MARKS = [
  'begin',
  'resume',
  'end',
  'overlap',
  'seen',
  'move',
  'moved',
  'blind',
  'carried',
  'joined',
] as const;

/**
 * `begin` and `end` enclose a write, with the state on either side. `resume` begins one that an earlier journal
 * left open, and `overlap` ends one in which someone else wrote too. `joined` says so as soon as it is known, since
 * the end may never come. `seen` is a state that nobody is writing.
 * `move` and `moved` enclose the renaming of a folder. `carried`, on its old and then its new path, stands for all in
 * one that is as the snapshot has it. `blind` is a call that could not be read.
 */
export type Mark = (typeof MARKS)[number];

export interface JournalRecord {
  mark: Mark;
  /** A number that the journal's owner gave the writer. */
  writer: number;
  path: string;
  state: FileState;
  /** Where the journal has the file's bytes. */
  contentAt?: number;
}

export function stateOf(stat: Stats | undefined, target?: string): FileState {
  if (!stat) return null;
  const type = stat.isFile()
    ? 'file'
    : stat.isDirectory()
      ? 'folder'
      : stat.isSymbolicLink()
        ? 'link'
        : 'other';
  const { size, mtimeMs, ctimeMs, ino } = stat;
  return { type, mode: stat.mode & 0o7777, size, mtimeMs, ctimeMs, ino, target };
}

/** Names one content of one file. The ctime is left out, since a rename or a new link changes that too. */
export const versionOf = ({ ino, size, mtimeMs }: Stamp) => `${ino} ${size} ${mtimeMs}`;

type Row = [mark: number, writer: number, path: string, ...state: [] | StateRow];
type StateRow = [
  NonNullable<FileState>['type'],
  number,
  number,
  number,
  number,
  number,
  targetOrHasContent: string | 0 | 1,
];

export class JournalWriter {
  readonly #file: number;
  /** Of the records from now on. */
  writer: number;
  #pieces: Buffer[] = [];
  #text = '';

  /** `file` is open for appending. */
  constructor(file: number, writer: number) {
    this.#file = file;
    this.writer = writer;
  }

  add(mark: Mark, path: string, state: FileState = null, content?: Buffer) {
    const head = [MARKS.indexOf(mark), this.writer, path] as const;
    const row: Row = state
      ? [
          ...head,
          state.type,
          state.mode,
          state.size,
          state.mtimeMs,
          state.ctimeMs,
          state.ino,
          state.target ?? (content ? 1 : 0),
        ]
      : [...head];
    this.#text += `${JSON.stringify(row)}\n`;
    if (content) {
      this.#pieces.push(Buffer.from(this.#text), content);
      this.#text = '';
    }
    if (this.#text.length > BLOCK_BYTES || this.#pieces.length > 16) this.flush();
  }

  /** Hands the records to the kernel, where they outlive this process. */
  flush() {
    if (!this.#text && this.#pieces.length === 0) return;
    const batch =
      this.#pieces.length > 0
        ? Buffer.concat([...this.#pieces, Buffer.from(this.#text)])
        : Buffer.from(this.#text);
    this.#pieces = [];
    this.#text = '';
    // A short write means a full disk, which the next one reports.
    for (let at = 0; at < batch.length;) at += writeSync(this.#file, batch, at);
  }
}

const BLOCK_BYTES = 256 * 1024;

export class JournalReader implements Disposable {
  readonly #file: number;

  constructor(path: string) {
    this.#file = openSync(path, 'r');
  }

  /** It stops at a record that a crash or a full disk cut short. */
  *records(): Generator<JournalRecord> {
    const buffer = Buffer.allocUnsafe(BLOCK_BYTES);
    for (let offset = 0; ;) {
      const block = buffer.subarray(0, readSync(this.#file, buffer, 0, buffer.length, offset));
      let at = 0;
      for (let end; (end = block.indexOf(0x0a, at)) >= 0;) {
        const record = parseRecord(block.toString('utf8', at, end), offset + end + 1);
        if (!record) return;
        at = end + 1 + (record.contentAt === undefined ? 0 : record.state!.size);
        if (at > block.length && readSync(this.#file, Buffer.alloc(1), 0, 1, offset + at - 1) === 0) return;
        yield record;
      }
      if (at === 0) return;
      offset += at;
    }
  }

  content(at: number, size: number): Buffer {
    const content = Buffer.allocUnsafe(size);
    readSync(this.#file, content, 0, size, at);
    return content;
  }

  [Symbol.dispose]() {
    closeSync(this.#file);
  }
}

function parseRecord(line: string, next: number): JournalRecord | null {
  try {
    const [mark, writer, path, ...rest] = JSON.parse(line) as Row;
    const record = { mark: MARKS[mark]!, writer, path, state: null };
    if (rest.length === 0) return record;
    const [type, mode, size, mtimeMs, ctimeMs, ino, last] = rest;
    const state = {
      type,
      mode,
      size,
      mtimeMs,
      ctimeMs,
      ino,
      target: typeof last === 'string' ? last : undefined,
    };
    return { ...record, state, contentAt: last === 1 ? next : undefined };
  } catch {
    return null;
  }
}
