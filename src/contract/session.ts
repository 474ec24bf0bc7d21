import { z } from 'zod';
import { AgentFeatures } from './agent.ts';
import { ErrorInfo } from './error.ts';
import { Receipt } from './receipt.ts';
import { Posture } from './sandbox.ts';
import { VerdictState } from './verdict.ts';

export const Session = z
  .object({
    id: z.string(),
    workspace: z.string(),
    task: z.string().nullable().describe('The task that it works in.'),
    title: z.string(),
    provider: z.string().describe('Who ran its latest turn: a provider key, or "command".'),
    provider_command: z.string().nullable(),
    status: z
      .enum(['idle', 'running', 'waiting', 'error'])
      .describe('waiting: a permission request needs an answer.'),
    verdict: VerdictState.nullable().describe('Of its latest turn.'),
    verdict_stale: z.boolean().describe('Files changed while or after those checks ran.'),
    turn_count: z.int(),
    created_at: z.iso.datetime(),
    updated_at: z.iso.datetime(),
  })
  .meta({ id: 'Session' });
export type Session = z.infer<typeof Session>;

export const SentAttachment = z.discriminatedUnion('type', [
  z.object({ type: z.literal('image'), media_type: z.string() }),
  z.object({ type: z.literal('file'), path: z.string() }),
]);
export type SentAttachment = z.infer<typeof SentAttachment>;

export const SessionTurn = z.object({
  turn_id: z.string(),
  message: z.string(),
  attachments: z.array(SentAttachment),
  started_at: z.iso.datetime(),
  event_count: z.int(),
  receipt: Receipt.nullable().describe('null while it runs.'),
});
export type SessionTurn = z.infer<typeof SessionTurn>;

export const SessionDetail = Session.extend({
  features: AgentFeatures.nullable(),
  turns: z.array(SessionTurn).describe('Oldest first.'),
});
export type SessionDetail = z.infer<typeof SessionDetail>;

/** The posture of a turn that is yet to run, and who would run it. */
export const TurnPosture = Posture.extend({
  ...Session.pick({ provider: true, provider_command: true }).shape,
  problem: ErrorInfo.nullable().describe('Why it could not start now: the agent or its key is missing.'),
});
export type TurnPosture = z.infer<typeof TurnPosture>;
