import { z } from 'zod';
import { ErrorInfo, PathReason } from './error.ts';
import { Provider, TurnRequest } from './options.ts';
import { Receipt } from './receipt.ts';
import { UndoRequest } from './undo.ts';

const text = z.string().trim().min(1);

export const Entrant = z.strictObject({
  provider: Provider,
  provider_command: text.nullish(),
  model: text.optional().describe("Overrides the race's model for this attempt."),
  mode: text.optional().describe("Overrides the race's mode for this attempt."),
});
export type Entrant = z.infer<typeof Entrant>;

export const RaceRequest = TurnRequest.omit({
  session_id: true,
  provider: true,
  provider_command: true,
  stream: true,
  questions: true,
  replaces: true,
  on_conflict: true,
  task: true,
  task_from: true,
})
  .extend({
    agents: z
      .array(Entrant)
      .min(2)
      .max(16)
      .describe('One attempt each. An agent may be named several times.'),
    apply: z.boolean().optional().describe('Apply the winner, if there is one.'),
  })
  .meta({ id: 'RaceRequest' });
export type RaceRequest = z.infer<typeof RaceRequest>;

export const Lane = z
  .object({
    label: z.string().describe('Unique in its race: "claude", "claude 2".'),
    provider_command: z.string().optional().describe('Of a custom agent.'),
    task: z.string().optional().describe('The name of the task that its attempt works in.'),
    status: z.enum(['waiting', 'running', 'done']),
    turn_id: z.string().nullable().describe('Its events and diff are read as those of any turn.'),
    error: ErrorInfo.nullable().describe('Why it has no receipt, or why the race stopped it.'),
  })
  .meta({ id: 'Lane' });
export type Lane = z.infer<typeof Lane>;

export const RaceSummary = z
  .object({
    race_id: z.string(),
    workspace: z.string(),
    message: z.string(),
    started_at: z.iso.datetime(),
    status: z.enum(['running', 'done', 'cancelled', 'interrupted']),
    waiting: z.boolean().describe('A permission request of an attempt needs an answer.'),
    lanes: z.array(Lane).describe('One for each agent, in the order given.'),
  })
  .meta({ id: 'RaceSummary' });
export type RaceSummary = z.infer<typeof RaceSummary>;

export const Race = RaceSummary.extend({
  attempts: z.array(Receipt).describe('Those that have ended, best first.'),
  uncovered: z.array(PathReason).optional().describe('What the snapshot left out, and so the copies lack.'),
  apply_error: ErrorInfo.optional().describe('Why the turn to apply the winner could not start.'),
  winner: z.string().nullable().describe('The turn id of the best attempt, if it is fit to apply unasked.'),
  applied: Receipt.nullable().describe('The latest turn that applied an attempt, once it has ended.'),
  applied_attempt: z
    .string()
    .nullable()
    .describe('The attempt that this turn applied, unless it failed or is undone.'),
}).meta({ id: 'Race' });
export type Race = z.infer<typeof Race>;

export const ApplyRequest = z
  .strictObject({
    turn_id: text.describe('The attempt. The default is the winner.'),
    on_conflict: z.enum(['abort', 'keep', 'overwrite']),
    seen: UndoRequest.shape.seen.unwrap(),
  })
  .partial();
export type ApplyRequest = z.infer<typeof ApplyRequest>;
