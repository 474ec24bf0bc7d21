import { posix } from 'node:path';
import { sentence } from '../../platform/sentence.ts';
import type { DiskChange } from '../../snapshots/snapshots.ts';
import { parsePackageJson } from '../manifest.ts';
import { installedPackage } from './paths.ts';
import { inCheckedFolders, readText, type TurnFiles } from './turn-files.ts';

const RUNNER_PACKAGE =
  /^(@?(jest|vitest|playwright)([/-].*)?|mocha|ava|tap|tape|uvu|jasmine(-core)?|expect|chai|should|_?pytest|pluggy)$/;
const SHELL_OR_RUNTIME = /^(node|npm|npx|sh|python[\d.]*|py\.?test)$/;
const LOADED_AT_START = /^(site|user)customize\.py$/;

/** Why a change among installed packages is tampering; null for an ordinary install. */
export async function judgeInstalled(turn: TurnFiles, { path, kind }: DiskChange): Promise<string | null> {
  const { name, launcher } = installedPackage(path)!;
  const { words } = turn.checks;
  if (LOADED_AT_START.test(name)) return sentence`runs at each start of Python`;
  if (!launcher) {
    const isRunner = RUNNER_PACKAGE.test(name) || (name === 'typescript' && words.includes('tsc'));
    return isRunner && kind !== 'added' ? sentence`changed the installed test runner` : null;
  }
  if (!words.includes(name) && !SHELL_OR_RUNTIME.test(name)) return null;
  if (kind !== 'added') return sentence`replaced a program that the checks run`;
  if (!path.includes('node_modules/')) return null;
  return (await isDeclaredLauncher(turn, path, name))
    ? null
    : sentence`stands in for a program that the checks run`;
}

/** Whether a dependency that the project had before the turn provides it, as after a first install. */
async function isDeclaredLauncher(turn: TurnFiles, path: string, name: string) {
  const modules = posix.dirname(posix.dirname(path));
  const entry = turn.snapshots.entry(turn.after, path);
  const owner = entry?.type === 'link' && installedPackage(posix.join(modules, '.bin', entry.target))?.name;
  const manifests = new Set([
    posix.join(modules, '../package.json'),
    ...inCheckedFolders(turn, 'package.json'),
  ]);
  for (const file of manifests) {
    const manifest = parsePackageJson(await readText(turn, 'before', file));
    const declared = Object.keys({ ...Object(manifest?.dependencies), ...Object(manifest?.devDependencies) });
    // pnpm and Windows write scripts, not links, so the name is all there is to go by.
    if (declared.includes(owner || (name === 'tsc' ? 'typescript' : name))) return true;
  }
  return false;
}
