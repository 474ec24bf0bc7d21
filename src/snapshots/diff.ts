import { sameEntry, type Entry, type EntryChange, type Repository, type SnapshotId } from './entry.ts';
import { childPath } from './names.ts';
import type { Pausable } from './pausable.ts';
import type { Trees } from './trees.ts';

export const gitFoldersOf = (repositories: Repository[]) =>
  new Set(repositories.flatMap(({ gitFolder, commonFolder }) => [gitFolder, commonFolder]));

export function* diffSnapshots(
  trees: Trees,
  beforeId: SnapshotId,
  afterId: SnapshotId,
  except: string[] = [],
): Pausable<EntryChange[]> {
  const [first, second] = [trees.manifest(beforeId), trees.manifest(afterId)];
  const gitFolders = gitFoldersOf([...first.repositories, ...second.repositories]);
  const changes: EntryChange[] = [];

  function* visit(path: string, before: Entry | null, after: Entry | null, inGit: boolean): Pausable {
    if (except.includes(path)) return;
    const git = inGit || (before ?? after)?.name === '.git' || (path !== '' && gitFolders.has(path));
    if (!sameEntry(before, after)) changes.push({ path, before, after, git });
    if (before?.type === 'uncovered' || after?.type === 'uncovered' || sameRecord(before, after)) return;
    const [old, current] = [trees.children(before), trees.children(after)];
    for (let i = 0, j = 0; i < old.length || j < current.length;) {
      const [a, b] = [old[i], current[j]];
      const name = a && (!b || a.name <= b.name) ? a.name : b!.name;
      const left = a?.name === name ? old[i++]! : null;
      const right = b?.name === name ? current[j++]! : null;
      if (!sameEntry(left, right) || !sameRecord(left, right))
        yield* visit(childPath(path, name), left, right, git);
    }
    if (old.length + current.length > 0) yield;
  }

  // A git folder that only one of them looked at is unknown to the other, not absent.
  for (const [path, before] of Object.entries(first.roots))
    if (path in second.roots) yield* visit(path, before, second.roots[path]!, path !== '');
  return changes;
}

const recordOf = (entry: Entry | null) => (entry?.type === 'folder' ? entry.hash : null);

const sameRecord = (a: Entry | null, b: Entry | null) => recordOf(a) === recordOf(b);
