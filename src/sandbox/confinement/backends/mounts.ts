import { constants, copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { foldersUpward, isInside } from '../../../platform/paths.ts';
import { ifPresent, mayAccess, realPath, statIfPresent } from '../../../platform/real-path.ts';
import { hostPath, type ChildPolicy } from '../../policy.ts';
import type { Rule, Rules } from '../rules.ts';

export interface Mount extends Rule {
  source: string;
  isFolder: boolean;
  /** Changes when the host replaces the file, which also takes the mount away. */
  identity: string;
}

/** The rules that can be mounted now, outermost first. Nothing is ever mounted on a missing workspace path. */
export function planMounts(
  rules: Rules,
  { workspace, copy, bound = [] }: Pick<ChildPolicy, 'workspace' | 'copy' | 'bound'>,
): Mount[] {
  const isBound = (path: string) => bound.some((real) => isInside(real, path));
  const onHost = (path: string) => (isBound(path) ? path : hostPath({ workspace, copy }, path));
  bindReadOnly(rules, bound);
  const mounts = new Map<string, Mount>();
  const enclosing = (path: string) =>
    foldersUpward(dirname(path))
      .map((folder) => mounts.get(folder))
      .find(Boolean);

  function add(rule: Rule) {
    const source = onHost(rule.source ?? rule.path);
    const outer = enclosing(rule.path);
    const covered = outer?.access === 'hidden' || outer?.access === 'scratch';
    if (rule.create && !isInside(workspace, rule.path))
      for (const folder of covered ? [source] : [source, rule.path])
        ifPresent(() => create(folder, rule.create));
    if (rule.seed) ifPresent(() => copyIfNewer(join(rule.path, rule.seed!), join(source, rule.seed!)));
    const stat = statIfPresent(source);
    if (!stat && rule.text === undefined) return;
    if (!covered && rule.source && !statIfPresent(onHost(rule.path))) return;
    if (rule.linkTo && !covered) return;
    // Below a hidden folder there is nothing left to hide, and a mounted file could not be replaced.
    if (
      rule.access === outer?.access &&
      (rule.access === 'hidden' || (rule.access === 'write' && stat?.isFile()))
    )
      return;
    // A folder between could be renamed, mount and all, and a new one put in its place.
    if (outer?.access === 'write' && ![outer.path, '/dev'].includes(dirname(rule.path)))
      add({ path: dirname(rule.path), access: 'write', subject: outer.subject });
    const identity = `${stat?.dev}:${stat?.ino}:${stat?.birthtimeMs}`;
    // Without a mirror around it, as in a folder that the user allowed, the file is read-only.
    const copied = rule.copied && !!outer?.mirror;
    mounts.set(rule.path, { ...rule, source, copied, isFolder: stat?.isDirectory() ?? false, identity });
  }

  for (const rule of rules.list()) {
    // A side copy must not change the real repository.
    const outsideCopy = copy && rule.subject === 'git' && !isInside(workspace, rule.path);
    add(outsideCopy || (rule.access === 'write' && isBound(rule.path)) ? { ...rule, access: 'read' } : rule);
  }
  return [...mounts.values()].sort((a, b) => a.path.length - b.path.length);
}

/** Test runners write to these in `node_modules`, and fail if they cannot. */
const TOOL_CACHES = ['.cache', '.vite', '.vite-temp', '.vitest'];

function bindReadOnly(rules: Rules, paths: string[]) {
  // A link could lead to something hidden.
  const isPlain = (path: string) => rules.at(path).subject === 'workspace' && realPath(path) === path;
  for (const path of paths.filter(isPlain)) {
    rules.set(path, 'read', 'workspace');
    const caches = basename(path) === 'node_modules' ? TOOL_CACHES.map((name) => join(path, name)) : [];
    for (const cache of caches.filter(isPlain)) rules.set(cache, 'scratch', 'workspace');
  }
}

function create(path: string, what: Rule['create']) {
  mkdirSync(what === 'file' ? dirname(path) : path, { recursive: true, mode: 0o700 });
  if (what === 'file') writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
}

/** A child may have left a link at `to`. */
function copyIfNewer(from: string, to: string) {
  if ((statIfPresent(from)?.mtimeMs ?? 0) <= (statIfPresent(to)?.mtimeMs ?? 0)) return;
  rmSync(to, { force: true });
  copyFileSync(from, to, constants.COPYFILE_EXCL);
}

/** The mounts that a running child must still have for its sandbox to be what the policy says. */
export const essentialMounts = (mounts: Mount[]) =>
  mounts
    .filter(({ access, subject }) => subject !== 'cache' && (access !== 'read' || subject === 'settings'))
    // Claude Code rewrites this file all the time, and a copy stays safe.
    .filter(({ path, copied }) => !copied || !path.endsWith('/.claude.json'))
    .map(({ access, path, identity }) => `${access} ${path} ${identity}`);

export const CACHE_VIEW = '.host';

/** The host's name for a path in the view that `foldCacheEntries` makes. */
export const outOfCacheView = (path: string) => path.replace(/\/\.host(?=\/|$)/, '');

/**
 * A mount costs a third of a millisecond, and ~/.cache can have a hundred entries. So those that are
 * only read become links into one read-only view of the real folder, in which the same things are hidden.
 */
export function foldCacheEntries(mounts: Mount[]): Mount[] {
  const caches = mounts.filter(({ access, subject }) => access === 'scratch' && subject === 'cache');
  return caches.reduce((all, cache) => {
    const inside = all.filter(({ path }) => path.startsWith(`${cache.path}/`));
    const inView = (path: string) => join(cache.path, CACHE_VIEW, path.slice(cache.path.length));
    const onlyRead = ({ path, access, subject, linkTo }: Mount) =>
      access === 'read' &&
      subject === 'cache' &&
      !linkTo &&
      !inside.some((deeper) => deeper.path.startsWith(`${path}/`));
    const folded = new Set(inside.filter(onlyRead));
    if (folded.size <= 1) return all;
    const hidden = inside.filter(({ access }) => access === 'hidden');
    return [
      ...all.map((mount) => (folded.has(mount) ? { ...mount, linkTo: inView(mount.path) } : mount)),
      { ...cache, path: inView(cache.path), access: 'read' as const },
      ...hidden.map((mount) => ({ ...mount, path: inView(mount.path) })),
    ];
  }, mounts);
}

/** Root needs no capability to change kernel settings, some of which name programs to run. */
export const mayChangeKernel = () => mayAccess('/proc/sys/kernel/hostname', constants.W_OK);
