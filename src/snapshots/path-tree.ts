import type { Manifest } from './entry.ts';
import { routeTo } from './trees.ts';

/** A name on the way to one or more paths. It has a `value` if it is one of them itself. */
export interface Branch<Value> {
  value?: Value;
  below: Map<string, Branch<Value>>;
}

/** Paths with their values as one tree for each root. A path that no snapshot could hold is left out. */
export function branchesOf<Value>(roots: Manifest['roots'], paths: Iterable<readonly [string, Value]>) {
  const top: Branch<Value> = { below: new Map() };
  for (const [path, value] of paths) {
    const route = routeTo(roots, path);
    if (!route || route.names.some((name) => ['', '.', '..'].includes(name))) continue;
    let branch = top;
    for (const name of [route.root, ...route.names]) {
      if (!branch.below.has(name)) branch.below.set(name, { below: new Map() });
      branch = branch.below.get(name)!;
    }
    branch.value = value;
  }
  return top.below;
}
