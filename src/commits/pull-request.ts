import type { PullRequest, PullRequestPreview, PullRequestRequest } from '../contract/commit.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { isAtOrBelow } from '../snapshots/version.ts';
import { currentReceipt } from '../turns/queries/receipts.ts';
import { conversationMarkdown } from '../turns/report/markdown.ts';
import { subjectOf } from '../turns/report/receipt.ts';
import { makeCommit } from './commit.ts';
import { findDestination } from './destination.ts';
import { gitHub } from './github.ts';
import { subjectLine } from './message.ts';
import { outgoingCommits } from './outgoing.ts';
import { type CommitPlan, digestOf, planCommit, refuseUnready } from './plan-commit.ts';
import type { Repository } from './repository.ts';
import { findUserProgram } from './run-program.ts';
import { refuseUnsendable } from './secrets.ts';
import { named, type Work } from './work.ts';

export async function planPullRequest(work: Work, repository: Repository, request: PullRequestRequest) {
  const { store, mask } = work;
  const gh = findUserProgram('gh');
  refuseUnsendable(mask, request.title, request.branch, request.base);
  const commit = await planCommit(work, repository, request);
  const destination = await findDestination(work, repository, request);
  const { remote, branch, base, branches } = destination;
  const outgoing = await outgoingCommits(work, repository, commit.blobs, commit.head, destination);
  const isInBase = async () =>
    (await repository.lookUp(['merge-base', '--is-ancestor', commit.head!, branches.get(base)!])) !== null;
  const { files, refused } = commit.preview;
  if (files.length + refused.length === 0 && (commit.head === null || (await isInBase())))
    throw usageError(
      'nothing_to_send',
      sentence`There is no change that ${remote}/${base} lacks.`,
      'See `chimera log` for the turns of this workspace.',
    );
  const isTaken = (await repository.lookUp(['rev-parse', '-q', '--verify', `refs/heads/${branch}`])) !== null;
  if (destination.switches && isTaken && files.length > 0)
    throw usageError(
      'branch_exists',
      sentence`There is a branch ${branch} already, and the workspace is not on it.`,
      'Switch to it, or name another branch.',
    );

  const behind = await staysBehind(repository, commit);
  const receipts = work.turns.map((turn) => currentReceipt(store, turn)).filter(({ undone }) => !undone);
  const body = conversationMarkdown(mask.json(receipts), {
    checkedOtherFiles: behind.length > 0,
  });
  const preview: PullRequestPreview = {
    commit: commit.preview,
    remote,
    branch,
    base,
    commits: outgoing.map(({ id, message, files }) => ({
      id,
      subject: subjectOf({ message }, 200),
      paths: files.map(({ path }) => repository.inWorkspace(path)),
    })),
    title: request.title ?? subjectLine(request.message ?? mask.text(work.title)),
    body,
    digest: digestOf(
      commit.preview.digest,
      remote,
      body,
      outgoing.map(({ id }) => id),
    ),
  };
  return { preview, commit, destination, gh, behind, switches: destination.switches && !isTaken };
}

/** The files and folders with changes that the commit does not take, by their paths in the workspace. */
async function staysBehind(repository: Repository, { index }: CommitPlan) {
  const status = await repository.fields(
    ['--no-optional-locks', 'status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal'],
    { index },
  );
  return status
    .filter((entry) => entry[1] !== ' ')
    .map((entry) => repository.inWorkspace(entry.slice(3).replace(/\/$/, '')));
}

/** Each step can be done again, so after a failure the same command goes on where it stopped. */
export async function openPullRequest(
  work: Work,
  repository: Repository,
  request: PullRequestRequest,
  signal?: AbortSignal,
): Promise<PullRequest> {
  const { preview, commit, destination, gh, behind, switches } = await planPullRequest(
    work,
    repository,
    request,
  );
  refuseUnready(commit.preview, preview.digest, request);
  const { remote, branch } = destination;
  const host = await gitHub(gh, repository, destination, { mask: work.mask, signal });
  // Also shows that gh works here, before anything is changed.
  const existing = await host.findOpen();

  const commitTheRest = async () => (commit.files.size > 0 ? makeCommit(work, repository, commit) : null);
  const made = await (switches ? onNewBranch(repository, branch, commitTheRest) : commitTheRest());
  const tip = made?.commit ?? commit.head!;
  const unshown =
    made?.changed_by_hooks.filter((path) => behind.some((each) => isAtOrBelow(each, path))) ?? [];
  if (unshown.length > 0)
    throw usageError(
      'changed_by_hook',
      sentence`A hook put ${named(unshown)} into the commit, where you have changes that were not shown. Nothing was pushed.`,
      'The commit is kept. Read it with `git show`, amend it if need be, then try again.',
    );
  // A hook may have added to the commit.
  if (tip !== commit.head) await outgoingCommits(work, repository, commit.blobs, tip, destination);
  const pushed = await repository.attempt([
    'push',
    '--no-follow-tags',
    '--',
    remote,
    `${tip}:refs/heads/${branch}`,
  ]);
  if (!pushed.ok) {
    repository.throwIfCancelled();
    throw usageError(
      'push_rejected',
      sentence`The push to ${remote} failed:\n${work.mask.text(pushed.said())}`,
      'The commit is kept. Put that right or choose another branch, then try again.',
    );
  }
  if (
    (await repository.branch()) === branch &&
    !(await repository.lookUp(['config', '--get', `branch.${branch}.merge`]))
  )
    await repository.attempt(['branch', `--set-upstream-to=refs/remotes/${remote}/${branch}`]);
  const url = existing ?? (await host.create({ ...preview, draft: request.draft }));
  return { url, branch, commit: tip, created: existing === undefined };
}

/** The user's base branch does not get the commit: the workspace moves to a new branch, which changes no file. */
async function onNewBranch<T>(repository: Repository, branch: string, commit: () => Promise<T>) {
  const from = await repository.branch();
  await repository.run(['switch', '--quiet', '--no-track', '--create', branch]);
  try {
    return await commit();
  } catch (error) {
    const settled = repository.uncancellable();
    await settled.attempt(['switch', '--quiet', ...(from === null ? ['--detach'] : ['--', from])]);
    await settled.attempt(['branch', '--quiet', '--delete', '--', branch]);
    throw error;
  }
}
