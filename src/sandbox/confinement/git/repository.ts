import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { isRepositoryRoot } from '../../../platform/find-workspace.ts';
import { expandHome, foldersUpward } from '../../../platform/paths.ts';
import { namesIn, realPath, smallFileText, statIfPresent } from '../../../platform/real-path.ts';

export interface Repository {
  /** The top of the work tree, which may lie above the workspace. */
  root: string;
  /** Holds the objects, config and hooks. */
  gitFolder: string;
}

/** The values of one key, whatever its section. */
export const configValues = (config: string, key: string) =>
  [...config.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?([^"\\r\\n#;]+)`, 'gim'))].map((match) =>
    match[1]!.trim(),
  );

const pointer = (file: string) =>
  realPath(resolve(dirname(file), smallFileText(file).replace('gitdir:', '').trim()));

/**
 * The repository around a workspace. Its git folder becomes writable, and a turn could plant a `.git`
 * that points anywhere, so a folder elsewhere counts only if it belongs to this work tree.
 */
export function findRepository(workspace: string): Repository | null {
  const root = foldersUpward(workspace).find(isRepositoryRoot);
  if (!root || (root !== workspace && root === realPath(homedir()))) return null;
  const entry = join(root, '.git');
  const folder = statIfPresent(entry)?.isFile() ? pointer(entry) : realPath(entry);
  // Even with no HEAD, or one turn could remove it to unguard the hooks for the next.
  if (folder === entry) return { root, gitFolder: folder };
  if (!folder || !statIfPresent(join(folder, 'HEAD'))) return null;
  if (basename(dirname(folder)) === 'worktrees') {
    const common = dirname(dirname(folder));
    const pointsBack = pointer(join(folder, 'gitdir')) === entry && statIfPresent(join(common, 'objects'));
    return pointsBack ? { root, gitFolder: common } : null;
  }
  const config = smallFileText(join(folder, 'config'));
  const [workTree] = configValues(config, 'worktree');
  const belongs = workTree
    ? realPath(resolve(folder, workTree)) === root
    : basename(folder) !== '.git' && configValues(config, 'bare').includes('false');
  return belongs ? { root, gitFolder: folder } : null;
}

/** Every file and folder from which git takes commands to run for this repository. */
export function gitSettings({ root, gitFolder }: Repository): string[] {
  const config = smallFileText(join(gitFolder, 'config'));
  return [
    ...(statIfPresent(join(root, '.git'))?.isFile() ? [join(root, '.git')] : []),
    ...settingsIn(gitFolder),
    ...configValues(config, 'hooksPath').map((path) => resolve(root, expandHome(path))),
    ...configValues(config.match(/^\s*\[include[^[]*/gim)?.join('') ?? '', 'path').map((path) =>
      resolve(gitFolder, expandHome(path)),
    ),
    // Each install rewrites husky's folder, which only runs the writable scripts beside it.
  ].filter((path) => path !== root && path !== join(root, '.husky/_'));
}

export function settingsIn(gitFolder: string, depth = 0): string[] {
  const below = (name: string) => namesIn(join(gitFolder, name)).map((entry) => join(gitFolder, name, entry));
  // A submodule's name may hold slashes, so its git folder can lie several levels down.
  if (depth > 0 && !statIfPresent(join(gitFolder, 'HEAD')))
    return depth > 8 ? [] : below('.').flatMap((folder) => settingsIn(folder, depth + 1));
  return [
    ...['hooks', 'config', 'config.worktree', 'commondir'].map((name) => join(gitFolder, name)),
    ...below('worktrees').flatMap((folder) => [join(folder, 'commondir'), join(folder, 'config.worktree')]),
    ...(depth > 8 ? [] : below('modules').flatMap((folder) => settingsIn(folder, depth + 1))),
  ];
}
