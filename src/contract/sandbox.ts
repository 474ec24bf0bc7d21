import { z } from 'zod';

export const SandboxUse = z.object({ active: z.boolean(), backend: z.string().nullable() });
export type SandboxUse = z.infer<typeof SandboxUse>;

export const SandboxStatus = z.object({
  available: z.boolean(),
  backend: z.string().nullable(),
  fix: z.string().nullable(),
});
export type SandboxStatus = z.infer<typeof SandboxStatus>;

export const Attribution = z
  .enum(['observed', 'inferred'])
  .describe(
    'observed: the kernel said who wrote each file. inferred: it is judged from times and tool calls.',
  );

export const Blocked = z
  .object({
    reason: z.string().describe('What was withheld, and how that showed.'),
    allow: z.string().describe('The exact option that allows it.'),
  })
  .meta({ id: 'Blocked' });
export type Blocked = z.infer<typeof Blocked>;

export const InsideOnly = z.object({
  key: z.string().describe('A git setting that can run a program, so it applies inside the sandbox only.'),
  command: z.string().describe('Makes it apply outside too.'),
});
export type InsideOnly = z.infer<typeof InsideOnly>;

export const KeptFile = z.object({
  path: z.string().describe('Where the turn wrote it, in a folder that goes with the sandbox.'),
  copy: z.string().describe('Where it is now, for 30 days.'),
});
export type KeptFile = z.infer<typeof KeptFile>;

export const Posture = z
  .object({
    line: z.string(),
    executor: z.enum(['acp', 'native', 'command', 'terminal']),
    workspace: z.string(),
    sandbox: SandboxUse,
    sandbox_off: z.boolean().describe('The user turned the sandbox off; else, if inactive, none works here.'),
    attribution: Attribution,
    writes: z
      .enum(['none', 'region', 'workspace', 'anywhere'])
      .describe('The widest that the turn can write, apart from temp folders, caches and agent state.'),
    write_region: z.array(z.string()).describe('With `writes` other than region, the rest is only flagged.'),
    also_writes: z
      .array(z.string())
      .describe('Writable paths outside the workspace: its git folder, and those that the user allowed.'),
    commands: z
      .enum(['none', 'sandboxed', 'each_approved', 'unconfined'])
      .describe('each_approved: with no sandbox, a person approves every command.'),
    network: z.enum(['open', 'listed', 'closed']).describe('For commands. listed: only the allowed hosts.'),
    no_filter: z.string().nullable().describe('Why the network is open, although it was to be filtered.'),
    requests: z
      .enum(['auto_approved', 'asked', 'denied', 'none'])
      .describe('How permission requests are answered. none: the executor makes none.'),
    taint_gate: z
      .enum(['everything', 'through_chimera', 'none'])
      .describe('What needs approval once untrusted content has entered.'),
  })
  .meta({ id: 'Posture' });
export type Posture = z.infer<typeof Posture>;
