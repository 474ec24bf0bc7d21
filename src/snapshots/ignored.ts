// Git's ignore rules, applied to a snapshot: https://git-scm.com/docs/gitignore
import { isAbsolute, join } from 'node:path';
import { foldersUpward, isInside, workspacePath } from '../platform/paths.ts';
import { readIndex } from './git-index.ts';
import type { EntryChange, Repository, SnapshotId } from './entry.ts';
import { excludesFile } from './excludes-file.ts';
import { type IgnoreFile, newRules, parseIgnoreFile } from './ignore-file.ts';
import { sha256 } from './objects/hash.ts';
import { absolutePath, childPath, nameOf, nameToBytes, parentPath } from './names.ts';
import { readSmallFile, SMALL_FILE_BYTES } from './small-file.ts';
import type { SnapshotStore } from './store.ts';

const KEPT_FILES = 200;
const KEPT_FILE_LENGTH = 20_000;

/** The path itself or the outermost folder around it that is ignored; null if it is not ignored. */
type IgnoredAs = string | null;

/** Whether a change is ignored. It answers at once for a path that no rule matches, as most are. */
export type IgnoreTest = (
  change: Pick<EntryChange, 'path' | 'before' | 'after'>,
) => null | Promise<IgnoredAs>;

/**
 * A change is ignored if each side that has the path ignores it. So an edit stays in view when the
 * turn also adds the file to .gitignore, and a new project's node_modules is ignored.
 */
export function ignoreTest(
  store: SnapshotStore,
  root: string,
  before: SnapshotId,
  after: SnapshotId,
): IgnoreTest {
  const shared: Shared = { store, root, parsed: new Map(), tracked: new Map() };
  const [old, current] = [new Rules(shared, before), new Rules(shared, after)];
  return ({ path, before: was, after: is }) => {
    const matchBefore = was && old.match(path, was.type === 'folder');
    if (was && matchBefore === null) return null;
    const match = is ? current.match(path, is.type === 'folder') : matchBefore;
    if (match === null) return null;
    const isTracked = async () => (was && (await old.tracks(path))) || (is && (await current.tracks(path)));
    return isTracked().then((tracked) => (tracked ? null : match));
  };
}

/** What the two sides would otherwise each work out. */
interface Shared {
  store: SnapshotStore;
  root: string;
  parsed: Map<string, IgnoreFile>;
  tracked: Map<string, Set<string>>;
}

/** The rules of one file. They apply to a workspace path less its first `skip` characters, after `prefix`. */
interface Layer extends IgnoreFile {
  skip: number;
  prefix: string;
}

interface Folder {
  /** Strongest first. */
  layers: Layer[];
  ignoredAs: string | null;
  repository: Repository | undefined;
}

class Rules {
  readonly #shared: Shared;
  readonly #snapshot: SnapshotId;
  readonly #repositories: Repository[];
  readonly #folders = new Map<string, Folder>();
  readonly #tracked = new Map<Repository, Set<string>>();

  constructor(shared: Shared, snapshot: SnapshotId) {
    this.#shared = shared;
    this.#snapshot = snapshot;
    this.#repositories = shared.store.trees.manifest(snapshot).repositories;
  }

  /** By the rules alone, whether or not it is tracked. */
  match(path: string, isFolder: boolean): IgnoredAs {
    if (path === '' || isAbsolute(path)) return null;
    const { layers, ignoredAs } = this.#folder(parentPath(path));
    return ignoredAs ?? (matches(layers, isFolder ? `${path}/` : path) ? path : null);
  }

  #folder(path: string): Folder {
    let folder = this.#folders.get(path);
    if (folder) return folder;
    const outer = path ? this.#folder(parentPath(path)) : this.#aroundWorkspace();
    const own = this.#repositories.find(({ worktree }) => worktree === path);
    const ignoredAs = outer.ignoredAs ?? (path && matches(outer.layers, `${path}/`) ? path : null);
    const skip = path ? path.length + 1 : 0;
    const layers =
      ignoredAs !== null
        ? []
        : [
            ...this.#storedLayer(childPath(path, '.gitignore'), skip, ''),
            ...(own ? this.#excludes(own, skip, '') : outer.layers.map((layer) => admitting(layer, path))),
          ];
    folder = { layers, ignoredAs, repository: own ?? outer.repository };
    this.#folders.set(path, folder);
    return folder;
  }

