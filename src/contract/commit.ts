import { z } from 'zod';
import { PathReason } from './error.ts';
import { sentences } from './sentence.ts';
import { InWorkspace } from './workspace.ts';

const text = z.string().trim().min(1);

export const CommitRequest = InWorkspace.extend({
  session_id: text.optional().describe("Default: the workspace's latest conversation."),
  task: text.optional().describe('In place of `session_id`.'),
  message: text.optional().describe('Default: the proposed one.'),
  except: z.array(z.string().min(1)).optional().describe('Files and folders to leave uncommitted.'),
  accept_hazards: z.boolean().optional().describe('You have read the hazards, so git may run.'),
  digest: text.optional().describe("A preview's. If anything differs from that preview, nothing is done."),
}).meta({ id: 'CommitRequest' });
export type CommitRequest = z.infer<typeof CommitRequest>;

export const PullRequestRequest = CommitRequest.extend({
  title: text.optional(),
  branch: text.optional().describe('The branch to push to.'),
  base: text.optional().describe('The branch to merge into.'),
  draft: z.boolean().optional(),
}).meta({ id: 'PullRequestRequest' });
export type PullRequestRequest = z.infer<typeof PullRequestRequest>;

export const CommitFile = z
  .object({
    path: z.string(),
    kind: z.enum(['added', 'modified', 'deleted']),
    added: z.int().nullable().describe('Lines; null for a binary file.'),
    removed: z.int().nullable(),
  })
  .meta({ id: 'CommitFile' });
export type CommitFile = z.infer<typeof CommitFile>;

export const CommitPreview = z
  .object({
    branch: z.string().nullable().describe('null on a detached HEAD.'),
    message: z.string(),
    files: z.array(CommitFile),
    patch: z.string().nullable().describe('For reading, with secrets masked. null past 1 MiB.'),
    refused: z.array(PathReason).describe('Nothing is committed until each of these is in `except`.'),
    omitted: z.array(PathReason).describe('Changes of the agents that this commit cannot hold.'),
    digest: z.string(),
    sentences,
  })
  .meta({ id: 'CommitPreview' });
export type CommitPreview = z.infer<typeof CommitPreview>;

export const PullRequestPreview = z
  .object({
    commit: CommitPreview.describe('What is committed first. It may have no files.'),
    remote: z.string(),
    branch: z.string(),
    base: z.string(),
    commits: z
      .array(z.object({ id: z.string(), subject: z.string(), paths: z.array(z.string()) }))
      .describe('The earlier commits that the remote lacks, oldest first.'),
    title: z.string(),
    body: z.string(),
    digest: z.string(),
    sentences,
  })
  .meta({ id: 'PullRequestPreview' });
export type PullRequestPreview = z.infer<typeof PullRequestPreview>;

export const Committed = z
  .object({
    commit: z.string(),
    branch: z.string().nullable(),
    changed_by_hooks: z.array(z.string()).describe('Files that differ from the preview.'),
  })
  .meta({ id: 'Committed' });
export type Committed = z.infer<typeof Committed>;

export const PullRequest = z
  .object({
    url: z.string(),
    branch: z.string(),
    commit: z.string().describe('What was pushed.'),
    created: z.boolean().describe('false if the branch had an open pull request already.'),
  })
  .meta({ id: 'PullRequest' });
export type PullRequest = z.infer<typeof PullRequest>;
