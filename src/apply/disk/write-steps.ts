import * as fs from 'node:fs';
import { systemCode } from '../../platform/errors.ts';
import { makeLink } from '../../platform/links.ts';
import { sentence } from '../../platform/sentence.ts';
import { absolutePath, childPath, diskPath, parentPath, systemPath } from '../../snapshots/names.ts';
import { syncFolder } from '../../snapshots/objects/packs.ts';
import { pacer } from '../../snapshots/pausable.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import { CHANGED, explain, gitLockReason, linkRefuser, stands } from './preconditions.ts';
import { caseCollisions } from './case-collisions.ts';
import { type DiskRename, planRenames } from './renames.ts';
import { removeFile, renameToFree, replaceFile } from './replace-file.ts';
import { ReplacedFiles } from './replaced-files.ts';
import type { RunningGit } from './running-git.ts';
import { temporaryName } from './temporaries.ts';
import type { Move, Step, Version } from '../../snapshots/version.ts';
import { flushAndClose, keepOwner, writeChecked } from './write-file.ts';

/** Flushes that run together share one commit of the file system's journal. Up to four batches hold descriptors. */
const BATCH = 32;

function* inBatches(steps: Step[]) {
  for (let start = 0; start < steps.length; start += BATCH) yield steps.slice(start, start + BATCH);
}

const isFolder = (version: Version) => version?.type === 'folder';

function onlyMode({ from, to }: Move) {
  // Another inode may be a hard link to some other file, whose mode must stay.
  if (from?.type === 'file' && to?.type === 'file') return from.hash === to.hash && from.ino === to.ino;
  return from?.type === to?.type && to?.type !== 'link';
}

const writes = (step: Step) => step.to !== null && !isFolder(step.to) && !onlyMode(step);

/** A rename replaces a file in one go; anything to or from a folder has to make way first. */
const clears = ({ from, to }: Move) => from !== null && (to === null || isFolder(from) !== isFolder(to));

/**
 * Takes `steps` (parents first), then calls `record` with those that failed. Gives the reason for each of
 * them by its path, and what `record` threw, if it did.
 */
export async function takeSteps(
  snapshots: Snapshots,
  operation: string,
  steps: Step[],
  git: RunningGit,
  record: (failed: Step[]) => Promise<void>,
): Promise<{ failures: Map<string, string>; unrecorded: unknown }> {
  const taker = new StepTaker(snapshots, operation, steps, git);
  // After `record`, whose flush would queue behind this.
  using _ = { [Symbol.dispose]: () => void setTimeout(() => taker.replaced.release(), 5) };
  for (const [path, reason] of caseCollisions(snapshots.root, steps)) taker.failures.set(path, reason);
  await taker.openFolders();
  const renames = await planRenames(snapshots.root, steps);
  const { first = [], last = [] } = Object.groupBy(steps, aroundRenames(renames));
  await taker.checkMoved(first);
  await taker.prepareUnits();
  await taker.clear(first);
  await taker.makeFolders(first);
  const renamed = await taker.rename(renames);
  // A rename that fails, as across file systems, leaves its steps to be taken one by one.
  const rest = last.filter((step) => !renamed.has(step));
  await taker.checkMoved(rest);
  await taker.clear(rest);
  await taker.makeFolders(rest);
  await taker.writeFiles(steps.filter((step) => !renamed.has(step)));
  await taker.flushFolders();
  await taker.setModes();
  const { failures } = taker;
  const recordFailed = async () => record(steps.filter(({ path }) => failures.has(path)));
  const unrecorded = await recordFailed()
    // On a full disk, it needs the room of the files that are still held.
    .catch(() => taker.replaced.release().then(recordFailed))
    .catch((error: unknown) => error);
  return { failures, unrecorded };
}

/** Tells the steps that come before the renames from those that are part of one, or have to wait for it. */
function aroundRenames(renames: DiskRename[]) {
  const waiting = new Set(renames.flatMap(({ pairs, madeAfter }) => [...pairs.flat(), ...madeAfter]));
  const holding = new Set<string>();
  for (let { from } of renames) while ((from = parentPath(from))) holding.add(from);
  return (step: Step) => (waiting.has(step) || holding.has(step.path) ? 'last' : 'first');
}

class StepTaker {
  readonly failures = new Map<string, string>();
  readonly replaced: ReplacedFiles;
  readonly #snapshots: Snapshots;
  readonly #operation: string;
  readonly #steps: Step[];
  readonly #git: RunningGit;
  /** The units of which no step has been taken. */
  readonly #untouchedUnits = new Map<Step['unit'], Step[]>();
  readonly #staged = new Map<Step, string | Buffer>();
  readonly #flushing: Promise<unknown>[] = [];
  readonly #pace = pacer();
  readonly #refuseLinks: (folder: string) => void;
  readonly #written: Step[] = [];
  /** On its way to the disk. */
  #unplaced = { batch: [] as Step[], flushed: Promise.resolve<unknown>(null) };

