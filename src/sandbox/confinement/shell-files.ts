// A shell's history and start-up files are where people leave keys.
import { basename, isAbsolute, join, resolve } from 'node:path';
import { expandHome, isInside } from '../../platform/paths.ts';
import { namesIn, realPath, smallFileText, statIfPresent } from '../../platform/real-path.ts';
import { credentialsInVariable } from '../credential-values.ts';
import { inHome, inXdg } from './home-folders.ts';
import type { Rules } from './rules.ts';

/** `.bash_history`, `.psql_history`, `.Rhistory`, `.histfile` and their like, and what editors and pagers keep. */
const HISTORY = /^\.(.*history([.-][\w.-]+|~)?|histfile|lesshst|viminfo|(bash|zsh)_sessions)$/i;
const START_UP =
  /^\.((ba|z|k|c|tc)?sh(rc|env|_\w+)|z?profile|zlogin|login|x(profile|sessionrc)|pam_environment|env(rc)?|exports|extra|secrets|aliases|Renviron)([._-][\w.-]+|~)?$/;
const SOURCED = /(?:^|[\s;&|])(?:source|\.)[ \t]+([^\s;&|]+)/gm;
const VALUE = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'|[^\s;&|"'()]+`;
/** In sh; then in fish and csh. */
const ASSIGNMENT = new RegExp(String.raw`(?<![\w$-])([A-Za-z_]\w*)=(${VALUE})`, 'g');
const SET = new RegExp(
  String.raw`(?<=\b(?:set(?: +-[\w-]+)*|setenv|SETUVAR(?: --export)?) +)(\w+)[ \t:]+(${VALUE})`,
  'g',
);
/** Larger ones are programs, such as nvm. */
const MAX_SOURCED_CHARACTERS = 32 * 1024;

/** It still runs. A variable that it set to a secret keeps the value that the shell was given, if any. */
export function withoutSecrets(text: string, path: string): string {
  const isSecret = (name: string, value: string) =>
    !/^"?[$`]/.test(value) &&
    credentialsInVariable(name, value.replace(/^["']|["']$/g, ''), false).length > 0;
  const isShell = !/^\.(env([._-].*)?|pam_environment|Renviron)$/.test(basename(path));
  const unassigned = text
    .replace(ASSIGNMENT, (all, name, value) =>
      isSecret(name, value) ? `${name}=${isShell ? `"\${${name}-}"` : ''}` : all,
    )
    .replace(SET, (all, name, value) =>
      isSecret(name, value) ? `${name} ${path.endsWith('.fish') ? `$${name}` : '""'}` : all,
    );
  const known = Object.entries(process.env).flatMap(([name, value]) =>
    unassigned.includes(value!) ? credentialsInVariable(name, value!, false) : [],
  );
  const nested = [...unassigned.matchAll(/(?<![\w$-])(?=([A-Za-z_]\w*)=["']?([^\s"'$`;]+))/g)].flatMap(
    ([, name, value]) => credentialsInVariable(name!, value!, false),
  );
  const bearers = unassigned.match(/(?<=\bBearer )[\w.~+/=-]{12,}/g) ?? [];
  return [...credentialsInVariable('', unassigned, false), ...known, ...nested, ...bearers].reduce(
    (all, secret) => all.replaceAll(secret, 'hidden'),
    unassigned,
  );
}

const inFolder = (folder: string, pattern: RegExp) =>
  namesIn(folder).flatMap((name) => (pattern.test(name) ? join(folder, name) : []));

/** The file in the home folder that the word after `source` names, if any. */
function sourcedBy(word: string): string[] {
  const variables: NodeJS.ProcessEnv = {
    ZDOTDIR: inHome(),
    ...process.env,
    HOME: inHome(),
    XDG_CONFIG_HOME: inXdg('CONFIG'),
  };
  const expanded = word
    .replace(/["']/g, '')
    .replace(/\$(?:(\w+)|\{(\w+)(?::?-[^}]*)?\})/g, (all, bare, braced) => variables[bare ?? braced] ?? all);
  const path = resolve(inHome(), expandHome(expanded));
  return isInside(inHome(), path) ? [path] : [];
}

export function hideShellSecrets(rules: Rules, workspace: string): void {
  const { HISTFILE = '', ZDOTDIR } = process.env;
  const homes = [inHome(), ZDOTDIR ?? inXdg('CONFIG', 'zsh')];
  // Git would take a covered project file for a changed one.
  const isOutside = (path: string) => isAbsolute(path) && !isInside(workspace, realPath(path) ?? path);
  const guarded = (folder: string, pattern: RegExp) => {
    if (isAbsolute(folder)) rules.guard(folder, (path) => pattern.test(basename(path)));
    return inFolder(folder, pattern);
  };
  const histories = [
    ...homes.flatMap((folder) => guarded(folder, HISTORY)),
    ...['fish/fish_history', 'atuin', 'mcfly', 'powershell/PSReadLine'].map((name) => inXdg('DATA', name)),
    ...['bash/history', 'zsh/history', 'python_history', 'nvim/shada'].map((name) => inXdg('STATE', name)),
    ...guarded(inXdg('CONFIG', 'nushell'), /^history/),
    inHome('.ipython/profile_default/history.sqlite'),
    ...(statIfPresent(HISTFILE)?.isFile() ? [HISTFILE] : []),
  ];
  for (const path of histories.filter(isOutside)) rules.set(path, 'hidden', 'credentials');

  const files = new Set([
    ...homes.flatMap((folder) => guarded(folder, START_UP)).filter((path) => !histories.includes(path)),
    ...['.bashrc.d', '.zshrc.d', '.oh-my-zsh/custom'].flatMap((name) => guarded(inHome(name), /./)),
    ...['fish', 'fish/conf.d', 'environment.d'].flatMap((name) =>
      guarded(inXdg('CONFIG', name), /\.(fish|conf)$|^fish_variables$/),
    ),
  ]);
  const own = files.size;
  let count = 0;
  for (const path of files) {
    const original = smallFileText(path);
    if (++count > own && original.length > MAX_SOURCED_CHARACTERS) continue;
    for (const [, word] of original.matchAll(SOURCED))
      for (const sourced of sourcedBy(word!)) files.add(sourced);
    const text = original && withoutSecrets(original, path);
    if (count <= own) rules.guardFile(path, text);
    if (text !== original && isOutside(path) && rules.at(realPath(path) ?? path).access !== 'hidden')
      rules.set(path, 'hidden', 'credentials', { text });
  }
}
