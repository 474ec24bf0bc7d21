import { bytesOf, pathsBelow, type Tree } from '../snapshots/version.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { stagedDigest, stageSameQuickly } from '../snapshots/git-index.ts';
import { packedRefs } from './packed-format.ts';
import { nameFromBytes } from '../snapshots/names.ts';

export interface Position {
  /** The checked-out branch, in full; null when detached. */
  branch: string | null;
  commit: string | null;
}

export const STASH = 'refs/stash';

/** By the file or folder that says that one is in progress. */
export const OPERATIONS: Record<string, string> = Object.assign(Object.create(null), {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
});

/** Reads a repository from its files. Git itself is never run, so nothing that a repository configures is. */
export class GitReader {
  readonly tree: Tree;
  readonly commonFolder: string;
  readonly #snapshots: Snapshots;
  #refs?: Promise<Map<string, string>>;

  constructor(snapshots: Snapshots, tree: Tree, commonFolder: string) {
    this.#snapshots = snapshots;
    this.tree = tree;
    this.commonFolder = commonFolder;
  }

  /** Where a shared file, such as `packed-refs`, is. */
  shared = (name: string) => `${this.commonFolder}/${name}`;

  async bytes(path: string): Promise<Buffer | null> {
    const entry = this.tree.entry(path);
    return entry?.type === 'file' ? bytesOf(this.#snapshots, entry) : null;
  }

  async text(path: string): Promise<string> {
    return nameFromBytes((await this.bytes(path)) ?? Buffer.alloc(0));
  }

  async lines(path: string): Promise<string[]> {
    return (await this.text(path)).split('\n').filter(Boolean);
  }

  /** Each ref's value, packed or loose. */
  refs(): Promise<Map<string, string>> {
    return (this.#refs ??= this.#readRefs());
  }

  async #readRefs() {
    const refs = new Map<string, string>();
    for (const { name, value } of packedRefs(await this.text(this.shared('packed-refs'))))
      refs.set(name, value);
    for (const path of pathsBelow(this.tree, this.shared('refs'))) {
      if (path.endsWith('.lock') || this.tree.entry(path)?.type !== 'file') continue;
      const [name, value] = [path.slice(this.commonFolder.length + 1), (await this.text(path)).trim()];
      // An empty file hides a packed ref too.
      if (value) refs.set(name, value);
      else refs.delete(name);
    }
    return refs;
  }

  /** The lines of the stash's reflog, oldest first. Git lists none of them without the ref. */
  async stash(): Promise<string[]> {
    const lines = await this.lines(this.shared(`logs/${STASH}`));
    return /^[0-9a-f]{40,}$/.test((await this.refs()).get(STASH) ?? '') ? lines : [];
  }

  async position(gitFolder: string): Promise<Position> {
    const head = (await this.text(`${gitFolder}/HEAD`)).trim();
    const branch = /^ref:\s*(.+)/.exec(head)?.[1] ?? null;
    return { branch, commit: (branch ? (await this.refs()).get(branch) : head) || null };
  }

  /** What is in progress in a worktree, such as `merge`. */
  operation(gitFolder: string): string | undefined {
    return Object.entries(OPERATIONS).findLast(([name]) => this.tree.entry(`${gitFolder}/${name}`))?.[1];
  }

  /** The branch that a worktree is on, or that its rebase or bisect will return to. */
  async branchesInUse(gitFolder: string): Promise<string[]> {
    const note = async (name: string) => (await this.text(`${gitFolder}/${name}`)).trim();
    return [
      (await this.position(gitFolder)).branch ?? '',
      await note('rebase-merge/head-name'),
      await note('rebase-apply/head-name'),
      `refs/heads/${await note('BISECT_START')}`,
    ];
  }

  /** The git folder of each worktree, the main one first. */
  worktreeFolders(): string[] {
    const linked = this.tree.names(this.shared('worktrees')).map((name) => this.shared(`worktrees/${name}`));
    return [this.commonFolder, ...linked];
  }

  async idBytes(): Promise<number> {
    return /^\s*objectformat\s*=\s*sha256/im.test(await this.text(this.shared('config'))) ? 32 : 20;
  }

  /** Whether both stage the same things. An index that cannot be parsed equals only its own bytes. */
  async stagesSameAs(other: GitReader, gitFolder: string): Promise<boolean> {
    const path = `${gitFolder}/index`;
    const hashes = [this, other]
      .map(({ tree }) => tree.entry(path))
      .map((entry) => (entry?.type === 'file' ? entry.hash : ''));
    if (hashes[0] === hashes[1]) return true;
    const key = hashes.sort().join();
    if (!comparisons.has(key)) {
      if (comparisons.size >= 256) comparisons.clear();
      const idBytes = await this.idBytes();
      const digest = (reader: GitReader) =>
        stagedDigest(idBytes, (name) => reader.bytes(`${gitFolder}/${name}`));
      try {
        const [ours, theirs] = [await this.bytes(path), await other.bytes(path)];
        const quickly = ours && theirs ? stageSameQuickly(ours, theirs, idBytes) : undefined;
        comparisons.set(key, quickly ?? (await digest(this)) === (await digest(other)));
      } catch {
        return false;
      }
    }
    return comparisons.get(key)!;
  }
}

// One turn asks about the same pair several times.
const comparisons = new Map<string, boolean>();

export async function addedLines({ before, after }: Record<'before' | 'after', GitReader>, log: string) {
  const old = new Set(await before.lines(log));
  return (await after.lines(log)).filter((line) => !old.has(line));
}

/** A reflog line's message: `commit: Fix it`. */
export const logMessage = (line: string) => line.slice(line.indexOf('\t') + 1);

/** The commit that a reflog line moved to. */
export const logCommit = (line: string) => line.split(' ')[1] ?? '';
