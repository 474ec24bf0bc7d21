import { z } from 'zod';
import { Change, FolderChange } from './change.ts';
import { ErrorInfo, PathReason } from './error.ts';
import { Permission, TaintSource } from './permission.ts';
import { Question } from './question.ts';
import { Attribution, Blocked, InsideOnly, KeptFile, SandboxUse } from './sandbox.ts';
import { sentences } from './sentence.ts';
import { GitChange } from './undo.ts';
import { Verdict } from './verdict.ts';

export const ExecutorKind = z.enum(['acp', 'native', 'command', 'terminal']);
export type ExecutorKind = z.infer<typeof ExecutorKind>;

export const StoppedReason = z.enum([
  'end_turn',
  'cancelled',
  'error',
  'timeout',
  'interrupted',
  'refusal',
  'max_tokens',
  'max_steps',
  'budget',
]);
export type StoppedReason = z.infer<typeof StoppedReason>;

/** What an executor may know of its own work. Unknown is null, never 0. */
export const Usage = z.object({
  steps: z.int().nullable().describe('Model calls.'),
  context_peak_tokens: z.int().nullable().describe('The largest context that a model call had.'),
  fused: z.boolean().describe('A panel of models made the plan.'),
  memory_facts_used: z.int().describe('How many remembered facts the native loop got.'),
  model: z.string().nullable().describe('The model that answered.'),
  prompt_tokens: z.int().nullable().describe('Tokens sent.'),
  completion_tokens: z.int().nullable().describe('Tokens received.'),
  usd: z.number().nullable().describe('The cost in US dollars.'),
});
export type Usage = z.infer<typeof Usage>;

export const Receipt = z
  .object({
    turn_id: z.string().describe('The turn.'),
    session_id: z.string().describe('Its conversation.'),
    workspace: z.string().describe('The folder that it worked in.'),
    task: z.string().nullable().describe('The task that it worked in; null for the workspace itself.'),
    started_at: z.iso.datetime().describe('When it began.'),
    message: z.string().describe('What you asked.'),
    answer: z.string().describe('What the agent said.'),
    executor: ExecutorKind.describe('What kind of thing ran the turn.'),
    external: z.string().nullable().describe('Which outside agent, if any.'),
    posture: z.string().describe('The posture line that held for this turn.'),
    stopped_reason: StoppedReason.describe('Why it ended.'),
    error: ErrorInfo.nullable().describe('What went wrong: `{code, message, fix}`.'),
    attribution: Attribution,
    changes: z.array(Change).describe('The changed files and links, in path order.'),
    folders: z.array(FolderChange).describe('Empty folders that came or went, and folders with a new mode.'),
    git: z.array(GitChange).describe('What moved in each repository.'),
    calls: z
      .array(
        z.object({
          number: z.int().describe('From 1, as `from_call` takes it.'),
          id: z.string().describe('That of its `tool` events.'),
          title: z.string(),
          paths: z
            .array(z.string())
            .nullable()
            .describe(
              'The files that it changed; an ignored folder ends in `/`. null where authors are inferred.',
            ),
        }),
      )
      .describe("The agent's tool calls, each with the files that it changed."),
    hazards: z
      .array(PathReason)
      .describe('New or changed files that can run code outside the sandbox later.'),
    uncovered: z.array(PathReason).describe('What the snapshot lacks, so that undo cannot restore it.'),
    verdict: Verdict.describe('The result of the checks.'),
    rechecked: Verdict.optional().describe(
      'The latest run of its checks on files that had changed since the turn.',
    ),
    fix_rounds: z.int().describe('How many times a failed verdict went back to the agent.'),
    auto_approved: z.array(z.string()).describe('The requests that were granted without asking.'),
    permissions: z.array(Permission).describe('Every permission request, with its answer.'),
    questions: z.array(Question).optional().describe('What the agent asked, if anything.'),
    refused_writes: z.array(PathReason).describe('Writes that were refused, each with the reason.'),
    refused_reads: z.array(PathReason).describe('Reads that were refused, each with the reason.'),
    blocked: z.array(Blocked).describe('What the sandbox withheld, each with the option that allows it.'),
    inside_only: z
      .array(InsideOnly)
      .optional()
      .describe('Git settings of the turn that apply only inside the sandbox.'),
    kept_files: z
      .array(KeptFile)
      .optional()
      .describe('Results that it left in /tmp, and where they are now.'),
    network: z
      .array(z.object({ host: z.string(), port: z.int(), allowed: z.boolean() }))
      .nullable()
      .describe('What its programs tried to reach. null where that was not watched.'),
    sandbox: SandboxUse.describe('The sandbox that it ran in.'),
    env_forwarded: z.array(z.string()).describe('The variables that were forwarded to it by name.'),
    env_withheld: z.array(z.string()).describe('The secret-looking variables that it did not get.'),
    tainted: z
      .boolean()
      .nullable()
      .describe('The conversation has read untrusted content. null where that may have happened unseen.'),
    taint_sources: z.array(TaintSource).describe('Where that content came from.'),
    ...Usage.shape,
    timing_ms: z
      .object({ snapshot: z.int(), executor: z.int(), changes: z.int(), verify: z.int() })
      .describe('How long each phase took.'),
    replaces: z.string().optional().describe('The turn whose message this one is an edit of.'),
    replaced_by: z
      .string()
      .optional()
      .describe('The turn that took its place, after an edit of this or an earlier message.'),
    revert_token: z.string().describe('Names the turn to the undo and redo routes.'),
    undone: z.boolean().describe('All of it is undone.'),
    partly_undone: z.boolean().describe('Some of it is undone.'),
    undo_kept: z.array(PathReason).optional().describe('What its latest undo left, until it is redone.'),
    running: z
      .literal(true)
      .optional()
      .describe('In a log: the turn has not ended, and this is what it has done so far.'),
    expired: z.boolean().describe('Its snapshots were freed, so it can no longer be undone.'),
    sentences,
  })
  .meta({ id: 'Receipt' });
export type Receipt = z.infer<typeof Receipt>;
