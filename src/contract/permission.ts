import { z } from 'zod';

export const Permission = z
  .object({
    id: z.string(),
    title: z.string(),
    kind: z.enum(['read', 'edit', 'execute', 'fetch', 'leave_plan', 'other']),
    paths: z.array(z.string()),
    detail: z.string().nullable().describe('The command, patch, URL or plan that is asked about.'),
    folder: z.string().optional().describe("Where the command runs, if not in the turn's own folder."),
    host: z.string().optional().describe('The host that a connection waits for, as `allow_host` takes it.'),
    edits: z
      .array(z.object({ path: z.string(), patch: z.string() }))
      .optional()
      .describe('The patch, file by file. Only while the request is pending.'),
    answer: z.enum(['pending', 'allowed', 'denied']),
    by: z.enum(['auto', 'user', 'policy']).nullable(),
    reason: z.string().nullable().describe('Why it was asked, or refused.'),
    armed_by: z.string().nullable().describe('The untrusted source that made it need approval.'),
  })
  .meta({ id: 'Permission' });
export type Permission = z.infer<typeof Permission>;

export const PermissionAnswer = z.strictObject({ allow: z.boolean() });

export const TaintSource = z
  .object({ kind: z.enum(['web', 'mcp', 'memory']), source: z.string() })
  .meta({ id: 'TaintSource' });
export type TaintSource = z.infer<typeof TaintSource>;
