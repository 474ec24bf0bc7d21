// A renamed folder gives tens of thousands of changes that differ in nothing but their paths.
import type { Change } from '../contract/change.ts';

/** A change, and the paths of those after it that are the same in all else. */
type Run = Change & { alike?: string[] };

interface WithPackedChanges {
  changes: Run[];
}

/** `value` as it is stored. */
export function packChanges<Value extends { changes: Change[] }>(value: Value): Value & WithPackedChanges {
  const runs: Run[] = [];
  let isAlike: ((next: Change) => boolean) | undefined;
  for (const change of value.changes) {
    if (isAlike?.(change)) (runs.at(-1)!.alike ??= []).push(change.path);
    else {
      runs.push({ ...change });
      const [at, fields] = [sameAt(change), Object.keys(change) as (keyof Change)[]];
      isAlike = (next) => {
        const expected = at(next.path);
        return (
          Object.keys(next).length === fields.length &&
          fields.every((field) => next[field] === expected[field])
        );
      };
    }
  }
  return { ...value, changes: runs };
}

/** The changes are spelled out when they are first read, which most readers of a turn's events never do. */
export function unpackChanges<Value extends WithPackedChanges>(value: Value): Value {
  let changes: Change[] | undefined;
  return {
    ...value,
    get changes() {
      return (changes ??= value.changes.flatMap(({ alike = [], ...change }) => [
        change,
        ...alike.map(sameAt(change)),
      ]));
    },
  };
}

/** Gives `change` at another path. The other end of a rename moves along, as in a renamed folder. */
function sameAt(change: Change): (path: string) => Change {
  const field = change.renamed_from === undefined ? 'renamed_to' : 'renamed_from';
  const other = change[field];
  if (other === undefined) return (path) => ({ ...change, path });
  let shared = 0;
  while (shared < other.length && other.at(-1 - shared) === change.path.at(-1 - shared)) shared++;
  const [ownStart, otherStart] = [change.path.length - shared, other.slice(0, other.length - shared)];
  return (path) => {
    const moved = { ...change, path };
    moved[field] = otherStart + path.slice(ownStart);
    return moved;
  };
}
