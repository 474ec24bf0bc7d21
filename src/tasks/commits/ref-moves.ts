import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Plan } from '../../apply/plan.ts';
import { GitReader } from '../../git/reader.ts';
import type { RefEdits } from '../../git/refs/store.ts';
import { usageError } from '../../platform/errors.ts';
import { workspacePath } from '../../platform/paths.ts';
import { absolutePath, nameFromBytes } from '../../snapshots/names.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { composedFile, pathsBelow, snapshotTree, type Version } from '../../snapshots/version.ts';
import type { RepositoryRefs } from './refs.ts';
import { type ScratchGit, scratchGit } from './scratch-git.ts';

/** A pack goes through the journal, in memory. */
const MAX_PACK_BYTES = 256 << 20;

export interface Side extends RepositoryRefs {
  snapshots: Snapshots;
  snapshot: SnapshotId;
}

/** Moves refs of the `target` repository to objects that `source` has. It writes nothing: it adds to a plan. */
export class RefMoves implements AsyncDisposable {
  readonly git: ScratchGit;
  readonly #plan: Plan;
  readonly #source: Side;
  readonly #target: Side;
  readonly #reader: GitReader;
  readonly #values = new Map<string, string>();
  /** What the new index needs, as revisions. */
  readonly #indexed: string[] = [];
  readonly #files = new Map<string, Version>();

  static async open(plan: Plan, source: Side, target: Side, workspace: string) {
    const reader = new GitReader(plan.snapshots, plan.planned, target.commonFolder);
    const folders = [target, source].map(({ snapshots, commonFolder }) =>
      absolutePath(snapshots.root, commonFolder),
    );
    const objects = folders.map((folder) => join(folder, 'objects'));
    const idBytes = await reader.idBytes();
    const shallow = await reader.text(reader.shared('shallow'));
    const git = scratchGit({ objects, idBytes, workspace });
    if (shallow) writeFileSync(join(git.folder, 'shallow'), shallow);
    return new RefMoves(plan, source, target, reader, git);
  }

  private constructor(plan: Plan, source: Side, target: Side, reader: GitReader, git: ScratchGit) {
    this.#plan = plan;
    this.#source = source;
    this.#target = target;
    this.#reader = reader;
    this.git = git;
  }

  [Symbol.asyncDispose]() {
    return this.git[Symbol.asyncDispose]();
  }

