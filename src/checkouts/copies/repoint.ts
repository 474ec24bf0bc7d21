// For a copy that no mount puts at the workspace's path: what names that path must lead to the copy instead.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { delimiter, isAbsolute, join, relative } from 'node:path';
import { makeLink } from '../../platform/links.ts';
import { isInside } from '../../platform/paths.ts';
import type { Entry } from '../../snapshots/entry.ts';
import { childPath, systemPath } from '../../snapshots/names.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';

const EDITABLE_INSTALL = /site-packages\/([^/]*\.(pth|egg-link)|_+editable_[^/]*\.py)$/;
const SEARCH_PATHS = ['PATH', 'VIRTUAL_ENV', 'PYTHONPATH', 'NODE_PATH'];

const moved = (path: string, root: string, folder: string) =>
  isAbsolute(path) && isInside(root, path) ? join(folder, relative(root, path)) : path;

/** Absolute links, and a virtual environment's scripts and editable installs. Gives the paths that it changed. */
export async function repointFiles(
  snapshots: Snapshots,
  snapshot: SnapshotId,
  folder: string,
  root = snapshots.root,
) {
  const changed: string[] = [];
  const isEnvironmentScript = (path: string) => {
    const environment = /^(.*\/|)(bin|Scripts)\/[^/]+$/.exec(path)?.[1];
    return environment !== undefined && snapshots.entry(snapshot, `${environment}pyvenv.cfg`) !== null;
  };
  for (const [path, entry] of entriesBelow(snapshots, snapshot, '')) {
    const file = () => systemPath(join(folder, path));
    if (entry.type === 'link') {
      const target = moved(entry.target, root, folder);
      if (target === entry.target) continue;
      await rm(file());
      makeLink(systemPath(target), file());
      changed.push(path);
    } else if (
      entry.type === 'file' &&
      !entry.binary &&
      (EDITABLE_INSTALL.test(path) || isEnvironmentScript(path))
    ) {
      const text = await readFile(file(), 'utf8');
      const repointed = repointText(text, root, folder);
      if (repointed === text) continue;
      await writeFile(file(), repointed);
      changed.push(path);
    }
  }
  return changed;
}

/** In Python source, the backslashes of a Windows path are doubled. */
export function repointText(text: string, root: string, folder: string): string {
  const doubled = (path: string) => path.replaceAll('\\', '\\\\');
  const forms = [root, doubled(root)].map(RegExp.escape).join('|');
  const pattern = new RegExp(String.raw`(?:${forms})(?=[/\\'"\s]|$)`, 'g');
  return text.replace(pattern, (found) => (found === root ? folder : doubled(folder)));
}

function* entriesBelow(
  snapshots: Snapshots,
  snapshot: SnapshotId,
  folder: string,
): Generator<[string, Entry]> {
  for (const entry of snapshots.list(snapshot, folder)) {
    const path = childPath(folder, entry.name);
    if (entry.type !== 'folder') yield [path, entry];
    else if (entry.name !== '.git') yield* entriesBelow(snapshots, snapshot, path);
  }
}

/** An activated virtual environment would otherwise run, and install into, the original's. */
export function repointedVariables(root: string, folder: string): Record<string, string> {
  const entries = SEARCH_PATHS.flatMap((name) => {
    const value = process.env[name]?.split(delimiter).map((path) => moved(path, root, folder));
    return value && value.join(delimiter) !== process.env[name] ? [[name, value.join(delimiter)]] : [];
  });
  return Object.fromEntries(entries);
}
