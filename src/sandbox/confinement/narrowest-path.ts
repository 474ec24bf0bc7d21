// The write log's thread loads this too, so it only reads.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { foldersUpward, isInside } from '../../platform/paths.ts';
import type { Rule } from './rules.ts';

/** `entry`: a name comes, goes or must be new, which takes the folder around it. */
export type Need = 'file' | 'folder' | 'entry';

export interface Opening {
  path: string;
  /** What to make, where the path is missing. */
  kind: 'file' | 'folder';
}

const SHARED_IN_HOME = [
  '.config',
  '.cache',
  '.local/share',
  '.local/state',
  '.local/bin',
  'Library/Caches',
  'Library/Application Support',
];

export const isBareRepository = (folder: string) =>
  ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(folder, name)));

/** A folder that holds much besides what one program needs. */
export const isBroad = (folder: string, workspace: string, home = homedir()) =>
  (dirname(folder) === dirname(dirname(folder)) && existsSync(folder)) ||
  [workspace, ...SHARED_IN_HOME.map((name) => join(home, name))].some((path) => isInside(folder, path));

/** The least that must be writable for a refused write to work. null where that would be a broad folder. */
export function narrowestPath(
  path: string,
  need: Need,
  rule: Pick<Rule, 'path' | 'subject'>,
  { workspace, home }: { workspace: string; home?: string },
): Opening | null {
  if (rule.subject === 'chimera') return null;
  if (rule.subject === 'settings')
    return { path: rule.path, kind: path === rule.path && need !== 'folder' ? 'file' : 'folder' };
  const above = [...foldersUpward(dirname(path))];
  // A repository and a program's cache are each written in many places at once.
  const isCache = rule.subject === 'cache' && rule.path !== path && !isBroad(rule.path, workspace, home);
  const whole = isCache
    ? rule.path
    : (above.find(isBareRepository) ?? above.findLast((folder) => !existsSync(folder)));
  const opening: Opening =
    whole || need === 'entry' ? { path: whole ?? dirname(path), kind: 'folder' } : { path, kind: need };
  return opening.kind === 'folder' && isBroad(opening.path, workspace, home) ? null : opening;
}
