import { z } from 'zod';
import { AgentFeatures } from './agent.ts';
import { Change } from './change.ts';
import { ErrorInfo } from './error.ts';
import { Permission } from './permission.ts';
import { Question } from './question.ts';
import { Receipt } from './receipt.ts';
import { sentences } from './sentence.ts';
import { Verdict } from './verdict.ts';

export const ToolCall = z
  .object({
    id: z.string(),
    name: z.string(),
    title: z.string().describe('One line for people.'),
    kind: z.enum(['read', 'edit', 'delete', 'move', 'search', 'execute', 'think', 'fetch', 'other']),
    paths: z.array(z.string()).describe('The files that it says it touches.'),
    arguments: z.unknown(),
    status: z.enum(['pending', 'in_progress', 'completed', 'failed']),
    ok: z.boolean().nullable(),
    observation: z.string().nullable(),
  })
  .meta({ id: 'ToolCall' });
export type ToolCall = z.infer<typeof ToolCall>;

export const Plan = z.object({
  entries: z.array(
    z.object({ content: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) }),
  ),
});
export type Plan = z.infer<typeof Plan>;

export const Notice = z.object({ code: z.string(), message: z.string(), sentences });
export type Notice = z.infer<typeof Notice>;

const event = <Name extends string, Data extends z.ZodType>(name: Name, data: Data) =>
  z.object({ id: z.int(), event: z.literal(name), data });

export const TurnEvent = z
  .discriminatedUnion('event', [
    event('session', z.object({ session_id: z.string(), turn_id: z.string(), posture: z.string() })),
    event('token', z.object({ text: z.string() })),
    event('tool', ToolCall),
    event('edit', z.object({ path: z.string(), patch: z.string() })),
    event('plan', Plan),
    event('permission', Permission),
    event('question', Question),
    event('notice', Notice),
    event('features', AgentFeatures),
    event('changes', z.object({ changes: z.array(Change) })),
    event('verified', Verdict),
    event('error', ErrorInfo),
    event('done', Receipt),
  ])
  .meta({ id: 'TurnEvent' });
export type TurnEvent = z.infer<typeof TurnEvent>;

export type EventName = TurnEvent['event'];
/** An event before the log has numbered it. */
export type NewEvent<Name extends EventName = EventName> = {
  [N in Name]: Omit<Extract<TurnEvent, { event: N }>, 'id'>;
}[Name];
