import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep, win32 } from 'node:path';
import envPaths from 'env-paths';

/** Where Chimera keeps its own files. `CHIMERA_HOME` puts both in one folder. */
export function chimeraFolders(): { state: string; config: string; copies: string } {
  const home = process.env.CHIMERA_HOME;
  if (home) return { state: resolve(home), config: resolve(home), copies: resolve(home) };
  const { data, config } = envPaths('chimera', { suffix: '' });
  // Programs run from copies of a workspace, and the space in "Application Support" breaks a `#!` line.
  return {
    state: data,
    config,
    copies: process.platform === 'darwin' ? join(homedir(), 'Library/chimera') : data,
  };
}

/** Where the launcher in `bin/` keeps compiled code and a private Node. */
export function launcherCache(): string {
  const { cache } = envPaths('chimera', { suffix: '' });
  return isAbsolute(cache) ? cache : join(homedir(), '.cache/chimera');
}

export const PROJECT_CONFIG = '.chimera.jsonc';

export const userConfigFile = () => join(chimeraFolders().config, 'config.jsonc');

/** True for `folder` itself too. Both paths are absolute; links are not followed. */
export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** A path as receipts give it: relative with `/` inside the workspace, else absolute. */
export const workspacePath = (workspace: string, path: string) =>
  isInside(workspace, path) ? relative(workspace, path).replaceAll(sep, '/') : path;

/** The same for two names that macOS or Windows may take for one. */
export const foldName = (name: string) => name.normalize().toUpperCase().toLowerCase();

/**
 * False for a stream (`file:name`), which no snapshot holds, and for a device or a share other than the
 * workspace's: merely looking at a share signs the user in to its host.
 */
export function isPlainWindowsPath(path: string, workspace: string): boolean {
  const plain = win32.normalize(path).replace(/^\\\\\?\\(?=[a-z]:)/i, '');
  const { root } = win32.parse(plain);
  const isForeign = root.startsWith('\\\\') && foldName(root) !== foldName(win32.parse(workspace).root);
  return !isForeign && !plain.slice(root.length).includes(':');
}

export const expandHome = (path: string) => path.replace(/^~(?=$|[\\/])/, () => homedir());

/** `start` and each folder above it, nearest first. */
export function* foldersUpward(start: string): Generator<string> {
  for (let folder = start; ; folder = dirname(folder)) {
    yield folder;
    if (dirname(folder) === folder) return;
  }
}

/** The folder of Chimera's own package.json. */
export const packageRoot = () =>
  foldersUpward(import.meta.dirname).find((folder) => existsSync(join(folder, 'package.json')))!;

/** The file that starts a worker or process: `source` (relative to src/) when run from source, else its bundle. */
export const entryFile = (source: `${string}.entry.ts`, extension = '.cjs') =>
  import.meta.filename.endsWith('.ts')
    ? join(packageRoot(), 'src', source)
    : join(import.meta.dirname, basename(source, '.ts') + extension);
