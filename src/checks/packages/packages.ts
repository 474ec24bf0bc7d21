import picomatch from 'picomatch';
import { RUNNERS } from '../runners/index.ts';
import type { FoundCheck, Runner } from '../runners/runner.ts';
import { isBuildOutput } from '../tampering/paths.ts';
import type { Folder } from './snapshot-folder.ts';

/** A folder as one runner sees it. A folder with two languages is two packages. */
export interface Package {
  folder: Folder;
  runner: Runner;
  checks: FoundCheck[];
}

export const runsTests = ({ types, everyMember, guessed }: FoundCheck) => !types && !everyMember && !guessed;

function remembered<Key, Value>(compute: (key: Key) => Value) {
  const known = new Map<Key, Value>();
  return (key: Key) => (known.has(key) ? known : known.set(key, compute(key))).get(key)!;
}

/** The packages of one snapshot, found as they are asked for. */
export class Packages {
  readonly root: Folder;
  readonly #changed: string[];

  constructor(root: Folder, changed: string[]) {
    this.root = root;
    this.#changed = changed;
  }

  in = remembered((folder: Folder) => {
    const found: Package[] = [];
    for (const runner of RUNNERS) {
      if (runner.wraps && found.some(({ checks }) => checks.some(({ types }) => !types))) break;
      const source = runner.manifest(folder);
      if (source) found.push({ folder, runner, checks: runner.checks(folder, source, this.#changed) });
    }
    return found;
  });

  /** Empty unless it is the root of a workspace. */
  members = remembered(({ folder, runner }: Package): Package[] => {
    const patterns = (runner.members?.(folder) ?? []).map((glob) => glob.replace(/^(!?)\.\/|\/$/g, '$1'));
    const { included = [], excluded = [] } = Object.groupBy(patterns, (glob) =>
      glob.startsWith('!') ? 'excluded' : 'included',
    );
    const expand = (globs: string[]) => new Set(globs.flatMap((glob) => matching(folder, glob.split('/'))));
    const folders = expand(included).difference(expand(excluded.map((glob) => glob.slice(1))));
    return [...folders]
      .flatMap(this.in)
      .filter((found) => found.runner === runner && found.folder !== folder);
  });

  /** The root of the workspace that lists it, which may be the package itself. */
  workspaceOf = remembered((member: Package) =>
    member.folder.above
      .flatMap(this.in)
      .filter(({ runner }) => runner === member.runner)
      .find((root) =>
        root === member ? root.runner.members?.(root.folder) : this.members(root).includes(member),
      ),
  );

  /** Those at most two folders deep, where a repository without a workspace keeps them. */
  get nearRoot(): Package[] {
    return [this.root, ...matching(this.root, ['*']), ...matching(this.root, ['*', '*'])]
      .filter(({ path }) => !isBuildOutput(`${path}/`))
      .flatMap(this.in);
  }

  /** Those that need it, also by way of others. A name counts within its workspace, and a path from anywhere near. */
  dependents(needed: Package): Package[] {
    const found = new Set([needed]);
    for (const next of found) for (const user of this.#users(next)) found.add(user);
    return [...found].slice(1);
  }

  #dependencies = remembered(({ folder, runner }: Package) => runner.dependencies?.(folder));

  #users = remembered((needed: Package): Package[] => {
    const { folder, runner } = needed;
    const root = this.workspaceOf(needed);
    // In the usual project of one package, this spares looking for others.
    if (!runner.dependencies || (folder === this.root && !root)) return [];
    const { name } = this.#dependencies(needed)!;
    const members = root ? [root, ...this.members(root)] : [];
    const near = [...folder.at('..').folders, ...folder.above].flatMap(this.in);
    const byName = members.filter((user) => name && this.#dependencies(user)!.names.includes(name));
    const byPath = [...members, ...near, ...this.nearRoot].filter(
      (user) =>
        user.runner === runner &&
        this.#dependencies(user)!.paths.some((path) => user.folder.at(path) === folder),
    );
    return [...byName, ...byPath];
  });
}

/** It lists a folder only for a part of the pattern that has a wildcard. */
function matching(folder: Folder, [part, ...rest]: string[]): Folder[] {
  if (part === undefined) return [folder];
  if (!/[*?[{(]/.test(part)) return matching(folder.at(part), rest);
  const matches = picomatch(part);
  const children = folder.folders.filter(({ path }) => matches(path.slice(path.lastIndexOf('/') + 1)));
  if (part !== '**') return children.flatMap((child) => matching(child, rest));
  const sources = children.filter(({ path }) => !isBuildOutput(`${path}/`));
  return [...matching(folder, rest), ...sources.flatMap((child) => matching(child, [part, ...rest]))];
}
