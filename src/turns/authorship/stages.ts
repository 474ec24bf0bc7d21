import { isInGitFolder } from '../../sandbox/write-log/related-git-files.ts';
import { childPath, parentPath } from '../../snapshots/names.ts';
import type { Tree } from '../../snapshots/version.ts';
import type { Seen } from './versions.ts';

/** The author of all that no logged writer wrote. */
export const OTHERS = -1;

/** What one author changed, with nothing of anyone else's in between that it depends on. */
export interface Stage {
  author: number;
  values: Map<string, Seen>;
  /** Paths that also hold someone else's work, which cannot be told apart. */
  contested: Set<string>;
}

/** HEAD, the index and the refs: what git does next depends on them, so their order is kept across files. */
const GIT_POSITION = /\/(HEAD|index|packed-refs|reftable\/[^/]+|refs\/.+)$/;
const HEAD = /(\.git|\/worktrees\/[^/]+)\/HEAD$/;
const isGitState = (path: string) => isInGitFolder(path) && !/\.lock$|\/objects\//.test(path);

/**
 * Sorts changes, given in the order in which they happened, into as few stages as that order allows. A change joins
 * its author's latest stage, unless it builds on a later one.
 */
export class Stages {
  readonly all: Stage[] = [];
  readonly #base: Tree;
  /** For each changed path, the stage that last changed it. */
  readonly #latest = new Map<string, number>();
  readonly #changedIn = new Map<string, Set<string>>();
  /** For each folder, the last stage that changed something directly in it. */
  readonly #latestIn = new Map<string, number>();
  #latestGit = 0;

  constructor(base: Tree) {
    this.#base = base;
    this.open(OTHERS);
  }

  get paths() {
    return this.#latest.keys();
  }

  stageOf(path: string): Stage | undefined {
    return this.all[this.#latest.get(path) ?? -1];
  }

  current(path: string): Seen {
    const stage = this.stageOf(path);
    return stage ? (stage.values.get(path) as Seen) : this.#base.entry(path);
  }

  /** What a folder holds now. */
  children(folder: string): string[] {
    const original = this.#base.names(folder).map((name) => childPath(folder, name));
    return [...new Set([...original, ...(this.#changedIn.get(folder) ?? [])])].filter((path) =>
      this.current(path),
    );
  }

  put(author: number, path: string, value: Seen): Stage {
    const folder = parentPath(path);
    const followsGit = isGitState(path) && (author !== OTHERS || GIT_POSITION.test(path));
    const earliest = Math.max(
      this.#latest.get(path) ?? 0,
      this.#latest.get(folder) ?? 0,
      value?.type === 'folder' ? 0 : (this.#latestIn.get(path) ?? 0),
      followsGit ? this.#latestGit : 0,
    );
    let index = this.all.findLastIndex((stage) => stage.author === author);
    if (index < earliest) index = this.open(author);
    const stage = this.all[index]!;
    if (followsGit) this.#latestGit = index;
    if (value && isGitState(path) && HEAD.test(path) && !this.current(path)) this.#gather(folder, index);
    stage.values.set(path, value);
    this.#latest.set(path, index);
    this.#latestIn.set(folder, Math.max(index, this.#latestIn.get(folder) ?? 0));
    this.#changedIn.set(folder, (this.#changedIn.get(folder) ?? new Set<string>()).add(path));
    // A temporary file leaves nothing behind, in memory either.
    if (
      !value &&
      !this.#base.entry(path) &&
      !this.all.some((other) => other !== stage && other.values.has(path))
    )
      this.retract(path);
    return stage;
  }

  /**
   * Moves what its author has put into a new git folder to the stage that gives it a HEAD. Someone else's change may
   * have come in between, and a step must not end with half a repository, which undo would not know for one.
   */
  #gather(folder: string, index: number) {
    const stage = this.all[index]!;
    const below = (path: string): string[] => [
      path,
      ...[...(this.#changedIn.get(path) ?? [])].flatMap(below),
    ];
    const paths = this.#base.entry(folder) ? [] : below(folder);
    const earlier = this.all.filter(
      (other) => other !== stage && paths.some((path) => other.values.has(path)),
    );
    if (earlier.some(({ author }) => author !== stage.author)) return;
    for (const path of paths) {
      stage.values.set(path, this.current(path));
      for (const { values } of earlier) values.delete(path);
      this.#latest.set(path, index);
      this.#latestIn.set(parentPath(path), Math.max(index, this.#latestIn.get(parentPath(path)) ?? 0));
    }
  }

  /** Forgets what the last stage did to a path. */
  retract(path: string) {
    this.stageOf(path)?.values.delete(path);
    const index = this.all.findLastIndex(({ values }) => values.has(path));
    if (index >= 0) return void this.#latest.set(path, index);
    this.#latest.delete(path);
    this.#changedIn.get(parentPath(path))?.delete(path);
    for (const map of [this.#changedIn, this.#latestIn]) if (!this.#base.entry(path)) map.delete(path);
  }

  /** The author's changes from now on come after all earlier ones. */
  open(author: number) {
    return this.all.push({ author, values: new Map(), contested: new Set() }) - 1;
  }
}
