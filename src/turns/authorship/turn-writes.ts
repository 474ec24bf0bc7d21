import { closeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { foldersUpward, workspacePath } from '../../platform/paths.ts';
import type { Findings } from '../../sandbox/findings.ts';
import { Capture, stateAt } from '../../sandbox/write-log/capture.ts';
import { JournalReader } from '../../sandbox/write-log/journal.ts';
import { lstatOf } from '../../sandbox/write-log/places.ts';
import type { WriteLog } from '../../sandbox/write-log/write-log.ts';
import { createJournal, journalPath, removeJournal } from './journal-files.ts';
import type { ToolCalls } from './tool-calls.ts';
import { type Writer, writerNumber } from './writers.ts';

/** The turn whose journal each live child writes to. A conversation's agent passes from turn to turn. */
const owners = new WeakMap<WriteLog, TurnWrites>();

/** One turn's children, and the journal in which they and Chimera itself record the turn's writes. */
export class TurnWrites {
  /** What ended a child's listener, and the child with it. */
  failure: Error | null = null;
  /** The journal may hold writes that no operation has. */
  hasNews = false;
  /** The turn has its receipt, so its journal goes with its last child. */
  isTurnDone = false;
  onNews = () => {};
  /** Logs those writes. The caller holds the checkout's lock. */
  logNews = async () => {};
  /** Set for an executor that reports its tool calls. */
  calls: ToolCalls | undefined;
  /** Of the executor's children. */
  readonly findings = new Set<Findings>();
  readonly checkoutId: number;
  readonly #turnId: string;
  readonly #root: string;
  readonly #logs = new Map<WriteLog, 'executor' | 'checks'>();
  readonly #ownLinks: WriteLog['ownLinks'] = new Map();
  #executor: Writer = 'work';
  #journal: { name: string; file: number } | null;
  /** When the latest whole snapshot began. */
  #sinceMs = Date.now();
  #queue: Promise<unknown>;
  readonly #begun = Promise.withResolvers<void>();

  /** Every write waits until `begin`. */
  constructor(checkoutId: number, turnId: string, root: string) {
    this.checkoutId = checkoutId;
    this.#turnId = turnId;
    this.#root = root;
    this.#journal = createJournal(turnId);
    this.#queue = this.#begun.promise;
  }

  get journalName() {
    return this.#journal?.name;
  }

  /** The snapshot is on the disk, and the turn on record. */
  begin() {
    this.#begun.resolve();
  }

  /** Takes a new child. */
  watch(log: WriteLog, role: 'executor' | 'checks' = 'executor') {
    owners.set(log, this);
    log.ownLinks = this.#ownLinks;
    this.#logs.set(log, role);
    if (role === 'executor' && log.findings) this.findings.add(log.findings);
    log.findings?.refresh();
    if (log.listenerCount('wrote') === 0) {
      log.on('wrote', () => owners.get(log)!.#noteNews());
      log.once('finished', () => owners.get(log)!.#forget(log));
    }
    if (log.isFinished) void log.finish().then(() => this.#forget(log));
    void this.#inOrder(() => owners.get(log) === this && this.#record(log));
  }

  /**
   * Takes a conversation's agent from its previous turn, which first logs what it has written since. Gives the files
   * that it has open, and a way to hand it back. The caller holds the checkout's lock.
   */
  async takeOver(log: WriteLog): Promise<{ open: string[]; giveBack(): void }> {
    const previous = owners.get(log);
    const open = await (previous ? previous.#letGo(log) : log.hold());
    const giveBack = () => {
      this.#logs.delete(log);
      if (previous) previous.watch(log);
      else owners.delete(log);
    };
    if (previous) {
      previous.hasNews ||= open.length > 0;
      if (previous.hasNews && previous.checkoutId === this.checkoutId)
        await previous.logNews().catch(() => {});
      previous.close();
    }
    this.#sinceMs = Date.now();
    this.watch(log);
    return { open, giveBack };
  }

  /**
   * Takes a child from its turn, so that its next write waits for a new one. One that has files open stays. Says
   * whether all that it wrote is logged by now.
   */
  static async release(log: WriteLog): Promise<boolean> {
    const owner = owners.get(log);
    if (!owner) return (await log.hold({ isReleased: true })).length === 0;
    const open = await owner.#letGo(log, { isReleased: true });
    if (open.length > 0) owner.watch(log);
    else if (owner.isTurnDone) owner.close();
    return open.length === 0 && !owner.hasNews;
  }

  #letGo(log: WriteLog, how?: { isReleased: boolean }) {
    return this.#inOrder(() => {
      this.#logs.delete(log);
      return log.hold(how);
    });
  }

  /** The executor's writes count as this from now on. */
  setExecutor(writer: 'work' | 'late') {
    if (writer === this.#executor) return undefined;
    return this.#whileHeld(async () => void (this.#executor = writer));
  }

  /** A tool call has begun, moved on or ended. */
  noteCalls() {
    for (const log of this.#logs.keys()) log.noteNewWriter({ dependsOnPath: !!this.calls?.isAmbiguous });
  }

  /** Records a write that Chimera makes for the executor. `path` is relative to the workspace, and has no links. */
  ownWrite(path: string, write: () => Promise<void>): Promise<void> {
    const writer = this.#executorAt(path);
    return this.#inOrder(async () => {
      const capture = new Capture(this.#destination(writer));
      const file = join(this.#root, path);
      const newFolders = [...foldersUpward(dirname(file))].filter((folder) => !lstatOf(folder)).reverse();
      const places = [...newFolders, file].map((onHost) => ({
        onHost,
        path: workspacePath(this.#root, onHost),
      }));
      const add = (mark: 'begin' | 'end') => {
        for (const place of places) capture.add(mark, place, stateAt(place, lstatOf(place.onHost)));
        capture.journal.flush();
      };
      add('begin');
      this.#noteNews();
      await write().finally(() => add('end'));
    });
  }

  /**
   * Holds all writes while `log` turns the journal into operations, which it must store together with the name of
   * the next journal. `isWhole`: it takes a snapshot of everything. The executor's writes after that are late.
   */
  cut<T>({ isWhole }: { isWhole: boolean }, log: (next: string, current: string) => Promise<T>): Promise<T> {
    return this.#whileHeld(async (open) => {
      const sinceMs = Date.now();
      const old = (this.#journal ??= createJournal(this.#turnId));
      const next = createJournal(this.#turnId);
      let unused = next;
      try {
        const result = await log(next.name, old.name);
        [this.#journal, unused] = [next, old];
        this.hasNews = false;
        this.#executor = 'late';
        if (isWhole) this.#sinceMs = sinceMs;
        // A child that ended meanwhile could not record the end of what it had open.
        for (const [child, paths] of open) if (child.isFinished) this.#leaveOpen(paths, old.name);
        return result;
      } finally {
        this.#discard(unused);
        if (this.isTurnDone) this.close();
      }
    });
  }

  /** Removes the journal, unless it has something to tell or a child may yet write to it. */
  close() {
    if (this.#logs.size > 0 || this.hasNews || !this.#journal) return;
    this.#discard(this.#journal);
    this.#journal = null;
  }

  #leaveOpen(paths: string[], previous: string) {
    if (paths.length === 0) return;
    using reader = new JournalReader(journalPath(previous));
    const joined = new Set(reader.records().flatMap(({ mark, path }) => (mark === 'joined' ? [path] : [])));
    const { journal } = new Capture(this.#destination(writerNumber('late')));
    for (const path of paths) {
      journal.add('resume', path);
      if (joined.has(path)) journal.add('joined', path);
    }
    journal.flush();
    this.#noteNews();
  }

  #discard({ name, file }: { name: string; file: number }) {
    closeSync(file);
    removeJournal(name);
  }

  #noteNews() {
    const hadNews = this.hasNews;
    this.hasNews = true;
    if (!hadNews) this.onNews();
  }

  #forget(log: WriteLog) {
    this.failure ??= log.failure;
    this.#logs.delete(log);
    if (this.isTurnDone) void this.#inOrder(() => this.close());
  }

  #executorAt = (path: string) =>
    writerNumber(this.#executor, this.#executor === 'work' ? this.calls?.numberFor(path) : 0);

  #destination(writer: number) {
    this.#journal ??= createJournal(this.#turnId);
    return { file: this.#journal.file, writer, sinceMs: this.#sinceMs };
  }

  #record(log: WriteLog) {
    const role = this.#logs.get(log);
    if (!role || log.isRecording) return;
    const { calls } = this;
    const writer = role === 'checks' ? role : this.#executor;
    log.record(
      this.#destination(writerNumber(writer)),
      writer === 'work' && calls
        ? (path) => calls.announcement(path).then(() => this.#executorAt(path))
        : undefined,
    );
  }

  #whileHeld<T>(work: (open: Map<WriteLog, string[]>) => Promise<T>): Promise<T> {
    return this.#inOrder(async () => {
      const open = await Promise.all(
        [...this.#logs.keys()].map(async (log) => [log, await log.hold()] as const),
      );
      try {
        return await work(new Map(open));
      } finally {
        for (const log of this.#logs.keys()) this.#record(log);
      }
    });
  }

  /** One thing at a time uses or replaces the journal. */
  #inOrder<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
