import { isAbsolute } from 'node:path';
import { GitReader, logCommit, type Position } from '../../git/reader.ts';
import type { Repository } from '../../snapshots/entry.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { snapshotTree } from '../../snapshots/version.ts';

export interface RepositoryRefs extends Repository {
  /** The same for a repository and its copy: its work tree, or `..` for the one around the workspace. */
  key: string;
  head: Position;
  /** Those that name an object, and HEAD if it is on no branch. */
  refs: Map<string, string>;
  stash: string[];
}

// A turn can write anything into a ref, and these become git's arguments.
const OBJECT_ID = /^[0-9a-f]{40,64}$/;

/** The refs of each repository in a snapshot, listed under the first of its work trees. */
export async function readRefs(snapshots: Snapshots, snapshot: SnapshotId): Promise<RepositoryRefs[]> {
  const repositories = snapshots
    .repositories(snapshot)
    .toSorted((a, b) => a.worktree.length - b.worktree.length);
  const distinct = repositories.filter(
    (each) => repositories.find((other) => other.commonFolder === each.commonFolder) === each,
  );
  return Array.fromAsync(distinct, async (repository) => {
    const reader = new GitReader(snapshots, snapshotTree(snapshots, snapshot), repository.commonFolder);
    const head = await reader.position(repository.gitFolder);
    const refs = new Map([...(await reader.refs())].filter(([name]) => name.startsWith('refs/')));
    if (!head.branch) refs.set('HEAD', head.commit ?? '');
    for (const [name, value] of refs) if (!OBJECT_ID.test(value)) refs.delete(name);
    const key = isAbsolute(repository.worktree) ? '..' : repository.worktree;
    return { ...repository, key, head, refs, stash: (await reader.stash()).map(logCommit) };
  });
}
