// What the interfaces can ask for. A preview only reads, so it takes no lock.
import { snapshotsOf } from '../checkouts/checkout.ts';
import { hasFolder } from '../checkouts/task-folder.ts';
import type { CommitRequest, PullRequestRequest } from '../contract/commit.ts';
import type { Store } from '../store/store.ts';
import { claimCheckout } from '../turns/claim-checkout.ts';
import { makeCommit } from './commit.ts';
import { refuseHazards } from './hazards.ts';
import { planCommit, refuseUnready } from './plan-commit.ts';
import { openPullRequest, planPullRequest } from './pull-request.ts';
import { openRepository, type Repository } from './repository.ts';
import { findSubject, nothingToCommit, readWork, type Work } from './work.ts';

const WAIT_MS = 30_000;

export function commitRequests(store: Store, workspace: string, signal: AbortSignal) {
  async function withWork<T>(
    request: CommitRequest,
    { locked, pushes = false }: { locked: boolean; pushes?: boolean },
    use: (work: Work, repository: Repository) => Promise<T>,
  ) {
    const find = () => findSubject(store, request.workspace ?? workspace, request);
    using held = new DisposableStack();
    const { checkout, task } = find();
    // A parked task gets its folder back with the lock.
    if (locked || (task && !hasFolder(task)))
      held.adopt(await claimCheckout(store, checkout, { waitMs: WAIT_MS, signal }), (lock) => lock.release());
    const subject = find();
    held.use(await snapshotsOf(subject.checkout).hold(signal));
    const work = await readWork(store, subject);
    if (!request.accept_hazards) await refuseHazards(work, { pushes });
    await using repository = await openRepository(work.folder, work.checkout.workspace, signal);
    return await use(work, repository);
  }

  return {
    previewCommit: (request: CommitRequest) =>
      withWork(request, { locked: false }, async (...both) => (await planCommit(...both, request)).preview),
    commit: (request: CommitRequest) =>
      withWork(request, { locked: true }, async (work, repository) => {
        const plan = await planCommit(work, repository, request);
        refuseUnready(plan.preview, plan.preview.digest, request);
        if (plan.files.size > 0) return makeCommit(work, repository, plan);
        throw nothingToCommit();
      }),
    previewPullRequest: (request: PullRequestRequest) =>
      withWork(
        request,
        { locked: false, pushes: true },
        async (...both) => (await planPullRequest(...both, request)).preview,
      ),
    pullRequest: (request: PullRequestRequest) =>
      withWork(request, { locked: true, pushes: true }, (...both) =>
        openPullRequest(...both, request, signal),
      ),
  };
}
