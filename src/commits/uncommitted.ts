// Finds the part of the agents' changes that HEAD does not have yet.
import { isAbsolute } from 'node:path';
import type { PathReason } from '../contract/error.ts';
import type { Edit } from '../history/changes.ts';
import { standingByPath } from '../history/diff.ts';
import { netChange } from '../history/net-change.ts';
import { findRenames } from '../history/renames.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import { bytesOf, isAtOrBelow, type Version } from '../snapshots/version.ts';
import type { NewOperation } from '../store/operations.ts';
import type { TurnRow } from '../store/turns.ts';
import { type BlobChange, type BlobTools, MIXED } from './blobs.ts';
import { type Blobs, type Repository, sameBlob } from './repository.ts';
import { once } from './once.ts';
import { mapFew } from './run-program.ts';
import { positionIn, type Work } from './work.ts';

export interface FileChange extends BlobChange {
  /** From the top of the repository, as is `from`. */
  path: string;
  /** Set if it was renamed. `before` is then the file under that name. */
  from?: string;
  /** Those that it is made of, oldest first. */
  edits: TurnEdit[];
}

interface TurnEdit extends Edit {
  turn: TurnRow;
  madeIn: NewOperation;
}

interface Context {
  work: Work;
  repository: Repository;
  blobs: BlobTools;
  head: string | null;
  committed: Blobs;
}

export async function uncommittedChanges(context: Context, except: string[]) {
  const { work, repository, blobs, committed } = context;
  const { snapshots, now } = work;
  const { byPath, omitted } = await committableEdits(context, except);
  await blobs.learnFilters([...byPath.keys()].map(repository.fromTop));
  const inHeadAt = earlierHeads(context);

  const inBlobs = async (
    path: string,
    { before, after }: Record<'before' | 'after', Version>,
    from = path,
  ) => ({
    before: await blobs.of(from, before, committed.get(from)),
    after: await blobs.of(path, after, committed.get(path)),
  });

  async function isAsInHead(snapshot: SnapshotId, name: string) {
    const earlier = await inHeadAt(snapshot, name);
    return earlier !== undefined && sameBlob(earlier, committed.get(name));
  }

  /** If the file has nobody else's lines, and the agent's own commit took an earlier state of it, the change starts there. */
  async function startOf(name: string, { before }: BlobChange, edits: TurnEdit[]) {
    const first = edits[0] && (await inHeadAt(edits[0].madeIn.before, name));
    const isOwn =
      first !== undefined && sameBlob(first, before) && (await isAsInHead(edits.at(-1)!.madeIn.after, name));
    return isOwn ? (committed.get(name) ?? null) : before;
  }

  /** The edits after the last that a commit has taken. Those before it must not be made again. */
  async function notYetCommitted(path: string, edits: TurnEdit[]) {
    const name = repository.fromTop(path);
    const inHead = committed.get(name) ?? null;
    for (let count = edits.length; count > 0; count--) {
      if (await isAsInHead(edits[count - 1]!.madeIn.before, name)) continue;
      const end = count < edits.length ? edits[count]!.before : snapshots.entry(now, path);
      const change = await inBlobs(name, await netChange(snapshots, edits.slice(0, count), end));
      const carried = await blobs.carry(change, inHead);
      if (carried !== MIXED && sameBlob(carried, inHead)) return edits.slice(count);
    }
    return edits;
  }

  const nets = await mapFew(byPath, async ([path, all]) => {
    const edits = await notYetCommitted(path, all);
    const net = await netChange(snapshots, edits, snapshots.entry(now, path));
    return { path, ...net, edits };
  });
  // A renamed file takes the user's uncommitted lines along, and they must stay out under its new name too.
  const renames = await findRenames(nets, (file) => bytesOf(snapshots, file));
  const renamed = new Map(renames.map((rename) => [rename.to, rename]));
  const changes = await mapFew(nets, async (net): Promise<FileChange> => {
    const [path, rename] = [repository.fromTop(net.path), renamed.get(net.path)];
    const from = rename && !committed.has(path) ? repository.fromTop(rename.from) : undefined;
    const ends = await inBlobs(path, from ? rename! : net, from);
    const before = from ? ends.before : await startOf(path, ends, net.edits);
    return { path, from, before, after: ends.after, edits: net.edits };
  });
  return { changes: changes.filter(({ from, before, after }) => from || !sameBlob(before, after)), omitted };
}

