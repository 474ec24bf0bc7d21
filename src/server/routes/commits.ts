import {
  CommitPreview,
  CommitRequest,
  Committed,
  PullRequest,
  PullRequestPreview,
  PullRequestRequest,
} from '../../contract/commit.ts';
import type { Services } from '../services.ts';

export function commitRoutes({ route, app, workspaceOf }: Services) {
  const placed = <Body extends CommitRequest>(body: Body) => ({
    ...body,
    workspace: workspaceOf(body.workspace),
  });
  route(
    'POST /api/code/commit/preview',
    { summary: 'What a commit would hold. Nothing is changed.', body: CommitRequest, answer: CommitPreview },
    ({ body, c }) => app.previewCommit(placed(body), c.req.raw.signal),
  );
  route(
    'POST /api/code/commit',
    {
      summary: "Commit the agents' changes of a conversation or task.",
      body: CommitRequest,
      answer: Committed,
    },
    ({ body }) => app.commit(placed(body)),
  );
  route(
    'POST /api/code/pr/preview',
    {
      summary: 'What a pull request would send. Nothing is changed.',
      body: PullRequestRequest,
      answer: PullRequestPreview,
    },
    ({ body, c }) => app.previewPullRequest(placed(body), c.req.raw.signal),
  );
  route(
    'POST /api/code/pr',
    {
      summary: 'Commit, push, and open a pull request with `gh`.',
      body: PullRequestRequest,
      answer: PullRequest,
    },
    ({ body }) => app.pullRequest(placed(body)),
  );
}
