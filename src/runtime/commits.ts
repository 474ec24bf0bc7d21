import type { commitRequests } from '../commits/requests.ts';
import type { CommitRequest, PullRequestRequest } from '../contract/commit.ts';
import type { Runtime } from './runtime.ts';

/** Commits and pull requests. Closing the runtime stops them, and waits until git's state is whole. */
export function commitCalls(runtime: Runtime, workspace: string) {
  const call =
    <Request, Answer>(
      pick: (requests: ReturnType<typeof commitRequests>, request: Request) => Promise<Answer>,
    ) =>
    async (request: Request, signal?: AbortSignal) => {
      const { commitRequests } = await import('../commits/requests.ts');
      await runtime.recoverAll();
      const answer = pick(commitRequests(runtime.store, workspace, runtime.untilClosed(signal)), request);
      runtime.track(answer);
      return answer;
    };
  return {
    previewCommit: call((can, request: CommitRequest) => can.previewCommit(request)),
    commit: call((can, request: CommitRequest) => can.commit(request)),
    previewPullRequest: call((can, request: PullRequestRequest) => can.previewPullRequest(request)),
    pullRequest: call((can, request: PullRequestRequest) => can.pullRequest(request)),
  };
}
