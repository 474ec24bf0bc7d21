import { z } from 'zod';
import { Notice } from './event.ts';
import { Session } from './session.ts';

export const Health = z.object({
  ok: z.literal(true),
  proof: z
    .string()
    .optional()
    .describe('Answers a `challenge`: shows that the server holds the token, before the token is sent.'),
});
export type Health = z.infer<typeof Health>;

export const ServerInfo = z.object({
  version: z.string(),
  workspace: z.string().describe('The default for every route that takes one.'),
  home: z.string(),
});
export type ServerInfo = z.infer<typeof ServerInfo>;

export const SignIn = z.object({
  token: z.string(),
  workspace: z.string().describe('The workspace that the link was made for.'),
});
export type SignIn = z.infer<typeof SignIn>;

export const StartedTurn = z.object({ turn_id: z.string(), session_id: z.string() });
export type StartedTurn = z.infer<typeof StartedTurn>;

export const Activity = z
  .discriminatedUnion('event', [
    z.object({
      event: z.literal('ready').describe('Opens the stream. Read the sessions again: nothing is replayed.'),
      data: z.object({}),
    }),
    z.object({ event: z.literal('session').describe('One is new, or has changed.'), data: Session }),
    z.object({ event: z.literal('session_deleted'), data: z.object({ id: z.string() }) }),
    z.object({
      event: z
        .literal('lists_changed')
        .describe('Read the races, tasks and sessions again: one came or went.'),
      data: z.object({}),
    }),
    z.object({
      event: z.literal('progress').describe('What a turn waits for before it starts.'),
      data: Notice.extend({ workspace: z.string() }),
    }),
  ])
  .meta({ id: 'Activity' });
export type Activity = z.infer<typeof Activity>;
