import { isAbsolute } from 'node:path';
import { sameEntry } from '../../snapshots/entry.ts';
import { type ChangeRequest, type Version } from '../../snapshots/version.ts';
import type { GitSpan } from '../folders.ts';
import { GitReader } from '../reader.ts';
import { type RefEdits, sameLog } from '../refs/store.ts';
import type { RestorePlan } from './plan.ts';

/** Collects the file changes that move one repository from one state to another. */
export class Rewind {
  readonly span: GitSpan;
  readonly root: string;
  /** The state to leave, the one to reach, and the one on the disk as planned so far. */
  readonly from: GitReader;
  readonly to: GitReader;
  now: GitReader;
  /** Whether an item is still to be moved. */
  readonly isOpen: (item: string) => boolean;
  readonly moved = new Set<string>();
  /** Branches that must stay, because a HEAD that stays is on them, each with the reason. */
  readonly pinnedBranches = new Map<string, string>();
  readonly #plan: RestorePlan;
  readonly #requests = new Map<string, ChangeRequest>();
  /** By git folder. */
  readonly #refEdits = new Map<string, RefEdits>();

  constructor(
    plan: RestorePlan,
    span: GitSpan,
    { from, to }: Record<'from' | 'to', GitReader>,
    isOpen: (item: string) => boolean,
  ) {
    this.#plan = plan;
    this.root = plan.snapshots.root;
    this.span = span;
    this.from = from;
    this.to = to;
    this.now = this.#readPlanned();
    this.isOpen = isOpen;
  }

  /** Counts `item` as moved, if it is open. */
  takes(item: string): boolean {
    if (this.isOpen(item)) this.moved.add(item);
    return this.isOpen(item);
  }

  keep(path: string, reason: string) {
    this.#plan.kept.set(path, reason);
  }

  put(path: string, to: Version, traits: Partial<ChangeRequest> = {}) {
    const moves = [{ from: this.now.tree.entry(path), to }];
    this.#requests.set(path, { path, moves, git: true, unit: this.span.commonFolder, ...traits });
  }

  /** Gives way to whatever else is put there. */
  remove(path: string) {
    if (!this.#requests.has(path)) this.put(path, null, { quiet: true });
  }

  /** A git folder's refs in the state to leave, in the one to reach, and on the disk. */
  async stores(folder = this.span.commonFolder) {
    return [
      await this.from.store(folder),
      await this.to.store(folder),
      await this.now.store(folder),
    ] as const;
  }

  refEdits(folder = this.span.commonFolder) {
    if (!this.#refEdits.has(folder)) this.#refEdits.set(folder, { refs: new Map(), logs: new Map() });
    return this.#refEdits.get(folder)!;
  }

  /** Gives a ref its reflog in the state to reach, if that has not changed since. */
  async putLogIfUntouched(name: string, folder?: string) {
    const [left, wanted, found] = await this.stores(folder);
    if ((await sameLog(found, left, name)) && !(await sameLog(left, wanted, name)))
      this.refEdits(folder).logs.set(name, await wanted.log(name));
  }

  /** Gives `path` its content in the state to reach, if nobody has touched it since. */
  putIfUntouched(path: string, traits: Partial<ChangeRequest> = {}) {
    const [from, to] = [this.from.tree.entry(path), this.to.tree.entry(path)];
    const storable = from?.type !== 'uncovered' && to?.type !== 'uncovered';
    if (storable && sameEntry(this.now.tree.entry(path), from) && !sameEntry(from, to))
      this.put(path, to, { quiet: true, ...traits });
  }

  /** Hands the changes so far to the plan, and reads the repository as they leave it. Gives whether all could be planned. */
  async grant(): Promise<boolean> {
    for (const [folder, edits] of this.#refEdits) {
      const [, wanted, found] = await this.stores(folder);
      for (const [path, version] of await found.write(edits, wanted)) {
        if (version) this.put(path, version);
        else this.remove(path);
      }
    }
    const requests = [...this.#requests.values()];
    if (requests.length === 0) return true;
    // Git takes these locks for any change of state, so they count even where their files stay.
    const guarded = this.span.worktrees.flatMap(({ gitFolder }) => [
      `${gitFolder}/index`,
      `${gitFolder}/HEAD`,
      `${gitFolder}/reftable/tables.list`,
    ]);
    for (const path of new Set([...guarded, ...['packed-refs', 'reftable/tables.list'].map(this.now.shared)]))
      if (!this.#requests.has(path))
        requests.push({ path, moves: [], git: true, unit: this.span.commonFolder });
    await this.#plan.grant(requests, {
      model: this.to.tree,
      top: isAbsolute(this.span.commonFolder) ? this.span.commonFolder : '',
      yields: async () => false,
    });
    this.#requests.clear();
    this.#refEdits.clear();
    this.now = this.#readPlanned();
    const { failed, conflicts } = this.#plan;
    return !requests.some(({ path }) => failed.has(path) || conflicts.has(path));
  }

  #readPlanned() {
    return new GitReader(this.#plan.snapshots, this.#plan.planned, this.span.commonFolder);
  }
}
