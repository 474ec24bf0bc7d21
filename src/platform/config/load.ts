import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { UserConfig, WorkspaceConfig } from '../../contract/config.ts';
import type { Allowances, TurnOptions } from '../../contract/options.ts';
import { expandHome, PROJECT_CONFIG, userConfigFile } from '../paths.ts';
import { realPath } from '../real-path.ts';
import { defaultSettings, type Settings } from '../settings.ts';
import { readConfig } from './read.ts';
import { splitByTrust } from './tighten.ts';
import { digestOf, isTrusted } from './trust.ts';

export interface ProjectConfig {
  path: string;
  text: string;
  /** What `trustProject` takes. */
  digest: string;
  trusted: boolean;
  /** The keys that are not used until it is trusted. */
  waiting: string[];
}

/**
 * Later layers win: defaults, the user's config, the project's, the user's for this workspace, the
 * turn's options. Allowances and denied tools add up. A turn's relative paths start at `cwd`.
 */
export async function loadSettings(
  workspace: string,
  options: TurnOptions = {},
  cwd = workspace,
): Promise<{ settings: Settings; project: ProjectConfig | null }> {
  const { workspaces = {}, ...user } = (await readConfig(userConfigFile(), 'user'))?.config ?? {};
  let settings = withLayer(defaultSettings(), user, workspace, 'config');

  const file = await readConfig(join(workspace, PROJECT_CONFIG), 'project');
  let project: ProjectConfig | null = null;
  if (file) {
    const digest = digestOf(file.text);
    const trusted = isTrusted(workspace, digest);
    const { safe, waiting } = trusted
      ? { safe: file.config, waiting: [] }
      : splitByTrust(file.config, settings);
    settings = withLayer(settings, safe, workspace, PROJECT_CONFIG);
    project = { path: file.path, text: file.text, digest, trusted, waiting };
  }

  for (const [path, layer] of Object.entries(workspaces)) {
    if (namesWorkspace(path, workspace)) settings = withLayer(settings, layer, workspace, 'config');
  }
  return { settings: withLayer(settings, options, cwd, '--verify'), project };
}

/** Whether a key of `workspaces` in the user's config means this workspace. */
export function namesWorkspace(key: string, workspace: string) {
  const path = resolve(homedir(), expandHome(key));
  return realPath(path) === workspace;
}

function withLayer(
  below: Settings,
  given: WorkspaceConfig & Pick<UserConfig, 'store'>,
  base: string,
  source: string,
): Settings {
  const layer: typeof given = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== undefined),
  );
  const approval = layer.posture?.approval ?? layer.approval ?? below.approval;
  return {
    ...below,
    ...layer,
    ...addAllowances(below, layer, base),
    // A layer that names an agent in either way replaces both keys.
    ...((layer.agent ?? layer.agent_command) && {
      agent: layer.agent ?? 'custom',
      agent_command: layer.agent_command ?? below.agent_command,
    }),
    ...(layer.verify !== undefined && { verify_source: source }),
    ...(layer.deny_tools && { deny_tools: union(below.deny_tools, layer.deny_tools) }),
    ...(layer.roles && { roles: { ...below.roles, ...layer.roles } }),
    approval,
    posture: { ...below.posture, ...layer.posture, approval },
    verifier: addAllowances(below.verifier, layer.verifier ?? {}, base),
    mcp_servers: { ...below.mcp_servers, ...layer.mcp_servers },
    snapshot: { ...below.snapshot, ...layer.snapshot },
    store: { ...below.store, ...layer.store },
  };
}

const union = (a: string[] = [], b: string[] = []) => [...new Set([...a, ...b])];

export function addAllowances(
  below: Partial<Allowances>,
  layer: Partial<Allowances>,
  base: string,
): Allowances {
  const absolute = (paths: string[] = []) => paths.map((path) => resolve(base, expandHome(path)));
  return {
    pass_env: union(below.pass_env, layer.pass_env),
    allow_read: union(below.allow_read, absolute(layer.allow_read)),
    allow_write: union(below.allow_write, absolute(layer.allow_write)),
    allow_socket: union(below.allow_socket, absolute(layer.allow_socket)),
    allow_host: union(below.allow_host, layer.allow_host),
  };
}
