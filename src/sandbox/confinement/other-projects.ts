// The secret files of the user's other projects: those beside the workspace, and those that Chimera has worked in.
import { type Dirent, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { isInside } from '../../platform/paths.ts';
import { ifPresent, realPath, smallFileText } from '../../platform/real-path.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import type { ChildPolicy } from '../policy.ts';
import { findRepository } from './git/repository.ts';
import type { Rules } from './rules.ts';

/** Every child's start pays for the search and for each mount, so both are bounded. The top folders come first. */
const MAX_FOLDERS = 1500;
const MAX_FILES = 200;
/** As in `apps/web/.env`. */
const MAX_DEPTH = 2;
const PROJECT_SIGN =
  /^(\.git|package\.json|pyproject\.toml|Cargo\.toml|go\.mod|Gemfile|composer\.json|pom\.xml)$/;
const NO_PROJECT = /^(\.|node_modules$)/;
const NOT_SEARCHED = /^(\.|(node_modules|vendor|venv|target|dist|build|tests?|testdata|fixtures|docs?)$)/;

let knownWorkspaces = (): string[] => [];

export const setKnownWorkspaces = (list: () => string[]) => void (knownWorkspaces = list);

const entriesOf = (folder: string): Dirent[] =>
  ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
const foldersAmong = (entries: Dirent[], skipped = NOT_SEARCHED) =>
  entries.flatMap((entry) =>
    entry.isDirectory() && !skipped.test(entry.name) ? join(entry.parentPath, entry.name) : [],
  );

/** It is public, and `~/.npmrc` or git's config may name it as a company's authority. */
function isCertificate(path: string) {
  const text = path.endsWith('.pem') ? smallFileText(path) : '';
  return text.includes('-----BEGIN CERTIFICATE-----') && !/-----BEGIN (?!CERTIFICATE-----)/.test(text);
}

/** Says whether a real path is such a file, at any depth, and gives the folders of the projects. */
export function otherProjects(
  { workspace: files, task, allow }: ChildPolicy,
  variables: Record<string, string>,
) {
  const workspace = task?.origin ?? files;
  const own = findRepository(workspace)?.root ?? workspace;
  const parent = dirname(own);
  const home = realPath(homedir())!;
  // The folders beside a project at the top are the system's.
  const beside =
    parent === dirname(parent) || own === home ? [] : foldersAmong(entriesOf(parent), NO_PROJECT);
  const projects = [...new Set([...(ifPresent(knownWorkspaces) ?? []), ...beside])].filter(
    (folder) => !isInside(own, folder) && !isInside(folder, home),
  );
  // A worktree's `.env` is often a link to that of the main one.
  const linked = entriesOf(workspace).flatMap((entry) =>
    entry.isSymbolicLink() && isSecretFile(entry.name) ? join(workspace, entry.name) : [],
  );
  const named = Object.values(variables).filter((value) => value.startsWith('/') && isSecretFile(value));
  const wanted = [
    own,
    ...[...allow.allow_read, ...allow.allow_write, ...linked, ...named].flatMap(
      (path) => realPath(path) ?? [],
    ),
  ];
  const isSecret = (path: string) =>
    isSecretFile(path) &&
    !wanted.some((folder) => isInside(folder, path)) &&
    projects.some((folder) => path.startsWith(`${folder}/`)) &&
    !isCertificate(path);
  return { projects, isSecret };
}

export function hideOtherProjects(
  rules: Rules,
  policy: ChildPolicy,
  variables: Record<string, string>,
): void {
  const { projects, isSecret } = otherProjects(policy, variables);
  const isVisible = (path: string) => rules.at(path).subject === 'system';
  const queue = projects.filter(isVisible).map((folder) => ({ folder, depth: 0 }));
  let hidden = 0;
  for (const [index, { folder, depth }] of queue.entries()) {
    if (index >= MAX_FOLDERS) break;
    const entries = entriesOf(folder);
    for (const entry of entries.filter(({ name }) => isSecretFile(name))) {
      const path = join(folder, entry.name);
      if (entry.isFile() && isSecret(path) && isVisible(path) && hidden++ < MAX_FILES)
        rules.set(path, 'hidden', 'credentials');
    }
    const isProject = entries.some(({ name }) => PROJECT_SIGN.test(name));
    if (isProject || entries.some(({ name }) => isSecretFile(name))) rules.guard(folder, isSecret);
    if (depth < MAX_DEPTH && (depth > 0 || isProject))
      queue.push(...foldersAmong(entries).map((below) => ({ folder: below, depth: depth + 1 })));
  }
}
