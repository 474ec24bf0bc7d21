import { ApplyRequest, Race, RaceRequest, RaceSummary } from '../../contract/race.ts';
import { StartedTurn } from '../../contract/server.ts';
import { UndoResult } from '../../contract/undo.ts';
import { InWorkspace } from '../../contract/workspace.ts';
import type { Services } from '../services.ts';
import { eventStream } from '../streams.ts';

export function raceRoutes({ route, app, workspaceOf }: Services) {
  route(
    'POST /api/code/races',
    {
      summary: 'Start a race, and answer once its snapshot is taken.',
      body: RaceRequest,
      answer: Race,
      status: 202,
    },
    async ({ body }) => (await app.races()).start(body),
  );
  route(
    'GET /api/code/races',
    {
      summary: 'Races, newest first: those of one workspace, else of all.',
      query: InWorkspace,
      answer: RaceSummary.array(),
    },
    async ({ query }) => (await app.races()).list(query.workspace && workspaceOf(query.workspace)),
  );
  route('GET /api/code/races/{id}', { summary: 'One, with its ranking.', answer: Race }, async ({ params }) =>
    (await app.races()).get(params.id),
  );
  route(
    'GET /api/code/races/{id}/events',
    { summary: 'The race as `race` events: now, and at each change until it has ended.', events: Race },
    async ({ params }) => {
      const races = await app.races();
      // An unknown id is an error, not an empty stream.
      await races.get(params.id);
      return eventStream(async function* (signal) {
        for await (const race of races.follow(params.id, signal)) yield [{ event: 'race', data: race }];
      });
    },
  );
  route(
    'POST /api/code/races/{id}/cancel',
    { summary: 'Stop the attempts that have not ended.', urgent: true, answer: Race },
    async ({ params }) => (await app.races()).cancel(params.id),
  );
  route(
    'POST /api/code/races/{id}/apply',
    {
      summary: 'Start a turn that merges an attempt into the workspace.',
      body: ApplyRequest,
      answer: StartedTurn,
      status: 202,
    },
    async ({ params, body }) => {
      const { turnId, sessionId } = await (await app.races()).apply(params.id, body);
      return { turn_id: turnId, session_id: sessionId };
    },
  );
  route(
    'POST /api/code/races/{id}/preview',
    {
      summary: 'What applying an attempt would do. It changes nothing.',
      body: ApplyRequest,
      answer: UndoResult,
    },
    async ({ params, body }) => (await app.races()).preview(params.id, body),
  );
  route('DELETE /api/code/races/{id}', { summary: 'Delete it, with its attempts.' }, async ({ params }) =>
    (await app.races()).delete(params.id),
  );
}
