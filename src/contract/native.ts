import { z } from 'zod';

const text = z.string().trim().min(1);

/** The turn options that only the native loop reads. */
export const NativeOptions = z.strictObject({
  posture: z
    .strictObject({
      reach: z.enum(['read_only', 'workspace', 'workspace_shell']),
      approval: z.enum(['always', 'suspicious', 'never']),
    })
    .partial(),
  max_steps: z.int().positive(),
  max_usd: z.number().positive(),
  context_budget: z.int().min(1000).describe('Tokens of context at which the history is compacted.'),
  allow_tools: z.array(text),
  deny_tools: z.array(text),
  allow_network: z.boolean().describe('Lets the shell use the network.'),
  allow_fetch: z.array(text).describe('Private or loopback hosts that fetch_url may reach.'),
  repo_map: z.boolean(),
  profile: z.enum(['economy', 'balanced', 'max']),
  roles: z.strictObject({ explore: text, plan: text, edit: text, review: text }).partial(),
  fuse: z.union([z.boolean(), z.array(text).min(2).max(8)]).describe('true, or the models of the panel.'),
});

export const MemoryFact = z
  .object({
    id: z.int(),
    text: z.string(),
    workspace: z.string().nullable().describe('null for a fact about the user.'),
    tainted_by: z.string().nullable(),
    standing: z.boolean().describe('It goes with every message, not only with those that share its words.'),
    created_at: z.iso.datetime(),
  })
  .meta({ id: 'MemoryFact' });
export type MemoryFact = z.infer<typeof MemoryFact>;
