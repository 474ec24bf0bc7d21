import type { McpServer, SnapshotLimits, StoreLimits, WorkspaceConfig } from '../contract/config.ts';
import type { Allowances } from '../contract/options.ts';

type Defaulted =
  | 'verify_timeout'
  | 'fix'
  | 'write_region'
  | 'sandbox'
  | 'network'
  | 'permissions'
  | 'approval'
  | 'wait'
  | 'max_agents';

/** A turn's options after config and defaults. Allowed paths are absolute. An empty `write_region` is the whole workspace. */
export type Settings = Omit<WorkspaceConfig, Defaulted | keyof Allowances | 'verifier' | 'snapshot'> &
  Required<Pick<WorkspaceConfig, Defaulted>> &
  Allowances & {
    /** Where `verify` came from, for the verdict. */
    verify_source?: string;
    /** An outside agent's options besides its mode and model, by id, as an editor has picked them. */
    agent_options?: Record<string, string>;
    verifier: Allowances;
    mcp_servers: Record<string, McpServer>;
    /** The snapshot engine has the defaults of these two. */
    snapshot: Partial<SnapshotLimits>;
    store: Partial<StoreLimits>;
  };

const noAllowances = (): Allowances => ({
  pass_env: [],
  allow_read: [],
  allow_write: [],
  allow_socket: [],
  allow_host: [],
});

export const defaultSettings = (): Settings => ({
  ...noAllowances(),
  verifier: noAllowances(),
  verify_timeout: 600,
  fix: 0,
  write_region: [],
  sandbox: 'auto',
  network: 'listed',
  permissions: 'allow',
  approval: 'suspicious',
  wait: 30,
  max_agents: 4,
  mcp_servers: {},
  snapshot: {},
  store: {},
});
