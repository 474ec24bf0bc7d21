// The index follows a commit. An earlier state of the agent's work must not stay staged: the user's next commit would go back to it.
import { itemKey } from '../git/items.ts';
import { othersInGit } from '../history/git-authors.ts';
import { netChange } from '../history/net-change.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import type { NewOperation } from '../store/operations.ts';
import { MIXED } from './blobs.ts';
import { once } from './once.ts';
import type { CommitPlan } from './plan-commit.ts';
import { type Blobs, type Repository, sameBlob } from './repository.ts';
import { carryOnto, type FileChange } from './uncommitted.ts';
import { indexIn, repositoryIn, type Work } from './work.ts';

/** The entries to set. What the user has staged stays staged, on top of the commit. Where the two collide, the user's version stays. */
export async function restage(
  work: Work,
  repository: Repository,
  { changes, blobs, head }: CommitPlan,
  index: string,
) {
  const { snapshots, now } = work;
  const [staged, committed] = [await repository.indexBlobs(index), await repository.treeBlobs(head)];
  // A split index of then may need a file that git has removed since.
  const indexAt = once((snapshot: SnapshotId) => indexIn(work, repository, snapshot).catch(() => staged));
  const empty = repository.idOf(Buffer.alloc(0));
  const found = repositoryIn(snapshots, now);
  const byOthers = (operation: NewOperation) =>
    !found || othersInGit(operation, found.reader.commonFolder)(itemKey('index', found.gitFolder));

  /** The entry as it would be had the agent staged nothing. */
  async function usersEntry(path: string, { edits }: FileChange) {
    let entry = staged.get(path) ?? null;
    // `git add -N` leaves an empty entry.
    if (entry?.id === empty && !committed.has(path)) return null;
    for (const { madeIn } of edits.toReversed()) {
      if (sameBlob(entry, committed.get(path)) || byOthers(madeIn)) break;
      if (sameBlob(entry, (await indexAt(madeIn.after)).get(path)))
        entry = (await indexAt(madeIn.before)).get(path) ?? null;
    }
    return entry;
  }

  async function carried(change: FileChange) {
    const { path, from, edits } = change;
    const own: Blobs = new Map();
    for (const name of from === undefined ? [path] : [path, from]) {
      const entry = await usersEntry(name, change);
      if (entry) own.set(name, entry);
    }
    const entry = own.get(path);
    // The file may have been staged whole between two edits. It then lacks only those after that.
    for (let at = edits.length - 1; at > 0 && entry && !sameBlob(entry, committed.get(path)); at--) {
      if (!sameBlob(entry, await blobs.of(path, edits[at]!.before, entry))) continue;
      const rest = await netChange(
        snapshots,
        edits.slice(at),
        snapshots.entry(now, repository.inWorkspace(path)),
      );
      return blobs.carry(
        { before: await blobs.of(path, rest.before), after: await blobs.of(path, rest.after) },
        entry,
      );
    }
    return carryOnto(blobs, change, own);
  }

  const updated: Blobs = new Map();
  for (const change of changes) {
    const blob = await carried(change);
    if (blob !== MIXED && !sameBlob(blob, staged.get(change.path))) updated.set(change.path, blob);
  }
  return updated;
}
