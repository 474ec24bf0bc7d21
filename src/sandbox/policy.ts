import { isAbsolute, join, relative } from 'node:path';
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
  /** Set where `workspace` is a task's folder. If `mounted`, the child finds it at `origin` too, and starts there. */
  task?: { origin: string; mounted: boolean; agentFolder: string };
  /** The file in which the child's git notes its ref changes. */
  gitTrace?: string;
  /** Folders that the child alone finds at `path`, beside what is there. Only where mounts exist. */
  addedFolders?: { path: string; source: string }[];
}

export type FilteredPolicy = ChildPolicy & Required<Pick<ChildPolicy, 'filter'>>;

type View = Pick<ChildPolicy, 'workspace' | 'task'>;

const rebased = (path: string, from: string, to: string) =>
  isAbsolute(path) && isInside(from, path) ? join(to, relative(from, path)) : path;

/** The name by which a task's child knows a path of the task's folder. */
export const seenPath = ({ workspace, task }: View, path: string) =>
  task?.mounted ? rebased(path, workspace, task.origin) : path;

/** The reverse: what a task's child means by a path. A `..` stays, since it applies after the links before it. */
export const meantPath = ({ workspace, task }: View, path: string) =>
  task?.mounted && `${path}/`.startsWith(`${task.origin}/`)
    ? workspace + path.slice(task.origin.length)
    : path;

/** Where the host has what the child finds at `path`. */
export function hostPath(policy: View & Pick<ChildPolicy, 'copy'>, path: string) {
  const meant = meantPath(policy, path);
  return policy.copy ? rebased(meant, policy.workspace, policy.copy) : meant;
}
