import { join, relative } from 'node:path';
import type { AgentKey, Allowances } from '../contract/options.ts';
import { isInside } from '../platform/paths.ts';
import type { Settings } from '../platform/settings.ts';

/** All that decides a child's environment and sandbox. Plain data, fixed when the child starts. */
export interface ChildPolicy {
  workspace: string;
  cwd: string;
  sandbox: Settings['sandbox'];
  /** The known agent whose variables and state the child gets. */
  agent: AgentKey | null;
  allow: Allowances;
  network: boolean;
  /** With it, the network leads to the listed hosts only, where the sandbox can see to that. */
  filter?: {
    /** The user's own, whose config and remotes count. */
    workspace: string;
    /** Who is told of each host: a conversation's running turn, or for its checks a turn by its own id. */
    watcher: string;
    mcpHosts: string[];
  };
  /** Globs. When set, mounts make the rest of the workspace read-only; an empty list makes all of it so. */
  writableRegion?: string[];
  /** A side copy that stands in for the workspace: at its path where mounts exist, else as the child's folder. */
  copy?: string;
  /** Paths that the copy lacks. The child reads the workspace's own there. */
  bound?: string[];
  /** The file in which the child's git notes its ref changes. */
  gitTrace?: string;
  /** Folders that the child alone finds at `path`, beside what is there. Only where mounts exist. */
  addedFolders?: { path: string; source: string }[];
}

export type FilteredPolicy = ChildPolicy & Required<Pick<ChildPolicy, 'filter'>>;

/** Where the host has what the child finds at `path`. */
export const hostPath = ({ workspace, copy }: Pick<ChildPolicy, 'workspace' | 'copy'>, path: string) =>
  copy && isInside(workspace, path) ? join(copy, relative(workspace, path)) : path;
