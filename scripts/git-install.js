// To install from a git URL, npm clones the project and runs `npm install` in the clone, which runs `prepare`.
// Then it runs `prepare` again, packs the clone, unpacks it in its place and deletes the clone.
//
// Under `--global` the inner install is global too. It installs no packages in the clone, and it replaces the
// package's global folder, with all that is in it, by a link to the clone. `bundleDependencies` in package.json
// is there for this: npm unpacks a package that has any before it puts the other dependencies in that folder.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

const { env } = process;

/** Whether the inner install runs this script. The run before packing is given the clone's absolute path. */
export const isInnerInstall = () =>
  Boolean(env._PACOTE_NO_PREPARE_) && !isAbsolute(env.npm_package_resolved ?? '');

/** Gives the outer install its folder back, if the inner one has put a link to the clone there. */
export function removeGlobalLink() {
  const lib = process.platform === 'win32' ? '' : 'lib';
  const folder = join(env.npm_config_global_prefix, lib, 'node_modules', env.npm_package_name);
  if (!existsSync(folder) || realpathSync(folder) !== realpathSync('.')) return;
  unlinkSync(folder);
  mkdirSync(folder);
}
