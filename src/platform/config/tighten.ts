import type { WorkspaceConfig } from '../../contract/config.ts';
import type { Settings } from '../settings.ts';

type Rule<Key extends keyof WorkspaceConfig> = (
  wanted: NonNullable<WorkspaceConfig[Key]>,
  current: Settings,
) => boolean;

const noLooser = <T>(looseToStrict: T[], wanted: T | undefined, current: T) =>
  wanted === undefined || looseToStrict.indexOf(wanted) >= looseToStrict.indexOf(current);

const APPROVALS = ['never', 'suspicious', 'always'];

/** When a project's setting can only restrict a turn. A key with no rule always needs trust. */
const tightens: { [Key in keyof WorkspaceConfig]: Rule<Key> } = {
  $schema: () => true,
  sandbox: (wanted, current) => noLooser(['off', 'auto', 'require'], wanted, current.sandbox),
  network: (wanted, current) => noLooser(['open', 'listed'], wanted, current.network),
  permissions: (wanted, current) => noLooser(['allow', 'ask', 'deny'], wanted, current.permissions),
  approval: (wanted, current) => noLooser(APPROVALS, wanted, current.approval),
  posture: (wanted, current) =>
    noLooser(APPROVALS, wanted.approval, current.approval) &&
    noLooser(
      ['workspace_shell', 'workspace', 'read_only'],
      wanted.reach,
      current.posture?.reach ?? 'workspace_shell',
    ),
  write_region: (_, current) => current.write_region.length === 0,
  deny_tools: () => true,
  allow_network: (wanted) => !wanted,
  timeout: (wanted, current) => wanted <= (current.timeout ?? Infinity),
  max_usd: (wanted, current) => wanted <= (current.max_usd ?? Infinity),
};

/** Splits an untrusted project's config into what applies anyway and the keys that wait for trust. */
export function splitByTrust(config: WorkspaceConfig, current: Settings) {
  const isSafe = ([key, value]: [string, unknown]) =>
    (
      tightens[key as keyof WorkspaceConfig] as ((wanted: unknown, current: Settings) => boolean) | undefined
    )?.(value, current) ?? false;
  const entries = Object.entries(config);
  return {
    safe: Object.fromEntries(entries.filter(isSafe)) as WorkspaceConfig,
    waiting: entries.filter((entry) => !isSafe(entry)).map(([key]) => key),
  };
}