  /** A workspace that its repository ignores as a whole is a project of its own, and not all ignored. */
  #aroundWorkspace(): Folder {
    const { root } = this.#shared;
    const repository = this.#repositories.find(({ worktree }) => isAbsolute(worktree));
    if (!repository) return { layers: [], ignoredAs: null, repository };
    const prefixFrom = (folder: string) => `${workspacePath(folder, root)}/`;
    const layers = [...foldersUpward(root)]
      .filter((folder) => folder !== root && isInside(repository.worktree, folder))
      .flatMap((folder) => this.#diskLayer(join(folder, '.gitignore'), 0, prefixFrom(folder)))
      .concat(this.#excludes(repository, 0, prefixFrom(repository.worktree)));
    return { layers: matches(layers, '') ? [] : layers, ignoredAs: null, repository };
  }

  #excludes({ worktree, commonFolder }: Repository, skip: number, prefix: string): Layer[] {
    const { root } = this.#shared;
    const usersOwn = excludesFile(absolutePath(root, worktree), absolutePath(root, commonFolder));
    return [
      ...this.#storedLayer(`${commonFolder}/info/exclude`, skip, prefix),
      ...this.#diskLayer(usersOwn, skip, prefix),
    ];
  }

  #storedLayer(path: string, skip: number, prefix: string): Layer[] {
    const entry = this.#shared.store.trees.entry(this.#snapshot, path);
    return entry?.type === 'file' ? this.#layer(entry.hash, () => this.#text(path), skip, prefix) : [];
  }

  #diskLayer(file: string, skip: number, prefix: string): Layer[] {
    const text = readSmallFile(file);
    return text ? this.#layer(sha256(text), () => text, skip, prefix) : [];
  }

  #layer(hash: string, read: () => string | null, skip: number, prefix: string): Layer[] {
    const { parsed } = this.#shared;
    if (!parsed.has(hash)) {
      const template = compiled(hash, read);
      if (!template) return [];
      // A copy, since it remembers each path that it is asked about.
      parsed.set(hash, { ...template, rules: newRules().add(template.rules) });
    }
    return [{ ...parsed.get(hash)!, skip, prefix }];
  }

  async tracks(path: string) {
    const { repository } = this.#folder(parentPath(path));
    if (!repository) return false;
    const { worktree } = repository;
    const inRepository = isAbsolute(worktree)
      ? `${workspacePath(worktree, this.#shared.root)}/${path}`
      : path.slice(worktree ? worktree.length + 1 : 0);
    if (!this.#tracked.has(repository)) this.#tracked.set(repository, await this.#readIndex(repository));
    return this.#tracked.get(repository)!.has(nameToBytes(inRepository).toString('latin1'));
  }

  async #readIndex({ gitFolder, commonFolder }: Repository): Promise<Set<string>> {
    const { store, tracked } = this.#shared;
    const entry = store.trees.entry(this.#snapshot, `${gitFolder}/index`);
    if (entry?.type !== 'file') return new Set();
    if (!tracked.has(entry.hash)) {
      const read = async (name: string) => this.#bytes(`${gitFolder}/${name}`, Infinity);
      // An index that git could not read either tracks nothing.
      const entries = await readIndex(idBytesFor(this.#text(`${commonFolder}/config`) ?? ''), read).catch(
        () => [],
      );
      tracked.set(entry.hash, new Set(entries.map(({ path }) => path)));
    }
    return tracked.get(entry.hash)!;
  }

  #text(path: string): string | null {
    const bytes = this.#bytes(path, SMALL_FILE_BYTES);
    return bytes && new TextDecoder().decode(bytes);
  }

  #bytes(path: string, most: number): Buffer | null {
    const { trees, objects } = this.#shared.store;
    const entry = trees.entry(this.#snapshot, path);
    return entry?.type === 'file' && entry.size <= most ? objects.readIfSound(entry) : null;
  }
}

const idBytesFor = (config: string) => (/^\s*objectformat\s*=\s*sha256/im.test(config) ? 32 : 20);

const templates = new Map<string, IgnoreFile>();

/** Kept between turns by the hash of their file, which spares unpacking and compiling them. */
function compiled(hash: string, read: () => string | null) {
  if (templates.has(hash)) return templates.get(hash);
  const text = read();
  if (text === null) return undefined;
  const rules = parseIgnoreFile(text);
  if (templates.size === KEPT_FILES) templates.clear();
  if (text.length <= KEPT_FILE_LENGTH) templates.set(hash, rules);
  return rules;
}

/** A stronger file has let `folder` back in, so this one must not ignore all that is in it. */
function admitting(layer: Layer, folder: string): Layer {
  const path = layer.prefix + folder.slice(layer.skip);
  if (!folder || !layer.names.test(nameOf(folder)) || !layer.rules.ignores(`${path}/`)) return layer;
  return {
    ...layer,
    rules: newRules()
      .add(layer.rules)
      .add(`!/${path.replace(/[\\*?[]/g, '\\$&')}/`),
  };
}

function matches(layers: Layer[], path: string): boolean {
  const name = nameOf(path.endsWith('/') ? path.slice(0, -1) : path);
  for (const { rules, names, skip, prefix } of layers) {
    if (name && !names.test(name)) continue;
    const { ignored, unignored } = rules.test(prefix + path.slice(skip));
    if (ignored || unignored) return ignored;
  }
  return false;
}
