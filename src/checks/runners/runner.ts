import { existsSync } from 'node:fs';
import { delimiter, join, posix } from 'node:path';
import type { Folder } from '../packages/snapshot-folder.ts';

export interface FoundCheck {
  command: string;
  /** Where it runs. */
  folder: Folder;
  /** The file in that folder that it was read from. */
  source: string;
  /** It checks types, and runs no tests. */
  types?: boolean;
  /** Nothing says that it will find a test. */
  guessed?: boolean;
  /** The name by which a command for several packages runs it, such as `test`. */
  task?: string;
  /** It only runs that task in every member of the workspace. */
  everyMember?: boolean;
  /** It does that among other things. */
  includesMembers?: boolean;
}

/** What a package says of itself, and of the packages that it needs. */
export interface Dependencies {
  name: string | undefined;
  names: string[];
  /** Relative to the package. */
  paths: string[];
}

/** One language's or tool's way to declare a package and its checks. */
export interface Runner {
  /** The file that makes a folder one of its packages. */
  manifest(folder: Folder): string | undefined;
  /** `changed` is relative to the workspace, and empty where all is to be checked. */
  checks(folder: Folder, source: string, changed: string[]): FoundCheck[];
  /** It runs any language's tests. Beside a package that has its own, it would only repeat them. */
  wraps?: true;
  /** The glob patterns of a workspace's members, if the folder is the root of one. `!` excludes. */
  members?(folder: Folder): string[] | undefined;
  dependencies?(folder: Folder): Dependencies;
  /** What must run first, where other packages use this one's build output and no tool sees to that. */
  build?(folder: Folder): FoundCheck | undefined;
  /** One command that runs some of these members' checks, by the tool's own way to select. */
  select?(root: Folder, checks: FoundCheck[]): { check: FoundCheck; replaces: FoundCheck[] } | undefined;
}

export const WINDOWS = process.platform === 'win32';

/** The folder of PATH that holds a program. */
export const onPath = (program: string) =>
  process.env.PATH?.split(delimiter).find((folder) => folder && existsSync(join(folder, program)));

/** The nearest of these programs. Relative, so that in a side copy it names the copy's own. */
export function projectProgram(folder: Folder, ...routes: string[]) {
  const found = folder.above.flatMap((holder, up) =>
    routes.filter((route) => holder.has(route)).map((route) => '../'.repeat(up) + route),
  )[0];
  if (found === undefined) return undefined;
  return WINDOWS ? found.replaceAll('/', '\\') : found.includes('/') ? found : `./${found}`;
}

/** The outermost folder around a package that `builds` accepts: a part of a build often cannot be built alone. */
export const buildRoot = (folder: Folder, builds: (above: Folder) => unknown) =>
  folder.above.findLast(builds) ?? folder;

/** Names of files and packages come from the project, and must stay one word to the shell. */
export function quote(word: string) {
  if (/^[\w@+=:,./-]+$/.test(word)) return word;
  return WINDOWS ? `"${word.replace(/["%]/g, '')}"` : `'${word.replaceAll("'", `'\\''`)}'`;
}

export const sourcePath = ({ folder, source }: FoundCheck) => posix.join(folder.path, source);
