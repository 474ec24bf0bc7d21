import { z } from 'zod';
import { TurnOptions, TurnRequest } from './options.ts';
import { UndoRequest } from './undo.ts';
import { VerdictState } from './verdict.ts';

const text = z.string().trim().min(1);
const workspace = text.optional();

export const DevServer = z
  .object({
    port: z.int().describe('Where it listens in the task.'),
    url: z.string().describe('Where you reach it on this machine.'),
  })
  .meta({ id: 'DevServer' });
export type DevServer = z.infer<typeof DevServer>;

export const Task = z
  .object({
    name: z.string(),
    workspace: z.string(),
    path: z.string().nullable().describe('Its folder. null while it has none, as after a race or a drop.'),
    from: z
      .string()
      .nullable()
      .describe('The branch that it was made from; null for the workspace as it was.'),
    race_id: z.string().nullable().describe('Set if it began as an attempt of that race.'),
    status: z
      .enum(['idle', 'working', 'checking', 'waiting', 'error', 'dropped'])
      .describe('waiting: a request needs an answer. error: its latest turn ended with one.'),
    session_id: z.string().nullable().describe('Its latest conversation with an agent, else its latest.'),
    title: z.string().nullable().describe('Of that conversation.'),
    provider: z.string().nullable(),
    turn_id: z.string().nullable().describe('Its latest turn.'),
    verdict: VerdictState.nullable().describe('Of its latest turn that has one and is not undone.'),
    verdict_stale: z.boolean().describe('Files changed while or after those checks ran.'),
    unapplied: z
      .boolean()
      .describe('It holds work that the workspace has not got: files, ignored ones too, or commits.'),
    other_git: z.boolean().describe('It holds a stash entry or a new repository, which no apply brings.'),
    files: z.int().describe('How many files an apply would change, ignored ones aside.'),
    added: z.int().nullable().describe('Lines in those; null where they were not counted.'),
    removed: z.int().nullable(),
    paths: z.array(z.string()).describe('The first 1,000 of those files.'),
    refs: z.array(z.string()).describe('The branches and tags that an apply would bring: refs/heads/main.'),
    overlaps: z
      .array(z.object({ task: z.string(), paths: z.array(z.string()) }))
      .describe('The other tasks whose unapplied work is in the same files.'),
    servers: z
      .array(DevServer)
      .describe('Those that listen in its sandboxes, whichever process started them.'),
    applied_turn: z.string().nullable().describe('The latest turn that applied it and is not undone.'),
    created_at: z.iso.datetime(),
    updated_at: z.iso.datetime(),
  })
  .meta({ id: 'Task' });
export type Task = z.infer<typeof Task>;

export const NewTask = z.strictObject({
  workspace,
  name: text,
  from: text.optional().describe('A branch. By default the task starts from the workspace as it is.'),
});
export type NewTask = z.infer<typeof NewTask>;

const options = TurnOptions.omit({ task: true, task_from: true }).extend({ workspace });

/** For applying a task, and for taking the workspace's later changes into it. Each is a turn, with a turn's options. */
export const TaskMerge = options
  .extend(UndoRequest.pick({ on_conflict: true, seen: true }).shape)
  .meta({ id: 'TaskMerge' });
export type TaskMerge = z.infer<typeof TaskMerge>;

/** By default, the agent of the task's latest conversation resolves the conflicts. */
export const TaskResolve = options
  .extend(
    TurnRequest.pick({ provider: true, provider_command: true, interactive: true, questions: true }).shape,
  )
  .meta({ id: 'TaskResolve' });
export type TaskResolve = z.infer<typeof TaskResolve>;
