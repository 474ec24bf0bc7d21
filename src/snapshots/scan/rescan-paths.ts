import type { PendingSnapshot } from './pending-snapshot.ts';
import type { Entry, Manifest } from '../entry.ts';
import { childPath } from '../names.ts';
import type { Scan } from './scan.ts';
import type { Pausable } from '../pausable.ts';
import { type Branch, branchesOf } from '../path-tree.ts';

/**
 * The roots of a snapshot with `paths` read again. Where a folder on the way to one is now something
 * else, such as a link, that is what is read. `known` gives an entry whose stamp may spare a read.
 */
export function* rescanPaths(
  pending: PendingSnapshot,
  scan: Scan,
  base: Manifest['roots'],
  paths: string[],
  known: (path: string) => Entry | null,
): Pausable<Manifest['roots']> {
  function* visit(
    path: string,
    name: string,
    old: Entry | undefined,
    branch: Branch<true>,
  ): Pausable<Entry | null> {
    if (branch.value) return yield* scan.read(path, name, known(path));
    const found = scan.look(path, name, undefined);
    if (!found || 'type' in found) return found;
    const isSpeltSo = scan.spellings(path);
    const children = new Map(pending.children(old).map((child) => [child.name, child]));
    for (const [childName, next] of branch.below) {
      const child = isSpeltSo(childName)
        ? yield* visit(childPath(path, childName), childName, children.get(childName), next)
        : null;
      if (child) children.set(childName, child);
      else children.delete(childName);
      yield;
    }
    const sorted = [...children.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    return pending.addFolder(name, found, sorted, false);
  }

  const roots = { ...base };
  for (const [root, branch] of branchesOf(
    base,
    paths.map((path) => [path, true] as const),
  ))
    roots[root] = yield* visit(root, '', base[root] ?? undefined, branch);
  return roots;
}
