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
  context_peak_tokens: z.int().nullable(),
  fused: z.boolean(),
  memory_facts_used: z.int(),
  model: z.string().nullable(),
  prompt_tokens: z.int().nullable(),
  completion_tokens: z.int().nullable(),
  usd: z.number().nullable(),
});
export type Usage = z.infer<typeof Usage>;

export const Receipt = z
  .object({
    turn_id: z.string(),
    session_id: z.string(),
    workspace: z.string(),
    task: z.string().nullable().describe('The task that it worked in; null for the workspace itself.'),
    started_at: z.iso.datetime(),
    message: z.string(),
    answer: z.string(),
    executor: ExecutorKind,
    external: z.string().nullable(),
    posture: z.string().describe('The posture line that held for this turn.'),
    stopped_reason: StoppedReason,
    error: ErrorInfo.nullable(),
    attribution: Attribution,
    changes: z.array(Change),
    folders: z.array(FolderChange).describe('Empty folders that came or went, and folders with a new mode.'),
    git: z.array(GitChange),
    calls: z.array(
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
    ),
    hazards: z.array(PathReason),
    uncovered: z.array(PathReason),
    verdict: Verdict,
    rechecked: Verdict.optional().describe(
      'The latest run of its checks on files that had changed since the turn.',
    ),
    fix_rounds: z.int().describe('How many times a failed verdict went back to the agent.'),
    auto_approved: z.array(z.string()),
    permissions: z.array(Permission),
    questions: z.array(Question).optional().describe('What the agent asked, if anything.'),
    refused_writes: z.array(PathReason),
    refused_reads: z.array(PathReason),
    blocked: z.array(Blocked),
    inside_only: z.array(InsideOnly).optional(),
    kept_files: z.array(KeptFile).optional(),
    network: z
      .array(z.object({ host: z.string(), port: z.int(), allowed: z.boolean() }))
      .nullable()
      .describe('What its programs tried to reach. null where that was not watched.'),
    sandbox: SandboxUse,
    env_forwarded: z.array(z.string()),
    env_withheld: z.array(z.string()),
    tainted: z
      .boolean()
      .nullable()
      .describe('null where the executor may have read untrusted content unseen.'),
    taint_sources: z.array(TaintSource),
    ...Usage.shape,
    timing_ms: z.object({ snapshot: z.int(), executor: z.int(), changes: z.int(), verify: z.int() }),
    replaces: z.string().optional().describe('The turn whose message this one is an edit of.'),
    replaced_by: z
      .string()
      .optional()
      .describe('The turn that took its place, after an edit of this or an earlier message.'),
    revert_token: z.string(),
    undone: z.boolean(),
    partly_undone: z.boolean(),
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