  /** False where that would pull a branch from under someone: a rebase, another worktree, a staged change. */
  async move(name: string, value: string): Promise<boolean> {
    const { gitFolder, head, refs } = this.#target;
    const reader = this.#reader;
    // Git cannot hold both `a` and `a/b`.
    const names = [...refs.keys(), ...this.#values.keys()];
    if (names.some((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`))) return false;
    // It has moved since the snapshot that this was decided on.
    if ((await reader.refs()).get(name) !== refs.get(name)) return false;
    const busy = await reader.operation(gitFolder);
    for (const folder of reader.worktreeFolders())
      if ((folder !== gitFolder || busy) && (await reader.branchesInUse(folder)).includes(name)) return false;
    if (name === head.branch && !(await this.#moveIndex(refs.get(name), value))) return false;
    this.#values.set(name, value);
    return true;
  }

  /** As a checkout does: what is staged stays so. */
  async #moveIndex(from: string | undefined, to: string) {
    const { git } = this;
    const { gitFolder } = this.#target;
    const { tree } = this.#reader;
    for (const name of tree.names(gitFolder).filter((each) => /^(index$|sharedindex\.[0-9a-f]+$)/.test(each)))
      writeFileSync(join(git.folder, name), (await this.#reader.bytes(`${gitFolder}/${name}`)) ?? '');
    const old = from ?? (await git.run(['mktree'])).trim();
    const merged = await git
      .run(['-c', 'core.splitIndex=false', 'read-tree', '-m', '-i', old, to])
      .catch(() => null);
    if (merged === null) return false;
    await this.#skipUnseen(old, to);
    // The index caches the trees of what is staged, and git takes it that they exist.
    this.#indexed.push((await git.run(['write-tree', '--missing-ok'])).trim(), `^${old}^{tree}`);
    const path = `${gitFolder}/index`;
    this.#files.set(
      path,
      await composedFile(readFileSync(join(git.folder, 'index')), tree.entry(path)?.mode ?? 0o644),
    );
    return true;
  }

  /** A sparse checkout, like a workspace below the top, gets only some of the new files. The others are not deleted. */
  async #skipUnseen(from: string, to: string) {
    const { git } = this;
    const { snapshots, snapshot, worktree } = this.#source;
    const top = absolutePath(snapshots.root, worktree);
    const added = await git.run(['diff-tree', '-r', '-z', '--name-only', '--diff-filter=A', from, to]);
    const unseen = added.split('\0').filter((name) => {
      const path = workspacePath(snapshots.root, join(top, nameFromBytes(Buffer.from(name, 'latin1'))));
      return name && (isAbsolute(path) || !snapshots.entry(snapshot, path));
    });
    const env = { GIT_WORK_TREE: git.folder };
    if (unseen.length === 0 || !/(^|\0)S /.test(await git.run(['ls-files', '-t', '-z'], { env }))) return;
    const input = `${unseen.join('\0')}\0`;
    await git.run(['update-index', '--no-split-index', '--skip-worktree', '-z', '--stdin'], { env, input });
  }

  /** Puts the moves into the plan, with the objects that they need. `why` goes into the reflogs. */
  async grant(why: string) {
    if (this.#values.size === 0) return;
    await this.#addObjects();
    const { commonFolder, gitFolder, head, refs } = this.#target;
    const edits = new Map<string, RefEdits>();
    const editsOf = (folder: string) =>
      edits.get(folder) ?? edits.set(folder, { refs: new Map(), logs: new Map() }).get(folder)!;
    for (const [name, value] of this.#values) {
      editsOf(commonFolder).refs.set(name, value);
      const line = `${refs.get(name) ?? '0'.repeat(value.length)} ${value} Chimera <> ${Math.floor(Date.now() / 1000)} +0000\t${why}\n`;
      const logged = [
        ...(name.startsWith('refs/heads/') ? [[commonFolder, name]] : []),
        ...(name === head.branch ? [[gitFolder, 'HEAD']] : []),
      ];
      for (const [folder, log] of logged as [string, string][])
        editsOf(folder).logs.set(log, ((await (await this.#reader.store(folder)).log(log)) ?? '') + line);
    }
    for (const [folder, each] of edits) {
      const store = await this.#reader.store(folder);
      for (const [path, version] of await store.write(each, store)) this.#files.set(path, version);
    }
    const { planned } = this.#plan;
    const requests = [...this.#files].map(([path, to]) => ({
      path,
      moves: [{ from: planned.entry(path), to }],
      git: true,
      unit: commonFolder,
    }));
    const top = isAbsolute(commonFolder) ? commonFolder : '';
    await this.#plan.grant(requests, { model: planned, top, yields: async () => false });
  }

  async #addObjects() {
    const { git } = this;
    const [source, target] = [this.#source, this.#target];
    const revisions = [
      ...this.#values.values(),
      ...this.#indexed,
      ...new Set(target.refs.values().map((id) => `^${id}`)),
    ];
    const input = `${revisions.join('\n')}\n`;
    const packs = join(git.folder, 'objects/pack');
    const tree = snapshotTree(source.snapshots, source.snapshot);
    const pack = (...flags: string[]) =>
      git.run(['pack-objects', '--revs', '--non-empty', '--quiet', ...flags, 'objects/pack/pack'], { input });
    await pack().catch(async (error) => {
      // A partial clone lacks what it has not needed yet. The empty file tells git that the remote has the rest.
      if (!tree.names(`${source.commonFolder}/objects/pack`).some((name) => name.endsWith('.promisor')))
        throw error;
      const id = (await pack('--missing=allow-any')).trim();
      if (id) writeFileSync(join(packs, `pack-${id}.promisor`), '');
    });
    for (const name of readdirSync(packs).filter((each) => each.startsWith('pack-'))) {
      if (statSync(join(packs, name)).size > MAX_PACK_BYTES)
        throw usageError(
          'commits_too_large',
          'The commits hold more than 256 MiB, so nothing was changed.',
          'Bring them over with `git fetch` first.',
        );
      const path = this.#reader.shared(`objects/pack/${name}`);
      if (!this.#plan.planned.entry(path))
        this.#files.set(path, await composedFile(readFileSync(join(packs, name)), 0o444));
    }
    for (const from of pathsBelow(tree, `${source.commonFolder}/lfs/objects`)) {
      const path = target.commonFolder + from.slice(source.commonFolder.length);
      if (tree.entry(from)?.type === 'file' && !this.#plan.planned.entry(path))
        this.#files.set(path, tree.entry(from));
    }
  }
}
