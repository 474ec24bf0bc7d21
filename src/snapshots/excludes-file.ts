// Reads core.excludesFile from git's config files, since git itself is never run: https://git-scm.com/docs/git-config
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expandHome } from '../platform/paths.ts';
import { readSmallFile } from './small-file.ts';

const DEEPEST_INCLUDE = 10;
const LINE =
  /^[ \t]*(?:\[((?:"[^"\n]*"|[^"\]\n])*)\])?[ \t]*(?:([\w-]+)[ \t]*=((?:"(?:\\\r?\n|\\.|[^"\\\n])*"|\\\r?\n|\\.|[^"\\#;\r\n])*))?/gm;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b' };

/** The user's own file of ignore rules, for a repository. Both folders are absolute. */
export function excludesFile(worktree: string, commonFolder: string): string {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM } = process.env;
  const userFolder = join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'git');
  const configs = [
    ...(GIT_CONFIG_NOSYSTEM ? [] : [GIT_CONFIG_SYSTEM ?? '/etc/gitconfig']),
    ...(GIT_CONFIG_GLOBAL
      ? [GIT_CONFIG_GLOBAL]
      : [join(userFolder, 'config'), join(homedir(), '.gitconfig')]),
    join(commonFolder, 'config'),
  ];
  const setting = configs.flatMap((file) => settingIn(file, 0, new Map()) ?? []).at(-1);
  return setting === undefined ? join(userFolder, 'ignore') : resolve(worktree, setting);
}

/** The last setting in a file and those it includes. `known` keeps a file from being read twice. */
function settingIn(file: string, depth: number, known: Map<string, string | undefined>) {
  if (known.has(file) || depth > DEEPEST_INCLUDE) return known.get(file);
  known.set(file, undefined);
  let setting: string | undefined;
  let section = '';
  for (const [, header, name, raw = ''] of readSmallFile(file)?.matchAll(LINE) ?? []) {
    section = header?.trim() ?? section;
    const key = `${section}.${name}`.toLowerCase();
    if (key === 'core.excludesfile') setting = pathIn(raw);
    if (key === 'include.path')
      setting = settingIn(resolve(dirname(file), pathIn(raw)), depth + 1, known) ?? setting;
  }
  known.set(file, setting);
  return setting;
}

const pathIn = (raw: string) =>
  expandHome(
    raw.replace(
      /^[ \t]+|(?<![ \t])[ \t]+$|\\\r?\n|\\(.)|"/g,
      (_, escaped = '') => ESCAPES[escaped] ?? escaped,
    ),
  );
