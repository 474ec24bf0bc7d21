import { z } from 'zod';
import { AgentFeatures } from '../../contract/agent.ts';
import { TurnEvent } from '../../contract/event.ts';
import { NextTurn } from '../../contract/next-turn.ts';
import { RunningTurnInfo } from '../../contract/history.ts';
import { TurnRequest, TurnSetup } from '../../contract/options.ts';
import { PermissionAnswer } from '../../contract/permission.ts';
import { QuestionReply } from '../../contract/question.ts';
import { Receipt } from '../../contract/receipt.ts';
import { StartedTurn } from '../../contract/server.ts';
import { InWorkspace } from '../../contract/workspace.ts';
import { usageError } from '../../platform/errors.ts';
import { describeNextTurn } from '../next-turn.ts';
import type { Services } from '../services.ts';
import { eventStream, jsonResponse } from '../streams.ts';

export function turnRoutes({ route, app, activity, workspaceOf }: Services) {
  const events = (turnId: string, after = 0) =>
    eventStream((signal) => app.eventTexts(turnId, after, signal));
  const start = (request: TurnRequest, signal?: AbortSignal) =>
    app.startTurn(request, {
      signal,
      onProgress: (notice) => activity.progress(request.workspace ?? app.workspace, notice),
    });

  route(
    'POST /api/code/turn',
    {
      summary: 'Run a turn. Answers with its events, or with its receipt when `stream` is false.',
      body: TurnRequest,
      answer: Receipt,
      events: TurnEvent,
    },
    async ({ body }) => {
      const { turnId, receipt } = await start(body);
      return body.stream === false ? receipt : events(turnId);
    },
  );
  route(
    'POST /api/code/turns',
    {
      summary: 'Start a turn, and answer once its snapshot is taken. Hanging up before then withdraws it.',
      body: TurnRequest,
      answer: StartedTurn,
      status: 202,
    },
    async ({ body, c }) => {
      const withdrawn = new AbortController();
      const withdraw = () => withdrawn.abort();
      c.req.raw.signal.addEventListener('abort', withdraw);
      const { turnId, sessionId } = await start(body, withdrawn.signal);
      c.req.raw.signal.removeEventListener('abort', withdraw);
      return { turn_id: turnId, session_id: sessionId };
    },
  );
  route(
    'GET /api/code/turns',
    {
      summary: "A workspace's receipts, newest first.",
      query: InWorkspace.extend({
        limit: z.coerce.number().int().positive().default(100),
        path: z.string().min(1).optional().describe('Only the turns that changed this file or folder.'),
      }),
      answer: z.array(Receipt),
    },
    async ({ query }) => jsonResponse(await app.log(workspaceOf(query.workspace), query)),
  );
  route(
    'GET /api/code/status',
    {
      summary: 'The turns that are running in or around a workspace.',
      query: InWorkspace,
      answer: z.array(RunningTurnInfo),
    },
    ({ query }) => app.status(workspaceOf(query.workspace)),
  );
  route(
    'GET /api/code/turns/{id}',
    { summary: 'Its receipt; 409 while it runs.', answer: Receipt },
    ({ params }) => app.receipt(params.id),
  );
  route(
    'GET /api/code/turns/{id}/events',
    {
      summary: 'Its events, up to `done`. With a Last-Event-ID header, those after that one.',
      events: TurnEvent,
      also: { 204: ['The turn has ended, and there are no more.'] },
    },
    async ({ params, c }) => {
      const turnId = app.findTurn(params.id);
      const after = lastEventId(c.req.header('last-event-id'));
      return after > 0 && (await isOver(turnId, after)) ? c.body(null, 204) : events(turnId, after);
    },
  );
  route(
    'POST /api/code/turns/{id}/cancel',
    {
      summary: 'Stop it. Its events still end with a receipt.',
      urgent: true,
      answer: z.object({ ok: z.literal(true) }),
    },
    ({ params }) => {
      app.cancel(params.id);
      return { ok: true as const };
    },
  );
  route(
    'POST /api/code/turns/{id}/stop-checks',
    {
      summary: 'Stop only its checks. The verdict is `abstained`, and `stopped_reason` stays.',
      urgent: true,
    },
    ({ params }) => app.stopChecks(params.id),
  );
  route(
    'POST /api/code/turns/{id}/permissions/{permission_id}',
    { summary: 'Answer a `permission` event that is pending.', urgent: true, body: PermissionAnswer },
    ({ params, body }) => app.answer(params.id, params.permission_id, body.allow),
  );
  route(
    'POST /api/code/turns/{id}/questions/{question_id}',
    { summary: 'Answer a `question` event that is pending.', body: QuestionReply },
    ({ params, body }) => app.reply(params.id, params.question_id, body.values),
  );
  route(
    'POST /api/code/turns/{id}/permissions',
    {
      summary: 'Make its permissions stricter from now on. A looser choice changes nothing.',
      urgent: true,
      body: z.strictObject({ permissions: z.enum(['ask', 'deny']) }),
    },
    ({ params, body }) => app.tighten(params.id, body.permissions),
  );
  route(
    'GET /api/code/turns/{id}/attachments/{index}',
    { summary: 'An image of its message, by its place among the attachments.', bytes: 'image/*' },
    ({ params }) => {
      const { type, bytes } = app.attachedImage(params.id, Number(params.index));
      return new Response(bytes, { headers: { 'content-type': type, 'content-disposition': 'attachment' } });
    },
  );
  route(
    'POST /api/code/turns/{id}/verify',
    { summary: 'Run its checks again.', answer: Receipt },
    ({ params }) => app.verify(params.id),
  );
  route(
    'POST /api/code/posture',
    {
      summary: 'What would hold for a turn with these fields.',
      body: TurnSetup.extend({ ...TurnRequest.shape, message: z.string().optional() }),
      answer: NextTurn,
    },
    async ({ body: { message: _message, attachments: _attachments, ...setup } }) =>
      describeNextTurn(await app.posture(setup, { hypothetical: true })),
  );
  route(
    'GET /api/code/features/{provider}',
    {
      summary: 'What an agent declared when it last ran, else null.',
      query: z.strictObject({ provider_command: z.string().optional() }),
      answer: AgentFeatures.nullable(),
    },
    ({ params, query }) => app.features(params.provider, query.provider_command) ?? null,
  );
  route(
    'POST /api/code/features',
    {
      summary: 'Ask an agent what it offers, without a turn.',
      body: TurnSetup,
      answer: AgentFeatures.nullable(),
    },
    ({ body, c }) => app.discoverFeatures(body, { signal: c.req.raw.signal }),
  );
  route(
    'POST /api/code/demo',
    { summary: 'Make a throwaway sample project, and give the turn to run in it.', answer: TurnRequest },
    async () => (await import('../../runtime/demo.ts')).demoTurn(),
  );

  /** Only 204 stops an EventSource from reconnecting. */
  async function isOver(turnId: string, after: number) {
    const receipt = await app.receipt(turnId).catch(() => null);
    return receipt !== null && (await app.events(turnId, { after }).next()).done;
  }
}

function lastEventId(header = '') {
  if (/^\d{0,15}$/.test(header)) return Number(header);
  throw usageError(
    'bad_request',
    'Last-Event-ID is not a whole number.',
    'Send the id of the last event received.',
  );
}
