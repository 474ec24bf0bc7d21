// pnpm picks its store by trying a hard link, which fails across the sandbox's mounts. It would then pick another
// store than outside, and each side would refuse the other's `node_modules`.
import { dirname, isAbsolute, join } from 'node:path';
import { expandHome, foldersUpward } from '../../platform/paths.ts';
import { smallFileText, statIfPresent } from '../../platform/real-path.ts';
import { inHome, inXdg } from './home-folders.ts';

const storeNamedIn = (file: string) =>
  /^(?:store-dir\s*=|storeDir\s*:)\s*["']?([^"'\r\n]+)/m.exec(smallFileText(file))?.[1]?.trim();

const deviceOf = (path: string) => foldersUpward(path).map(statIfPresent).find(Boolean)?.dev;

/** The store that pnpm uses outside. `isChosen`: some setting names a store, so pnpm need not be told. */
export function pnpmStore(workspace: string): { path: string; isChosen: boolean } {
  const { env } = process;
  const isMac = process.platform === 'darwin';
  const settings =
    isMac && !env.XDG_CONFIG_HOME ? inHome('Library/Preferences/pnpm') : inXdg('CONFIG', 'pnpm');
  const users = [
    env.pnpm_config_store_dir,
    env.PNPM_CONFIG_STORE_DIR,
    env.npm_config_store_dir,
    ...[join(settings, 'config.yaml'), join(settings, 'rc'), inHome('.npmrc')].map(storeNamedIn),
  ].find(Boolean);
  if (users && isAbsolute(expandHome(users))) return { path: expandHome(users), isChosen: true };

  // A turn can write the project's settings, so what they name is not opened.
  const isChosen =
    !!users || ['pnpm-workspace.yaml', '.npmrc'].some((name) => storeNamedIn(join(workspace, name)));
  const usual = join(env.PNPM_HOME || (isMac ? inHome('Library/pnpm') : inXdg('DATA', 'pnpm')), 'store');
  const device = deviceOf(workspace);
  if (device === deviceOf(usual)) return { path: usual, isChosen };
  // On another disk, pnpm keeps a store as near to that disk's top as it may write.
  const onDisk = [...foldersUpward(dirname(workspace))].filter((folder) => deviceOf(folder) === device);
  const own = onDisk.map((folder) => join(folder, '.pnpm-store')).findLast(statIfPresent);
  return own ? { path: own, isChosen } : { path: usual, isChosen: true };
}