  constructor(snapshots: Snapshots, operation: string, steps: Step[], git: RunningGit) {
    this.#git = git;
    this.#snapshots = snapshots;
    this.#operation = operation;
    this.#steps = steps;
    this.replaced = new ReplacedFiles(snapshots.root);
    this.#refuseLinks = linkRefuser(snapshots.root);
  }

  openFolders() {
    const shut = this.#steps.filter(({ from }) => isFolder(from) && (from!.mode & 0o700) !== 0o700);
    return this.#attempt(shut, (step) => {
      this.#check(step, step.from);
      fs.chmodSync(this.#at(step.path), step.from!.mode | 0o700);
    });
  }

  /** Where the stored copy of a moved file has rotted, the one under its new name is the last. */
  checkMoved(steps: Step[]) {
    const wanted = new Set(this.#steps.filter(writes).map(({ to }) => to?.type === 'file' && to.hash));
    return this.#attempt(
      steps.filter(({ from }) => from?.type === 'file' && wanted.has(from.hash)),
      async ({ from }) => {
        if (from?.type === 'file') for await (const _ of this.#snapshots.readContent(from));
      },
    );
  }

  async prepareUnits() {
    const passing = new Set(
      this.#steps.flatMap(({ path, from, to }) => (isFolder(from) === isFolder(to) ? [] : path)),
    );
    const lasting = (folder: string): string =>
      folder && passing.has(folder) ? lasting(parentPath(folder)) : folder;
    for (const [unit, members] of Map.groupBy(this.#steps, (step) => step.unit)) {
      if (unit === undefined) continue;
      await this.#attempt(members.filter(writes), (step) =>
        this.#stage(step, lasting(parentPath(step.path))),
      );
      await this.#flushed();
      await this.#checkUnit(members);
      this.#untouchedUnits.set(unit, members);
    }
  }

  async #checkUnit(members: Step[]) {
    await this.#attempt(members, (step) => step.from && this.#check(step, step.from));
    const broken = members.find(({ path }) => this.failures.has(path));
    if (!broken) return;
    const reason = sentence`It goes together with ${broken.path}: ${this.failures.get(broken.path)}`;
    for (const step of members) this.#fail(step, reason);
  }

  /** Gives the steps that it has taken. */
  async rename(renames: DiskRename[]): Promise<Set<Step>> {
    const taken = new Set<Step>();
    for (const { from, to, pairs, removedFirst } of renames) {
      await this.#waitForGit();
      await this.#attempt(
        pairs.map(([leaves]) => leaves),
        (step) => this.#check(step, step.from),
      );
      if ([...pairs.flat(), ...removedFirst].some(({ path }) => this.failures.has(path))) continue;
      try {
        this.#check(pairs[0]![1], null);
        renameToFree(this.#at(from), this.#at(to));
        for (const step of pairs.flat()) {
          taken.add(step);
          this.#untouchedUnits.delete(step.unit);
        }
      } catch (error) {
        for (const step of pairs[0]!) if (step.whole) this.#fail(step, explain(error));
      }
    }
    // The files of a whole folder have no steps of their own to fall back on.
    for (const step of this.#steps) if (step.whole && !taken.has(step)) this.#fail(step, CHANGED);
    return taken;
  }

  async clear(steps: Step[]) {
    for (const batch of inBatches(steps.filter(clears).reverse())) {
      await this.#take(batch, (step) => {
        this.#check(step, step.from);
        if (isFolder(step.from)) return fs.rmdirSync(this.#at(step.path));
        this.replaced.hold(this.#at(step.path));
        removeFile(this.#at(step.path), step.from!, this.#temporary(step));
      });
      await this.replaced.releaseIfMany();
    }
  }

  makeFolders(steps: Step[]) {
    const missing = steps.filter(({ from, to }) => isFolder(to) && !isFolder(from));
    return this.#attemptInRoom(missing, (step) => {
      // Only `mkdir` asks a FUSE mount afresh whether a collision that was just removed is still there.
      this.#checkRoute(step);
      fs.mkdirSync(this.#at(step.path), 0o700);
      keepOwner(this.#at(step.path), this.#at(parentPath(step.path)), step.to);
    });
  }

  /** Each batch is written while the disk takes the one before. */
  async writeFiles(steps: Step[]) {
    for (const batch of inBatches(steps.filter(writes))) {
      await this.#attemptInRoom(batch, async (step) => {
        if (!this.#staged.has(step)) await this.#stage(step, parentPath(step.path));
        this.#written.push(step);
      });
      await this.#advance();
    }
    await this.#advance();
  }

  /** Puts the batch before in its place, and makes those written since the next. */
  async #advance() {
    const { batch, flushed } = this.#unplaced;
    this.#unplaced = { batch: this.#written.splice(0), flushed: this.#flushed() };
    await flushed;
    await this.#take(batch, (step) => {
      const old = clears(step) ? null : step.from;
      this.#check(step, old);
      const [staged, file] = [this.#staged.get(step)!, this.#at(step.path)];
      if (old) {
        this.replaced.hold(file);
        replaceFile(staged, file, old);
      } else renameToFree(staged, file);
      this.#staged.delete(step);
    });
    await this.replaced.releaseIfMany();
  }

  /** So that a power cut cannot take back a step that the log counts as taken. */
  async flushFolders() {
    const taken = this.#steps.filter(({ path }) => !this.failures.has(path));
    const removed = new Set(taken.filter(clears).map(({ path, to }) => !isFolder(to) && path));
    for (const folder of new Set(taken.map(({ path }) => parentPath(path))).difference(removed)) {
      // Not every file system can flush a folder.
      await this.#flush(syncFolder(absolutePath(this.#snapshots.root, folder)).catch(() => {}));
    }
    await this.#flushed();
  }

  async setModes() {
    for (const step of this.#steps.toReversed()) {
      const failed = this.failures.has(step.path);
      // A folder that could not be removed gets back the mode it had before it was opened.
      const wanted = failed
        ? isFolder(step.from) && step.from
        : (isFolder(step.to) || onlyMode(step)) && step.to;
      if (!wanted) continue;
      await this.#waitForGit();
      this.#untouchedUnits.delete(step.unit);
      try {
        this.#check(step, isFolder(wanted) ? wanted : step.from);
        fs.chmodSync(this.#at(step.path), wanted.mode);
      } catch (error) {
        this.#fail(step, explain(error));
      }
      await this.#pace();
    }
  }

  #at(path: string) {
    return diskPath(this.#snapshots.root, path);
  }

  #temporary({ path }: Step, folder = parentPath(path)) {
    return this.#at(childPath(folder, temporaryName(this.#operation, path)));
  }

  async #attempt(steps: Step[], action: (step: Step) => unknown) {
    for (const step of steps) {
      try {
        if (!this.failures.has(step.path)) await action(step);
      } catch (error) {
        this.#fail(step, explain(error));
      }
      await this.#pace();
    }
  }

  /** Git may change a unit meanwhile. One that is begun waits too, since the user's uncommitted work counts for more. */
  async #waitForGit() {
    while (this.#git.shouldWait()) {
      await this.#git.wait();
      for (const members of this.#untouchedUnits.values()) await this.#checkUnit(members);
    }
  }

  /** For an action that removes or replaces a file. */
  #take(steps: Step[], action: (step: Step) => void) {
    return this.#attempt(steps, async (step) => {
      await this.#waitForGit();
      if (this.failures.has(step.path)) return;
      this.#untouchedUnits.delete(step.unit);
      action(step);
    });
  }

  /** On a full disk, a step may need the room that the ones before it are about to free. */
  #attemptInRoom(steps: Step[], action: (step: Step) => unknown) {
    return this.#attempt(steps, async (step) => {
      try {
        await action(step);
      } catch (error) {
        if (systemCode(error) !== 'ENOSPC' && systemCode(error) !== 'EDQUOT') throw error;
        this.#unstage(step);
        while (this.#written.length + this.#unplaced.batch.length > 0) await this.#advance();
        await this.replaced.release();
        await action(step);
      }
    });
  }

  /** Its temporary file goes at once, since on a full disk the next one may fit in its place. */
  #fail(step: Step, reason: string) {
    if (!this.failures.has(step.path)) this.failures.set(step.path, reason);
    this.#unstage(step);
  }

  #unstage(step: Step) {
    try {
      if (this.#staged.has(step)) fs.unlinkSync(this.#staged.get(step)!);
    } catch {
      // It could not be made in the first place.
    }
    this.#staged.delete(step);
  }

  #check(step: Step, expected: Version) {
    this.#checkRoute(step);
    if (!stands(this.#at(step.path), expected)) throw new Error(CHANGED);
  }

  #checkRoute({ path, git }: Step) {
    if (path !== '') this.#refuseLinks(parentPath(path));
    const locked = git && gitLockReason(this.#snapshots.root, path);
    if (locked) throw new Error(locked);
  }

  async #stage(step: Step, folder: string) {
    const { path, from, to } = step;
    this.#refuseLinks(folder);
    const file = this.#temporary(step, folder);
    this.#staged.set(step, file);
    if (to?.type === 'link') makeLink(systemPath(to.target), file);
    else if (to?.type === 'file') {
      const flushed = flushAndClose(await writeChecked(this.#snapshots, to, file, step.mtimeMs));
      await this.#flush(flushed.catch((error) => this.#fail(step, explain(error))));
    }
    keepOwner(file, this.#at(from ? path : folder), to);
  }

  async #flush(pending: Promise<unknown>) {
    if (this.#flushing.push(pending) > BATCH) await this.#flushed();
  }

  #flushed() {
    return Promise.all(this.#flushing.splice(0));
  }
}
