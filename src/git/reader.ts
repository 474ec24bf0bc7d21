import { bytesOf, type Tree } from '../snapshots/version.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { stagedDigest, stageSameQuickly } from '../snapshots/git-index.ts';
import { nameFromBytes } from '../snapshots/names.ts';
import { FilesStore } from './refs/files-store.ts';
import { ReftableStore } from './refs/reftable-store.ts';
import type { RefFormat, RefStore } from './refs/store.ts';

export interface Position {
  /** The checked-out branch, in full; null when detached. */
  branch: string | null;
  commit: string | null;
}

export const STASH = 'refs/stash';

/** Git's operations, such as a merge, by the ref, file or folder that shows one to be in progress. */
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
  readonly #stores = new Map<string, Promise<RefStore>>();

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

  /** The refs that a git folder holds. The common folder has all that worktrees share. */
  store(folder = this.commonFolder): Promise<RefStore> {
    if (!this.#stores.has(folder)) {
      // By the files and not the config, which an undo may have put back already.
      const signs = [`${folder}/reftable/tables.list`, this.shared('refs/heads')];
      const isReftable = signs.some((path) => this.tree.entry(path)?.type === 'file');
      const empty = this.emptyStore(folder, isReftable ? 'reftable' : 'files');
      this.#stores.set(
        folder,
        empty.then<RefStore>((store) => store.load()),
      );
    }
    return this.#stores.get(folder)!;
  }

  async emptyStore(folder: string, format: RefFormat) {
    return format === 'files'
      ? new FilesStore(this, folder)
      : new ReftableStore(this, folder, await this.idBytes());
  }

  async configuredFormat(): Promise<RefFormat> {
    return /^\s*refstorage\s*=\s*"?reftable/im.test(await this.text(this.shared('config')))
      ? 'reftable'
      : 'files';
  }

  async refs() {
    return (await this.store()).refs;
  }

  /** The lines of a ref's reflog, oldest first. */
  async reflog(name: string, folder = this.commonFolder): Promise<string[]> {
    return (await (await this.store(folder)).log(name))?.split('\n').filter(Boolean) ?? [];
  }

  /** The lines of the stash's reflog. Git lists none of them without the ref. */
  async stash(): Promise<string[]> {
    return /^[0-9a-f]{40,}$/.test((await this.refs()).get(STASH) ?? '') ? this.reflog(STASH) : [];
  }

  async position(gitFolder: string): Promise<Position> {
    const head = (await this.store(gitFolder)).refs.get('HEAD') ?? '';
    const branch = /^ref:\s*(.+)/.exec(head)?.[1] ?? null;
    return { branch, commit: (branch ? (await this.refs()).get(branch) : head) || null };
  }

  /** What is in progress in a worktree, such as `merge`. */
  async operation(gitFolder: string): Promise<string | undefined> {
    const { refs } = await this.store(gitFolder);
    const isThere = (name: string) => refs.has(name) || this.tree.entry(`${gitFolder}/${name}`);
    return Object.entries(OPERATIONS).findLast(([name]) => isThere(name))?.[1];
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

/** The entries that a ref's reflog gained. One that has taken the place of an entry of the same time is an edit of that. */
export async function addedLines(
  { before, after }: Record<'before' | 'after', GitReader>,
  name: string,
  folder?: string,
) {
  const [was, is] = [await before.reflog(name, folder), await after.reflog(name, folder)];
  const [old, left] = [new Set(was), new Set(is)];
  const isEdit = (line: string, earlier?: string) =>
    earlier !== undefined && !left.has(earlier) && logSeconds(earlier) === logSeconds(line);
  return is.filter((line, at) => !old.has(line) && !isEdit(line, was[at]));
}

/** When a reflog line was written. NaN if it does not say. */
export const logSeconds = (line: string) => Number(/> (\d+) [+-]\d{4}/.exec(line)?.[1]);

/** A reflog line's message: `commit: Fix it`. */
export const logMessage = (line: string) => line.slice(line.indexOf('\t') + 1);

/** The commit that a reflog line moved to. */
export const logCommit = (line: string) => line.split(' ')[1] ?? '';
