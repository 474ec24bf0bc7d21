import { z } from 'zod';
import { Provider, TurnOptions } from './options.ts';

const text = z.string().trim().min(1);
const strings = z.record(z.string(), z.string()).describe('`${NAME}` in a value stands for that variable.');
const count = z.int().positive();

/** `type` says nothing new, but servers' own instructions have it. */
export const McpServer = z.union([
  z.strictObject({
    type: z.literal('stdio').optional(),
    command: text,
    args: z.array(z.string()).optional(),
    env: strings.optional(),
  }),
  z.strictObject({
    type: z.literal('http').optional(),
    url: z.url({ protocol: /^https?$/ }),
    headers: strings.optional(),
  }),
]);
export type McpServer = z.infer<typeof McpServer>;

export const SnapshotLimits = z.strictObject({
  exclude: z.array(text).describe('Globs that snapshots leave out. Each match is named as uncovered.'),
  max_files: count.describe('The most files and folders in a workspace.'),
  max_bytes: count.describe('The most bytes in a workspace.'),
  max_file_bytes: count.describe('A larger file is left out of snapshots.'),
  max_depth: count.describe('A deeper folder is left out of snapshots.'),
});
export type SnapshotLimits = z.infer<typeof SnapshotLimits>;

export const StoreLimits = z.strictObject({
  quota_bytes: count.describe('Past this size, the oldest turns expire.'),
  keep_days: count.describe('Turns older than this expire.'),
});
export type StoreLimits = z.infer<typeof StoreLimits>;

export const WorkspaceConfig = TurnOptions.extend({
  $schema: z.string().optional(),
  agent: Provider.optional().describe('The agent for turns that name none.'),
  agent_command: text.optional().describe('The command of any other ACP agent, for turns that name none.'),
  mcp_servers: z
    .record(z.string().regex(/^[\w-]+$/, 'a name has only letters, digits, _ and -'), McpServer)
    .optional()
    .describe('By name: `{command, args, env}` or `{url, headers}`.'),
  snapshot: SnapshotLimits.partial().optional(),
  max_agents: z.int().min(1).max(64).optional().describe('How many agents one Chimera process keeps alive.'),
  spare_copy: z
    .boolean()
    .optional()
    .describe("Prepare the next task's copy of a large workspace in advance. On by default."),
});
export type WorkspaceConfig = z.infer<typeof WorkspaceConfig>;

export const UserConfig = WorkspaceConfig.extend({
  store: StoreLimits.partial().optional(),
  workspaces: z
    .record(z.string(), WorkspaceConfig)
    .optional()
    .describe('Settings for one workspace, by its path.'),
});
export type UserConfig = z.infer<typeof UserConfig>;
