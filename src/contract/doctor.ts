import { z } from 'zod';
import { AgentStatus } from './agent.ts';
import { PathReason } from './error.ts';
import { SandboxStatus } from './sandbox.ts';

export const ModelProviderStatus = z.object({
  key: z.string(),
  label: z.string(),
  ready: z.boolean(),
  fix: z.string().nullable(),
});
export type ModelProviderStatus = z.infer<typeof ModelProviderStatus>;

export const Doctor = z
  .object({
    version: z.string(),
    node: z.string(),
    external_agents: z.array(AgentStatus),
    model_providers: z.array(ModelProviderStatus).describe('For the native loop.'),
    sandbox: SandboxStatus,
    write_log: z.object({ available: z.boolean(), reason: z.string().nullable() }),
    network_filter: z.object({ available: z.boolean(), reason: z.string().nullable() }),
    config: z.object({ path: z.string(), problems: z.array(PathReason) }),
    store: z.object({
      path: z.string(),
      bytes: z.int(),
      quota_bytes: z.int(),
      workspaces: z.array(z.object({ path: z.string(), bytes: z.int() })),
    }),
  })
  .meta({ id: 'Doctor' });
export type Doctor = z.infer<typeof Doctor>;

export const GcResult = z.object({
  freed_bytes: z.int(),
  bytes: z.int(),
  expired_turns: z.array(z.string()),
});
export type GcResult = z.infer<typeof GcResult>;
