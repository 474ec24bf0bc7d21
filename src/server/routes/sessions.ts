import { z } from 'zod';
import { Activity } from '../../contract/server.ts';
import { Session, SessionDetail } from '../../contract/session.ts';
import type { Services } from '../services.ts';
import { eventStream, jsonResponse } from '../streams.ts';

export function sessionRoutes({ route, app, activity, workspaceOf }: Services) {
  route(
    'GET /api/code/sessions',
    {
      summary: 'Conversations, the latest first: those of one workspace, else of all.',
      query: z
        .strictObject({
          workspace: z.string().min(1),
          search: z.string().max(1000).describe('Looked for in titles, messages and answers.'),
          limit: z.coerce.number().int().positive(),
        })
        .partial(),
      answer: z.array(Session),
    },
    ({ query: { workspace, ...query } }) =>
      app.sessions({
        ...query,
        // A workspace's conversations outlive its folder.
        workspace: !workspace || app.workspaces().includes(workspace) ? workspace : workspaceOf(workspace),
      }),
  );
  route(
    'GET /api/code/sessions/{id}',
    { summary: 'One, with its turns.', answer: SessionDetail },
    async ({ params }) => jsonResponse(await app.readSession(params.id)),
  );
  route(
    'PATCH /api/code/sessions/{id}',
    { summary: 'Rename it.', body: z.strictObject({ title: z.string().max(1000) }) },
    ({ params, body }) => app.renameSession(params.id, body.title),
  );
  route(
    'DELETE /api/code/sessions/{id}',
    { summary: 'Delete it. Its turns can then no longer be undone.' },
    ({ params }) => app.deleteSession(params.id),
  );
  route(
    'DELETE /api/code/sessions/{id}/agent',
    { summary: 'End its idle agent, with the servers that it runs. The next turn starts another.' },
    ({ params }) => app.releaseAgent(app.findSession(params.id).id),
  );
  route('GET /api/code/activity', { summary: 'What happens in every workspace.', events: Activity }, () =>
    eventStream((signal) => activity.follow(signal)),
  );
}
