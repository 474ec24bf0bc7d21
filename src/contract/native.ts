import { z } from 'zod';

const text = z.string().trim().min(1);

/** The turn options that only the native loop reads. */
export const NativeOptions = z.strictObject({
  posture: z
    .strictObject({
      reach: z.enum(['read_only', 'workspace', 'workspace_shell']),
      approval: z.enum(['always', 'suspicious', 'never']),
    })
    .partial()
    .describe(
      '`reach` is `read_only`, `workspace` (adds the file tools) or `workspace_shell` (adds commands; the default). `approval` is as the key of that name.',
    ),
  max_steps: z
    .int()
    .positive()
    .describe('The most model calls, over all roles and `fix` rounds. By default, 200.'),
  max_usd: z
    .number()
    .positive()
    .describe('No model call starts once this much is spent. Refused for a model with no known price.'),
  context_budget: z
    .int()
    .min(1000)
    .describe(
      "Tokens of context at which older messages are summarised. By default, 75% of the model's window and at most 200,000.",
    ),
  allow_tools: z.array(text).describe('Offer only these tools: names or globs.'),
  deny_tools: z.array(text).describe('Withhold these tools: names or globs.'),
  allow_network: z.boolean().describe('Lets the shell use the network.'),
  allow_fetch: z.array(text).describe('Private or loopback hosts that fetch_url may reach.'),
  repo_map: z.boolean().describe('Give the model a map of the project. On by default.'),
  profile: z.enum(['economy', 'balanced', 'max']).describe('A set of models for the roles.'),
  roles: z
    .strictObject({ explore: text, plan: text, edit: text, review: text })
    .partial()
    .describe('The model for `explore`, `plan`, `edit` or `review`.'),
  fuse: z
    .union([z.boolean(), z.array(text).min(2).max(8)])
    .describe('Let a panel of models make the plan: true, or a list of the models.'),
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
