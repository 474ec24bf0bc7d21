import { createHash } from 'node:crypto';
import type { CommitFile, CommitPreview, CommitRequest } from '../contract/commit.ts';
import type { PathReason } from '../contract/error.ts';
import { usageError } from '../platform/errors.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { sentence } from '../platform/sentence.ts';
import { blobTools, type BlobTools, MIXED } from './blobs.ts';
import { proposeMessage } from './message.ts';
import { type Blobs, type Repository, sameBlob } from './repository.ts';
import { mapFew } from './run-program.ts';
import { refuseUnsendable, secretIn } from './secrets.ts';
import { carryOnto, type FileChange, uncommittedChanges } from './uncommitted.ts';
import { named, positionIn, type Work } from './work.ts';

const MAX_PATCH_BYTES = 1 << 20;
const BUILDS_ON_OTHERS = 'The change builds on uncommitted work that is not from this conversation.';

export interface CommitPlan {
  preview: CommitPreview;
  head: string | null;
  /** An index that holds HEAD with `files`, and its tree. */
  index: string;
  tree: string;
  files: Blobs;
  changes: FileChange[];
  blobs: BlobTools;
}

export const digestOf = (...facts: unknown[]) =>
  createHash('sha256').update(JSON.stringify(facts)).digest('hex');

export async function planCommit(
  work: Work,
  repository: Repository,
  request: CommitRequest,
): Promise<CommitPlan> {
  refuseUnsendable(work.mask, request.message);
  await refuseUnfinished(work, repository);
  const [head, branch] = [await repository.head(), await repository.branch()];
  const committed = await repository.treeBlobs(head);
  const blobs = await blobTools(repository, work.snapshots);
  const except = request.except?.map((path) => path.replace(/\/+$/, '')) ?? [];
  const found = await uncommittedChanges({ work, repository, blobs, head, committed }, except);

  const files: Blobs = new Map();
  const reasons = await mapFew(found.changes, async (change) => {
    const { path, from = path } = change;
    const after = await carryOnto(blobs, change, committed);
    if (after === MIXED) return BUILDS_ON_OTHERS;
    if (sameBlob(after, committed.get(path))) return null;
    const secret = await secretIn(repository, work.mask, {
      path,
      before: committed.get(from) ?? null,
      after,
    });
    if (!secret) files.set(path, after);
    return secret;
  });
  const refused: PathReason[] = found.changes.flatMap(({ path }, at) =>
    reasons[at] ? { path: repository.inWorkspace(path), reason: reasons[at] } : [],
  );
  const changes = found.changes.filter(({ path }) => files.has(path));

  // From a copy of the user's index, whose record of file times spares git from reading every file.
  const index = await repository.copyIndex();
  await repository.plan(
    ['-c', 'core.splitIndex=false', 'read-tree', '--reset', head ?? repository.emptyTree],
    { index },
  );
  await repository.setInIndex(index, files);
  const tree = await repository.line(['write-tree'], { index });
  const preview = {
    branch,
    message:
      request.message ??
      proposeMessage(work, new Set(changes.flatMap(({ edits }) => edits.map(({ turn }) => turn)))),
    ...(await describeTree(work, repository, head, tree)),
    ...work.mask.json({ refused, omitted: found.omitted }),
    digest: digestOf(head, branch, tree),
  };
  return { preview, head, index, tree, files, changes, blobs };
}

/** A commit would conclude a merge or the like, with the wrong files. */
async function refuseUnfinished({ snapshots, now }: Work, repository: Repository) {
  const { operation } = await positionIn(snapshots, now);
  const unmerged = await repository.fields(['ls-files', '--unmerged', '-z']);
  if ((operation && operation !== 'bisect') || unmerged.length > 0)
    throw usageError(
      'git_in_progress',
      sentence`A git ${operation ?? 'merge'} is in progress in ${repository.top}.`,
      'Finish or abort it, then try again.',
    );
}

async function describeTree({ mask }: Work, repository: Repository, head: string | null, tree: string) {
  const ends = [head ?? repository.emptyTree, tree];
  const differences = await repository.differences(head, tree);
  const counts = await repository.fields(['diff-tree', '-r', '-z', '--no-renames', '--numstat', ...ends]);
  const files = differences.map(({ path, before, after }, at): CommitFile => {
    const [added = null, removed = null] = counts[at]!.split('\t', 2).map((count) =>
      count === '-' ? null : Number(count),
    );
    const kind = before ? (after ? 'modified' : 'deleted') : 'added';
    return { path: repository.inWorkspace(path), kind, added, removed };
  });
  // A secret file can be here only as a deletion, which would show all of it.
  const hidden = differences
    .filter(({ path }) => isSecretFile(path))
    .map(({ path }) => `:(exclude,literal)${path}`);
  const patch = await repository.plan(['diff-tree', '-r', '-p', '-M', ...ends, '--', ...hidden]);
  return { files, patch: patch.length > MAX_PATCH_BYTES ? null : mask.text(String(patch)) };
}

/** Throws unless the plan can be carried out as it was shown. */
export function refuseUnready({ refused }: CommitPreview, digest: string, request: CommitRequest) {
  const [first] = refused;
  if (first) {
    const paths = named(refused.filter(({ reason }) => reason === first.reason).map(({ path }) => path));
    const isMixed = first.reason === BUILDS_ON_OTHERS;
    throw usageError(
      isMixed ? 'mixed_changes' : 'secret',
      sentence`Cannot commit ${paths}. ${first.reason}`,
      isMixed
        ? 'Commit that work first, or leave the file out with --except PATH.'
        : 'Take the secret out, or leave the file out with --except PATH.',
    );
  }
  if (request.digest !== undefined && request.digest !== digest) throw outdated();
}

export const outdated = () =>
  usageError(
    'preview_outdated',
    'The files or the branch have changed since the preview, so nothing was done.',
    'Look at it again.',
  );
