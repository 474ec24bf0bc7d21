import { isAbsolute } from 'node:path';
import { sameEntry } from '../../snapshots/entry.ts';
import { nameToBytes } from '../../snapshots/names.ts';
import { type ChangeRequest, composedFile, type Version } from '../../snapshots/version.ts';
import type { GitSpan } from '../folders.ts';
import type { GitReader } from '../reader.ts';
import type { RestorePlan } from './plan.ts';

interface Readers {
  /** The state to leave, the one to reach, and the one on the disk. */
  from: GitReader;
  to: GitReader;
  now: GitReader;
}

/** Collects the file changes that move one repository from one state to another. */
export class Rewind {
  readonly span: GitSpan;
  readonly root: string;
  readonly from: GitReader;
  readonly to: GitReader;
  readonly now: GitReader;
  /** Whether an item is still to be moved. */
  readonly isOpen: (item: string) => boolean;
  readonly moved = new Set<string>();
  /** Branches that must stay, because a HEAD that stays is on them, each with the reason. */
  readonly pinnedBranches = new Map<string, string>();
  readonly deletedRefs = new Set<string>();
  readonly #plan: RestorePlan;
  readonly #requests = new Map<string, ChangeRequest>();

  constructor(
    plan: RestorePlan,
    span: GitSpan,
    { from, to, now }: Readers,
    isOpen: (item: string) => boolean,
  ) {
    this.#plan = plan;
    this.root = plan.snapshots.root;
    this.span = span;
    this.from = from;
    this.to = to;
    this.now = now;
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

  async putText(path: string, text: string) {
    const mode = (this.to.tree.entry(path) ?? this.now.tree.entry(path))?.mode ?? 0o644;
    this.put(path, await composedFile(nameToBytes(text), mode & 0o666));
  }

  /** Gives `path` its content in the state to reach, if nobody has touched it since. */
  putIfUntouched(path: string, traits: Partial<ChangeRequest> = {}) {
    const [from, to] = [this.from.tree.entry(path), this.to.tree.entry(path)];
    const storable = from?.type !== 'uncovered' && to?.type !== 'uncovered';
    if (storable && sameEntry(this.now.tree.entry(path), from) && !sameEntry(from, to))
      this.put(path, to, { quiet: true, ...traits });
  }

  /** Whether everything could be planned. */
  async grant(): Promise<boolean> {
    const requests = [...this.#requests.values()];
    if (requests.length === 0) return true;
    // Git takes these locks for any change of state, so they count even where their files stay.
    const guarded = this.span.worktrees.flatMap(({ gitFolder }) => [
      `${gitFolder}/index`,
      `${gitFolder}/HEAD`,
    ]);
    for (const path of [...guarded, this.now.shared('packed-refs')])
      if (!this.#requests.has(path))
        requests.push({ path, moves: [], git: true, unit: this.span.commonFolder });
    await this.#plan.grant(requests, {
      model: this.to.tree,
      top: isAbsolute(this.span.commonFolder) ? this.span.commonFolder : '',
      yields: async () => false,
    });
    const { failed, conflicts } = this.#plan;
    return !requests.some(({ path }) => failed.has(path) || conflicts.has(path));
  }
}
