import { z } from 'zod';

export const AgentStatus = z
  .object({
    key: z.string(),
    label: z.string(),
    available: z.boolean(),
    command: z.string(),
    install_hint: z.string().nullable(),
    notes: z.string().nullable(),
  })
  .meta({ id: 'AgentStatus' });
export type AgentStatus = z.infer<typeof AgentStatus>;

const Choice = z.object({ id: z.string(), name: z.string(), description: z.string().nullable() });

/** What an agent declares about itself. A list is empty where it declares nothing. */
export const AgentFeatures = z
  .object({
    modes: z.array(Choice),
    mode: z.string().nullable(),
    models: z.array(Choice),
    model: z.string().nullable(),
    options: z
      .array(Choice.extend({ category: z.string().nullable(), value: z.string(), choices: z.array(Choice) }))
      .optional()
      .describe('Its other settings, such as how hard it thinks.'),
    commands: z.array(z.object({ name: z.string(), description: z.string(), hint: z.string().nullable() })),
    images: z.boolean(),
    login: z.array(Choice).describe('The ways to log in.'),
  })
  .meta({ id: 'AgentFeatures' });
export type AgentFeatures = z.infer<typeof AgentFeatures>;
