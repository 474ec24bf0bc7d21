import { basename, resolve } from 'node:path';
import { workspacePath } from '../../platform/paths.ts';
import type { Repository } from '../../snapshots/entry.ts';
import { parentPath } from '../../snapshots/names.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import { bytesOf, type Version } from '../../snapshots/version.ts';

const MAX_POINTER_BYTES = 4096;

/** The repositories whose `.git` is among `entries`. One that came and went within a turn is in no snapshot of the disk. */
export async function repositoriesAmong(
  snapshots: Snapshots,
  entries: Map<string, Version>,
): Promise<Repository[]> {
  const found: Repository[] = [];
  for (const [path, version] of entries) {
    if (!version || basename(path) !== '.git' || path.startsWith('/')) continue;
    const worktree = parentPath(path);
    if (version.type === 'folder') found.push({ worktree, gitFolder: path, commonFolder: path });
    if (version.type !== 'file' || version.size > MAX_POINTER_BYTES) continue;
    const target = /^gitdir: (.+)/.exec(String(await bytesOf(snapshots, version)))?.[1];
    if (!target) continue;
    const gitFolder = workspacePath(snapshots.root, resolve(snapshots.root, worktree, target));
    found.push({ worktree, gitFolder, commonFolder: gitFolder.replace(/\/worktrees\/[^/]+$/, '') });
  }
  return found;
}
