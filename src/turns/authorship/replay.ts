// Replays a journal over the snapshot before it. Wherever a file is not as the last known state left it, someone
// else has written: before a logged write, between two of them, or after the last.
import { isInGitFolder } from '../../sandbox/write-log/related-git-files.ts';
import type { JournalRecord } from '../../sandbox/write-log/journal.ts';
import { pacer } from '../../snapshots/pausable.ts';
import { parentPath } from '../../snapshots/names.ts';
import { composedFolder, isAtOrBelow, type Tree } from '../../snapshots/version.ts';
import { OTHERS, Stages } from './stages.ts';
import { kindOf, type Seen, type Versions } from './versions.ts';

/** Each stage becomes a snapshot. Past so many by others, two writers that keep taking turns at a file count as overlapping. */
const MAX_STAGES = 200;
const MAX_STAGES_A_PATH = 32;

export interface Ends {
  before: Tree;
  after: Tree;
  /** Every path at which the two differ. */
  changed: string[];
  /** The tops of the snapshots. */
  roots: string[];
  /** Whether both snapshots can speak of a path. */
  covers(path: string): boolean;
  /** No logged writer was alive after this time. */
  diedAtMs?: number;
}

export class Replay {
  readonly stages: Stages;
  readonly #ends: Ends;
  readonly #versions: Versions;
  /** Writes that have begun. Several children of one turn can have the same file open. */
  readonly #open = new Map<
    string,
    { writer: number; count: number; isShared: boolean; isJoined?: boolean }
  >();
  readonly #moving = new Map<string, number>();
  /** Git's files have no conflicts. One that cannot be told apart stays, as someone else's. */
  readonly #surrendered = new Set<string>();

  constructor(ends: Ends, versions: Versions) {
    this.#ends = ends;
    this.#versions = versions;
    this.stages = new Stages(ends.before);
  }

