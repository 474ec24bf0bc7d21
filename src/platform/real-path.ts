// Lookups of paths that never throw, and that `observeLookups` can watch.
import {
  accessSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { foldersUpward, foldName } from './paths.ts';

const MAX_LINKS = 40;

/** What `look` gives, or undefined where the file system refuses: missing, unreadable, or not a folder. */
export function ifPresent<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** `read` is given where what the path holds counts too, and not only what it is. */
type Observer = (path: string, read?: () => string) => void;
let observer: Observer | undefined;

/** Tells `listener` of each path before `work` looks it up through this file. `work` is synchronous. */
export function observeLookups<T>(listener: Observer | undefined, work: () => T): T {
  const outer = observer;
  observer = listener && ((path, read) => observeLookups(undefined, () => listener(path, read)));
  try {
    return work();
  } finally {
    observer = outer;
  }
}

export function statIfPresent(path: string) {
  observer?.(path);
  return ifPresent(() => statSync(path, { throwIfNoEntry: false }));
}

export const mayAccess = (path: string, mode: number) =>
  ifPresent(() => accessSync(path, mode) ?? true) ?? false;

export function namesIn(folder: string): string[] {
  observer?.(folder, () => namesIn(folder).join('/'));
  return ifPresent(() => readdirSync(folder)) ?? [];
}

/** Empty for anything but a small regular file, so that a planted FIFO cannot hang the reader. */
export function smallFileText(path: string): string {
  observer?.(path, () => smallFileText(path));
  const stat = statIfPresent(path);
  return (stat?.isFile() && stat.size < 2 ** 20 && ifPresent(() => readFileSync(path, 'utf8'))) || '';
}

/** A path that names `folder` by another route, as /tmp does /private/tmp on macOS, by the real one. Links inside stay. */
export function rebasedOn(folder: string, path: string): string {
  const alias = [...foldersUpward(path)].findLast((above) => realPath(above) === folder);
  return alias ? join(folder, relative(alias, path)) : path;
}

const otherCase = (letter: string) =>
  letter === letter.toLowerCase() ? letter.toUpperCase() : letter.toLowerCase();

/** Where case does not count, as on a Windows drive in WSL, Linux alone gives a real path back as it was typed. */
export function asSpeltOnDisk(real: string): string {
  const [folder, name] = [dirname(real), basename(real)];
  if (process.platform !== 'linux' || folder === real) return real;
  const respelt = name.replace(/\p{Cased}/u, otherCase);
  if (respelt === name) return join(asSpeltOnDisk(folder), name);
  if (!existsSync(join(folder, respelt))) return real;
  const names = ifPresent(() => readdirSync(folder)) ?? [];
  const listed = names.includes(name) ? name : names.find((each) => foldName(each) === foldName(name));
  return join(asSpeltOnDisk(folder), listed ?? name);
}

let knownPaths: Map<string, string | null> | undefined;

/** Resolves each path only once during `work`, which is synchronous and changes nothing on the disk. */
export function resolvingOnce<T>(work: () => T): T {
  const outer = knownPaths;
  knownPaths = new Map();
  try {
    return work();
  } finally {
    knownPaths = outer;
  }
}

/** Where an absolute path leads, also if its end is missing or a dangling link. null for a loop of links. */
export function realPath(path: string, budget = { links: MAX_LINKS }): string | null {
  observer?.(path);
  const real = knownPaths?.get(path) ?? resolveLinks(path, budget);
  knownPaths?.set(path, real);
  return real;
}

function resolveLinks(path: string, budget: { links: number }): string | null {
  const existing = existsSync(path) && ifPresent(() => asSpeltOnDisk(realpathSync.native(path)));
  if (existing || dirname(path) === path) return existing || path;
  const parent = realPath(dirname(path), budget);
  if (parent === null) return null;
  const entry = join(parent, basename(path));
  if (!ifPresent(() => lstatSync(entry, { throwIfNoEntry: false }))?.isSymbolicLink()) return entry;
  const target = ifPresent(() => readlinkSync(entry));
  if (target === undefined || budget.links-- === 0) return null;
  // Not `join`: a `..` in the target applies after the links before it.
  return realPath(isAbsolute(target) ? target : parent + sep + target, budget);
}
