// A task's files lie in Chimera's state. Its children also find them at the workspace's own path, and start there.
import { dirname, join, relative } from 'node:path';
import { foldersUpward, isInside } from '../../platform/paths.ts';
import { realPath, statIfPresent } from '../../platform/real-path.ts';
import { type ChildPolicy, seenPath } from '../policy.ts';
import { AGENTS } from './agents/known-agents.ts';
import type { Mount } from './backends/mounts.ts';
import type { Rules } from './rules.ts';

/** Agents file their history by the project's path, which all tasks share. So each task has folders of its own for it. */
const historyFolders = ({ task, agent }: ChildPolicy) =>
  (task?.mounted && agent ? AGENTS[agent].history() : []).map((path, index) => ({
    path: realPath(path) ?? path,
    source: join(task!.agentFolder, `${agent}-${index}`),
  }));

/** Where the host has a file of the agent's history, which the agent names by `path`. */
export function historyOnHost(policy: ChildPolicy, path: string) {
  const real = realPath(path) ?? path;
  const folder = historyFolders(policy).find((each) => isInside(each.path, real));
  return folder ? join(folder.source, relative(folder.path, real)) : path;
}

export function separateHistory(rules: Rules, policy: ChildPolicy) {
  const folders = historyFolders(policy);
  for (const { path, source } of folders) rules.set(path, 'write', 'agent', { source, create: true });
  // OpenCode has one database, beside its login.
  if (policy.agent === 'opencode' && folders[0])
    rules.variables.OPENCODE_DB = join(folders[0].path, 'opencode.db');
}

/** Repeats at the workspace's path all that is mounted in the task's folder, in place of what the workspace has. */
export function withTaskView(mounts: Mount[], policy: Pick<ChildPolicy, 'workspace' | 'task'>): Mount[] {
  const { workspace, task } = policy;
  if (!task?.mounted) return mounts;
  const views = [{ from: workspace, to: seenPath(policy, workspace) }];
  // The task's copy of a repository around the workspace lies as far above it.
  const outer = mounts.find(({ subject, path }) => subject === 'git' && !isInside(workspace, path))?.path;
  if (outer && foldersUpward(workspace).some((folder) => folder === dirname(outer))) {
    const to = join(task.origin, relative(workspace, outer));
    if (statIfPresent(to)?.isDirectory()) views.push({ from: outer, to });
  }
  const repeated = views.flatMap(({ from, to }) =>
    mounts
      .filter(({ path }) => isInside(from, path))
      .map((mount) => ({ ...mount, path: join(to, relative(from, mount.path)) })),
  );
  const others = mounts.filter(({ path }) => !views.some(({ to }) => isInside(to, path)));
  return [...others, ...repeated].sort((a, b) => a.path.length - b.path.length);
}
