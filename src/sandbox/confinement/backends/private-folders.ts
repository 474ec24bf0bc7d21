// A mount on a file goes when a program outside replaces that file, and none can cover a file that is yet to be made.
// So a folder that may hold a secret is private: the child's own, with only those entries that it may see.
import { constants, type Dirent } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { foldersUpward } from '../../../platform/paths.ts';
import { mayAccess, namesIn, statIfPresent } from '../../../platform/real-path.ts';
import { CACHE_VIEW, type Mount, outOfCacheView } from './mounts.ts';
import type { Rule, Rules } from '../rules.ts';

/** Each is a mount, which every start pays for. Past this, the hidden files of the remaining folders are covered one by one. */
const MAX_ENTRIES = 1500;
/** They are not the host's, or are too large for the one file in them that only root can read. */
const NEVER_PRIVATE = /^\/((dev|proc)(\/.*)?|etc|)$/;
/** What a program writes before it renames that over a file, and what an editor keeps beside one. */
const DRAFT_END = /(~|#|\.sw[a-p]|\.\d+|[._-](new|lock|bak|orig)|[._-]te?mp([._-].*|\d*)|___jb_\w+)$/i;
const NAMELESS_DRAFT = /^(sed\w{6}|\.goutputstream-\w+)$/;

/** `bound` is the host's own entry. A `folder` is private too, and an `empty` one is hidden. */
export type Entry = { kind: 'bound' | 'link' | 'folder' | 'empty' } | { kind: 'copy'; text: string };

const holdsSecret = ({ access, subject }: Rule) => access === 'hidden' && subject !== 'system';

function nearestFolder(path: string) {
  for (const folder of foldersUpward(path)) if (statIfPresent(folder)?.isDirectory()) return folder;
  return '/';
}

/** Which folders of one sandbox are private, and what it finds in them. Paths are the child's. */
export class PrivateFolders {
  /** Those that lie in no other, outermost first. Each is one mount, with the private folders in it as plain ones. */
  readonly tops: string[];
  /** What is left for bubblewrap to mount. */
  readonly mounts: Mount[];
  readonly #first: Rules;
  readonly #byPath: Map<string, Mount>;
  /** Each path at or above a mount, with whether all of those only show the host's own file. */
  readonly #mounted = new Map<string, boolean>();
  #rules: Rules;
  readonly #firstFolders = new Set<string>();
  #folders = this.#firstFolders;

  constructor(rules: Rules, mounts: Mount[]) {
    this.#first = this.#rules = rules;
    this.#byPath = new Map(mounts.map((mount) => [mount.path, mount]));
    let entries = 0;
    for (const chain of this.#wantedChains()) {
      const added = chain.filter((folder) => !this.#folders.has(folder));
      const count = added.reduce((sum, folder) => sum + namesIn(outOfCacheView(folder)).length, 0);
      if (entries + count > MAX_ENTRIES) continue;
      entries += count;
      for (const folder of added) this.#folders.add(folder);
    }
    this.tops = [...this.#folders]
      .filter((folder) => !this.#folders.has(dirname(folder)))
      .sort((a, b) => a.length - b.length);
    const enclosing = new Set(mounts.flatMap(({ path }) => [...foldersUpward(dirname(path))]));
    this.mounts = mounts.filter(
      (mount) => !holdsSecret(mount) || !this.#folders.has(dirname(mount.path)) || enclosing.has(mount.path),
    );
    for (const { path, source, access } of this.mounts)
      for (const folder of foldersUpward(path))
        this.#mounted.set(
          folder,
          this.#mounted.get(folder) !== false && access === 'read' && source === path,
        );
  }

  /** Judges from now on by what a new child would get. What was hidden stays so. */
  update(rules: Rules) {
    this.#rules = rules;
    this.#folders = new Set(this.#wantedChains().flat());
  }

  /** Each folder with a secret, followed by those between it and the outermost such folder around it. */
  #wantedChains(): string[][] {
    const hidden = this.#rules.list().filter((rule) => holdsSecret(rule) && rule.subject !== 'chimera');
    const folders = new Set([...hidden.map(({ path }) => dirname(path)), ...this.#rules.guardedFolders()]);
    const views = [...this.#byPath.values()].filter(({ path }) => basename(path) === CACHE_VIEW);
    const named = [...new Set([...folders].map(nearestFolder))].flatMap((folder) => [
      folder,
      ...views
        .filter(({ source }) => `${folder}/`.startsWith(`${source}/`))
        .map(({ path, source }) => path + folder.slice(source.length)),
    ]);
    const wanted = new Set(named.filter((folder) => this.#showsHost(folder)));
    return [...wanted].map((folder) => {
      const above = [...foldersUpward(folder)];
      const end = above.findIndex((each) => !this.#showsHost(each));
      return above.slice(0, above.slice(0, end).findLastIndex((each) => wanted.has(each)) + 1);
    });
  }

  /** A folder that the child can write, whose changes it must see at once, or that cannot be listed, has to be the real one. */
  #showsHost(folder: string) {
    if (NEVER_PRIVATE.test(folder) || !mayAccess(outOfCacheView(folder), constants.R_OK)) return false;
    const mount = foldersUpward(folder)
      .map((each) => this.#byPath.get(each))
      .find(Boolean);
    if (!mount) return true;
    const { access, subject, path, source, linkTo } = mount;
    const isOwn = subject === 'workspace' || subject === 'git';
    return access === 'read' && !isOwn && !linkTo && source === outOfCacheView(path);
  }

  /** Whether the entry stays as it is, whatever the host does to it. A stand-in must not give way to the real thing. */
  isFixed(path: string) {
    if (this.#mounted.has(path)) return !this.#mounted.get(path);
    const rule = this.#hidingRule(outOfCacheView(path));
    return !!rule && rule.text === undefined && rule.subject !== 'system';
  }

  /** Whether a secret at this path stays hidden, also when the host makes or replaces it. */
  keepsHidden = (path: string) =>
    this.#firstFolders.has(dirname(path)) &&
    !this.#mounted.has(path) &&
    (this.#first.isGuarded(path) || this.#first.at(path).access === 'hidden');

  /** Whether the child has, or would have, a copy, which a write in place does not reach. */
  isCopied(path: string) {
    const real = outOfCacheView(path);
    return this.#rules.isGuarded(real) || this.#hidingRule(real)?.text !== undefined;
  }

  #hidingRule = (path: string) =>
    [this.#rules.at(path), this.#first.at(path)].find(
      (rule) => rule.path === path && rule.access === 'hidden',
    );

  /** Undefined for an entry that is left out. */
  entryAt(path: string, found: Pick<Dirent, 'isDirectory' | 'isSymbolicLink'>): Entry | undefined {
    if (found.isDirectory() && this.#folders.has(path)) return { kind: 'folder' };
    if (found.isSymbolicLink()) return { kind: 'link' };
    if (this.#mounted.has(path)) return { kind: 'bound' };
    const real = outOfCacheView(path);
    const rule = this.#hidingRule(real);
    if (found.isDirectory()) return { kind: rule ? 'empty' : 'bound' };
    if (this.#isDraft(real)) return undefined;
    const text = rule === this.#rules.at(real) ? rule.text : this.#rules.checkedText(real);
    if (text !== undefined) return { kind: 'copy', text };
    return rule || this.#rules.isGuarded(real) ? undefined : { kind: 'bound' };
  }

  /** Whether a file seems to be another version of one that may hold a secret. */
  #isDraft(path: string) {
    const name = basename(path);
    if (NAMELESS_DRAFT.test(name)) return true;
    if (!DRAFT_END.test(name)) return false;
    const original = join(dirname(path), name.replace(DRAFT_END, ''));
    return /^[.#]/.test(name) || !!this.#hidingRule(original) || this.#rules.isGuarded(original);
  }
}
