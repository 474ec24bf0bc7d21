import { closeSync, existsSync, globSync, openSync, readFileSync, readSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { findIn } from '../../platform/find-program.ts';
import { expandHome } from '../../platform/paths.ts';

export interface Located {
  path: string;
  /** Set when the program lies outside PATH: a PATH that also holds its folder. */
  widenedPath?: string;
}

/** Looks on PATH, then where installers put programs: a desktop launcher's PATH lacks those folders. */
export function locateProgram(name: string): Located | null {
  const onPath = findIn(process.env.PATH?.split(delimiter) ?? [], name);
  if (onPath) return { path: onPath };
  const path = findIn(installFolders(), name);
  return path
    ? { path, widenedPath: [process.env.PATH, dirname(path)].filter(Boolean).join(delimiter) }
    : null;
}

export const searchedFolders = () => ['PATH', ...installFolders().filter(existsSync)].join(', ');

const VERSIONED_FOLDERS = [
  '.nvm/versions/node/*/bin',
  '.config/nvm/versions/node/*/bin',
  '{.fnm,.local/share/fnm,Library/Application Support/fnm}/node-versions/*/installation/bin',
  '.asdf/installs/nodejs/*/bin',
  '.local/share/mise/installs/node/*/bin',
];
const HOME_FOLDERS = [
  '.npm-global/bin',
  '.local/bin',
  '.volta/bin',
  '.bun/bin',
  '.yarn/bin',
  '.local/share/pnpm',
  'Library/pnpm',
  '.opencode/bin',
  'AppData/Roaming/npm',
];

function installFolders(): string[] {
  const { NVM_DIR, PNPM_HOME } = process.env;
  const prefix = npmPrefix();
  const folders = [
    prefix && (process.platform === 'win32' ? prefix : join(prefix, 'bin')),
    dirname(process.execPath),
    ...(NVM_DIR ? newestFirst(NVM_DIR, ['versions/node/*/bin']) : []),
    ...newestFirst(homedir(), VERSIONED_FOLDERS),
    PNPM_HOME,
    ...HOME_FOLDERS.map((folder) => join(homedir(), folder)),
    '/usr/local/bin',
    '/opt/homebrew/bin',
    '/home/linuxbrew/.linuxbrew/bin',
  ];
  return [...new Set(folders)].filter((folder): folder is string => Boolean(folder));
}

const newestFirst = (cwd: string, patterns: string[]) =>
  globSync(patterns, { cwd })
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((folder) => join(cwd, folder));

function npmPrefix(): string | undefined {
  const file = join(homedir(), '.npmrc');
  const prefix =
    process.env.npm_config_prefix ??
    process.env.NPM_CONFIG_PREFIX ??
    (existsSync(file) ? /^\s*prefix\s*=\s*"?(.+?)"?\s*$/m.exec(readFileSync(file, 'utf8'))?.[1] : undefined);
  return prefix && expandHome(prefix.replace(/\$\{(\w+)\}/g, (_, name: string) => process.env[name] ?? ''));
}

export function isNodeScript(path: string): boolean {
  const head = Buffer.alloc(80);
  const file = openSync(path, 'r');
  try {
    readSync(file, head);
  } finally {
    closeSync(file);
  }
  return /^#!.*\benv node\r?\n/.test(head.toString());
}