  /** Says whether the journal has every write. */
  async run(records: Iterable<JournalRecord>): Promise<boolean> {
    const pace = pacer();
    let isComplete = true;
    for (const step of atomicSteps(records)) {
      if (step.some(({ mark }) => mark === 'blind')) isComplete = false;
      const covered = step.filter(({ mark, path }) => mark !== 'blind' && this.#ends.covers(path));
      if (covered.length > 1) await this.#observeMoved(covered, pace);
      for (const record of covered) {
        await this.#take(record);
        await pace();
      }
    }
    this.#closeUnfinished();
    this.stages.open(OTHERS);
    for (const path of new Set([...this.#ends.changed, ...this.stages.paths])) {
      const last = this.#ends.after.entry(path);
      await this.#observe(path, last);
      // The snapshot's entry has the bytes, which the journal may lack.
      this.stages.stageOf(path)?.values.set(path, last);
      await pace();
    }
    return isComplete;
  }

  /**
   * All that others did in a folder came before its renaming. Found file by file, it would split the renaming over
   * several stages, with half a repository between them.
   */
  async #observeMoved(records: JournalRecord[], pace: ReturnType<typeof pacer>) {
    const { stages } = this;
    const first = new Map<string, JournalRecord>();
    for (const record of records)
      if (['begin', 'end', 'overlap'].includes(record.mark) && !first.has(record.path))
        first.set(record.path, record);
    const removed = new Set(
      records.flatMap(({ mark, path, state }) => (mark === 'end' && !state ? [path] : [])),
    );
    const count = stages.all.length;
    // The journal has a folder's removal after that of its content.
    for (const [path, record] of [...first].reverse()) {
      if (!removed.has(path) || record.mark !== 'begin' || this.#open.has(path)) continue;
      await this.#observe(path, this.#versions.of(record), record.writer);
      if (stages.current(path)?.type === 'folder')
        for (const child of stages.children(path)) if (!first.has(child)) this.#putImplied(child, null);
      await pace();
    }
    if (stages.all.length > count || stages.all.at(-1)!.author === OTHERS) stages.open(records[0]!.writer);
  }

  async #take(record: JournalRecord) {
    const { mark, path, writer } = record;
    const seen = this.#versions.of(record);
    const open = this.#open.get(path);
    if (mark === 'move') this.#moving.set(path, writer);
    else if (mark === 'moved') this.#moving.delete(path);
    else if (mark === 'joined') {
      // To one child of a turn, another looks like someone else.
      if (open && !open.isShared) open.isJoined = true;
    } else if (mark === 'seen') {
      if (!open && this.#versions.has(path, seen)) await this.#observe(path, seen);
    } else if (mark === 'begin' || mark === 'resume') {
      if (!open && mark === 'begin') await this.#observe(path, seen, writer);
      const count = mark === 'begin' ? (open?.count ?? 0) + 1 : (open?.count ?? 1);
      this.#open.set(path, { ...open, writer, count, isShared: count > 1 || !!open?.isShared });
    } else {
      if (open && --open.count === 0) this.#open.delete(path);
      // Its end may have been noticed only when the next tool call was at work.
      const author = open && !open.isShared ? open.writer : writer;
      if (mark === 'overlap' && (!open?.isShared || open.isJoined)) this.#contest(author, path, seen);
      else if (!isSameFile(this.stages.current(path), seen)) this.#put(author, path, seen);
    }
  }

  /** A write that has no end goes on to the last snapshot: the file is still open, or Chimera was killed. */
  #closeUnfinished() {
    const { after, changed, diedAtMs = Infinity } = this.#ends;
    for (const [folder, writer] of this.#moving)
      for (const path of changed.filter((each) => isAtOrBelow(folder, each)))
        this.#open.set(path, { writer, count: 1, isShared: false });
    for (const [path, { writer, isJoined }] of this.#open) {
      const last = after.entry(path);
      const isMixed = isJoined && !isSameFile(this.stages.current(path), last);
      if (isMixed || (last?.type === 'file' && last.ctimeMs > diedAtMs)) this.#contest(writer, path, last);
      else this.#put(writer, path, last);
    }
    this.#open.clear();
  }

  /** `seen` was at the path while no logged writer was. `next` is the one that is about to write it. */
  async #observe(path: string, seen: Seen, next?: number) {
    if (!(await this.#versions.match(path, this.stages.current(path), seen)))
      this.#putOthers(path, seen, next);
  }

  #putOthers(path: string, seen: Seen, next?: number) {
    const { stages } = this;
    const last = stages.stageOf(path)?.author ?? OTHERS;
    const lacksOwn = last !== OTHERS && !this.#versions.has(path, stages.current(path));
    const theirs = last === OTHERS ? [] : stages.all.filter(({ author }) => author === OTHERS);
    const isTooBusy =
      theirs.length >= MAX_STAGES ||
      theirs.filter(({ values }) => values.has(path)).length >= MAX_STAGES_A_PATH;
    if (lacksOwn && !seen) stages.retract(path);
    const writer = last === OTHERS ? next : last;
    if (seen && writer !== undefined && (lacksOwn || isTooBusy || !this.#versions.has(path, seen)))
      this.#contest(writer, path, seen);
    else this.#put(OTHERS, path, seen);
  }

  #contest(writer: number, path: string, seen: Seen) {
    if (isInGitFolder(path) && !path.includes('/objects/') && !this.#surrendered.has(path)) {
      this.#surrendered.add(path);
      if (!this.#versions.has(path, this.stages.current(path))) this.stages.retract(path);
    }
    const stage = this.#put(writer, path, seen);
    if (!isInGitFolder(path)) stage.contested.add(path);
  }

  /** Keeps the tree whole: what is in a folder comes after it, and goes before it. */
  #put(author: number, path: string, value: Seen) {
    const { stages } = this;
    const folder = parentPath(path);
    if (value && !this.#ends.roots.includes(path) && kindOf(stages.current(folder)) !== 'folder') {
      const last = this.#ends.after.entry(folder);
      this.#putImplied(folder, last?.type === 'folder' ? last : composedFolder(0o755));
    }
    if (kindOf(value) !== 'folder' && stages.current(path)?.type === 'folder')
      for (const child of stages.children(path)) this.#putImplied(child, null);
    return stages.put(this.#surrendered.has(path) ? OTHERS : author, path, value);
  }

  /** A change that must have happened. It is a logged writer's only if that has begun it. */
  #putImplied(path: string, value: Seen) {
    const open = this.#open.get(path);
    if (open) this.#put(open.writer, path, value);
    else this.#putOthers(path, value);
  }
}

/** Each record by itself, but those of a folder's renaming together. */
function* atomicSteps(records: Iterable<JournalRecord>): Generator<JournalRecord[]> {
  let step: JournalRecord[] = [];
  let moving = 0;
  for (const record of records) {
    step.push(record);
    if (record.mark === 'move') moving++;
    if (record.mark === 'moved') moving--;
    if (moving > 0) continue;
    yield step;
    step = [];
  }
  yield step;
}

/** A call that failed, or changed nothing. */
const isSameFile = (a: Seen, b: Seen) =>
  a && b
    ? a.ctimeMs === b.ctimeMs &&
      a.mtimeMs === b.mtimeMs &&
      a.ino === b.ino &&
      a.size === b.size &&
      a.mode === b.mode &&
      !('contentAt' in b && b.contentAt)
    : a === b;