/** By path in the workspace, sorted. Ignored files are left out without a word, as git leaves them. */
async function committableEdits({ work, repository, committed }: Context, except: string[]) {
  const { store, snapshots, now } = work;
  const { kept = [], expired = [] } = Object.groupBy(work.turns, ({ id }) =>
    snapshots.isPinned(id) ? 'kept' : 'expired',
  );
  const all = new Map<string, TurnEdit[]>();
  const updates = new Map(work.task?.updates.map((update) => [update.turn_seq, update]));
  const turns = [...kept, ...updates.keys().map((seq) => store.turns.bySeq(seq)!)].sort(
    (a, b) => a.seq - b.seq,
  );
  for (const turn of turns) {
    const operations = store.operations.ofTurn(turn.seq);
    const update = updates.get(turn.seq);
    for (const [path, edits] of await standingByPath(store, snapshots, [{ seq: turn.seq, operations }], {
      paths: update?.marked,
    })) {
      const own = edits.map((edit) => ({ ...edit, turn, madeIn: operations[edit.operation]! }));
      const earlier = all.get(path);
      if (!update) all.set(path, earlier?.concat(own) ?? own);
      // A conflict was left in it, so the agents' change now starts from the workspace's version.
      else if (earlier)
        all.set(path, [
          { ...own.at(-1)!, turn: earlier[0]!.turn, before: snapshots.entry(update.after.task, path) },
        ]);
    }
  }

  const isIgnored = snapshots.ignoreTest(now, now);
  const nested = snapshots
    .repositories(now)
    .map(({ worktree }) => worktree)
    .filter((worktree) => worktree && !isAbsolute(worktree));
  const byPath = new Map<string, TurnEdit[]>();
  const omitted: PathReason[] = expired
    .flatMap(({ seq }) => store.turns.summary(seq).changes)
    .filter(({ ignored, by }) => !ignored && by !== 'unknown')
    .map(({ path }) => ({ path, reason: 'The turn that changed it has expired.' }));
  for (const path of [...all.keys()].sort()) {
    const edits = all.get(path)!;
    const [before, after] = [edits[0]!.before, snapshots.entry(now, path)];
    const versions = [after, ...edits.flatMap((edit) => [edit.before, edit.after])];
    if (versions.every((version) => !version || version.type === 'folder')) continue;
    if (except.some((each) => isAtOrBelow(each, path))) continue;
    const last = after ?? before ?? edits[0]!.after;
    if (!committed.has(repository.fromTop(path)) && (await isIgnored({ path, before: null, after: last })))
      continue;
    if (nested.some((folder) => isAtOrBelow(folder, path)))
      omitted.push({ path, reason: 'It belongs to a repository inside this one.' });
    else if (versions.some((version) => version?.type === 'uncovered'))
      omitted.push({ path, reason: 'The snapshot does not hold it.' });
    else byPath.set(path, edits);
  }
  return { byPath, omitted };
}

/** Gives the version of a file that HEAD had in a snapshot. undefined if that commit is gone. */
function earlierHeads({ work, repository, head, committed }: Context) {
  const changedSince = once((commit: string | null) =>
    repository.differences(commit, head).then(
      (files): Blobs => new Map(files.map(({ path, before }) => [path, before])),
      () => null,
    ),
  );
  const changedAfter = once(async (snapshot: SnapshotId) =>
    changedSince((await positionIn(work.snapshots, snapshot)).commit),
  );
  return async (snapshot: SnapshotId, path: string) => {
    const changed = await changedAfter(snapshot);
    return changed ? ((changed.has(path) ? changed : committed).get(path) ?? null) : undefined;
  };
}

/** A change made on the files of HEAD or of the index. */
export async function carryOnto(blobs: BlobTools, change: FileChange, files: Blobs) {
  const { path, from } = change;
  if (from === undefined || files.has(path)) return blobs.carry(change, files.get(path) ?? null);
  return (await blobs.carry(change, files.get(from) ?? null)) ?? MIXED;
}
