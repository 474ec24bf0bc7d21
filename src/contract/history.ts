import { z } from 'zod';

export const RunningTurnInfo = z
  .object({
    turn_id: z.string(),
    session_id: z.string(),
    workspace: z.string(),
    task: z.string().nullable(),
    race_id: z.string().nullable(),
    agent: z.string().describe('A provider key, "native" or "command".'),
    message: z.string(),
    started_at: z.iso.datetime(),
    phase: z.enum(['working', 'waiting', 'checking']).describe('waiting: a request needs an answer.'),
  })
  .meta({ id: 'RunningTurn' });
export type RunningTurnInfo = z.infer<typeof RunningTurnInfo>;

export const BlameLine = z
  .object({
    line: z.int().describe('From 1.'),
    text: z.string().describe('Without its line end.'),
    turn_id: z.string().nullable().describe('null where no turn wrote it.'),
    session_id: z.string().nullable(),
    agent: z.string().nullable(),
  })
  .meta({ id: 'BlameLine' });
export type BlameLine = z.infer<typeof BlameLine>;
