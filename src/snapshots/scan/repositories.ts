// Finds git's folders from its files alone: running git could run what a repository configures.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { foldersUpward, isInside, workspacePath } from '../../platform/paths.ts';
import { gitFoldersOf } from '../diff.ts';
import type { PendingSnapshot } from './pending-snapshot.ts';
import type { Entry, Repository } from '../entry.ts';
import { absolutePath, childPath } from '../names.ts';
import { readSmallFile } from '../small-file.ts';

/** Each repository in the workspace, after the one that contains it unless its root has its own. */
export function findRepositories(root: string, pending: PendingSnapshot, top: Entry | null): Repository[] {
  const found: Repository[] = [];
  const visit = (path: string, folder: Entry | null) => {
    if (folder?.type !== 'folder' || folder.repositories === 0) return;
    for (const child of pending.children(folder)) {
      if (child.name !== '.git') visit(childPath(path, child.name), child);
      // Like git, this passes over an empty one, such as a sandbox's mount point.
      else if (child.type === 'folder' ? child.entries > 0 : child.type !== 'uncovered') {
        const repository = repositoryAt(root, absolutePath(root, path), child.type === 'folder');
        if (repository) found.push(repository);
      }
    }
  };
  visit('', top);
  if (found.some(({ worktree }) => worktree === '')) return found;
  const containing = foldersUpward(dirname(root))
    .map((folder) => repositoryAt(root, folder, false))
    .find(Boolean);
  return containing ? [containing, ...found] : found;
}

/** The folders to capture beside the workspace, none inside another. */
export function outsideFolders(repositories: Repository[], earlier: string[]): string[] {
  const folders = [...new Set([...earlier, ...gitFoldersOf(repositories)])].filter((path) =>
    isAbsolute(path),
  );
  return folders.filter((path) => !folders.some((other) => other !== path && isInside(other, path))).sort();
}

function repositoryAt(root: string, worktree: string, hasOwnFolder: boolean): Repository | null {
  const dotGit = join(worktree, '.git');
  const gitFolder = hasOwnFolder ? dotGit : (asGitFolder(dotGit) ?? pointedTo(dotGit, 'gitdir: '));
  if (!gitFolder) return null;
  const commonFolder = pointedTo(join(gitFolder, 'commondir'), '') ?? gitFolder;
  return {
    worktree: workspacePath(root, worktree),
    gitFolder: workspacePath(root, gitFolder),
    commonFolder: workspacePath(root, commonFolder),
  };
}

function pointedTo(file: string, prefix: string): string | null {
  const text = readSmallFile(file);
  return text?.startsWith(prefix)
    ? asGitFolder(resolve(dirname(file), text.slice(prefix.length).trimEnd()))
    : null;
}

// An agent can write a pointer, and must not get just any folder copied by that.
function asGitFolder(folder: string): string | null {
  const has = (name: string) => existsSync(join(folder, name));
  return has('HEAD') && (has('objects') || has('commondir')) ? realpathSync.native(folder) : null;
}
