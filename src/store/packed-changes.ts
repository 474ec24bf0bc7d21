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
      isAlike = likenessTo(change);
    }
  }
  return { ...value, changes: runs };
}

function likenessTo(change: Change) {
  const fields = Object.keys(change) as (keyof Change)[];
  const [expected, place] = [{ ...change }, placer(change)];
  return (next: Change) => {
    place(expected, next.path);
    return (
      Object.keys(next).length === fields.length && fields.every((field) => next[field] === expected[field])
    );
  };
}

/** The changes are spelled out when they are first read, which most readers of a turn's events never do. */
export function unpackChanges<Value extends WithPackedChanges>(value: Value): Value {
  let changes: Change[] | undefined;
  return {
    ...value,
    get changes() {
      return (changes ??= value.changes.flatMap(({ alike = [], ...rest }) => {
        const [change, place] = [{ ...rest }, placer(rest)];
        return [change].concat(alike.map((path) => place({ ...change }, path)));
      }));
    },
  };
}

/** Puts a copy of `change` at another path. The other end of a rename moves along, as in a renamed folder. */
function placer(change: Change): (copy: Change, path: string) => Change {
  const field = change.renamed_from === undefined ? 'renamed_to' : 'renamed_from';
  const other = change[field] ?? '';
  let shared = 0;
  while (shared < other.length && other.at(-1 - shared) === change.path.at(-1 - shared)) shared++;
  const [ownStart, otherStart] = [change.path.length - shared, other.slice(0, other.length - shared)];
  return (copy, path) => {
    copy.path = path;
    if (copy[field] !== undefined) copy[field] = otherStart + path.slice(ownStart);
    return copy;
  };
}
