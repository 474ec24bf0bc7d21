import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { foldersUpward, isInside, PROJECT_CONFIG } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import type { ChildPolicy } from '../policy.ts';
import { findRepository, gitSettings } from './git/repository.ts';
import type { Rules } from './rules.ts';

/** Project files that name commands which run later, unasked and outside the sandbox; and who runs them. */
export const PROJECT_SETTINGS: Record<string, string> = {
  [PROJECT_CONFIG]: 'Chimera',
  '.mcp.json': 'Claude Code',
  '.claude/settings.json': 'Claude Code',
  '.claude/settings.local.json': 'Claude Code',
  '.claude/hooks': 'Claude Code',
  '.gemini/settings.json': 'Gemini CLI',
  '.gemini/hooks': 'Gemini CLI',
  '.codex/config.toml': 'Codex',
  '.codex/hooks.json': 'Codex',
  'opencode.json': 'OpenCode',
  'opencode.jsonc': 'OpenCode',
  '.opencode/opencode.json': 'OpenCode',
  '.opencode/opencode.jsonc': 'OpenCode',
  '.opencode/plugin': 'OpenCode',
  '.opencode/plugins': 'OpenCode',
  '.opencode/tool': 'OpenCode',
  '.opencode/tools': 'OpenCode',
};

const MAX_REGION_MOUNTS = 200;

export function openWorkspaceRules(rules: Rules, { workspace, writableRegion }: ChildPolicy): string[] {
  const repository = findRepository(workspace);
  rules.set(workspace, writableRegion ? 'read' : 'write', 'workspace');
  if (repository) rules.set(repository.gitFolder, writableRegion ? 'read' : 'write', 'git');
  if (writableRegion) openRegion(rules, workspace, writableRegion);
  return repository ? gitSettings(repository) : [];
}

export function projectSettings({ workspace, cwd }: ChildPolicy): string[] {
  const folders = Array.from(foldersUpward(cwd)).filter((folder) => isInside(workspace, folder));
  return folders.flatMap((folder) => Object.keys(PROJECT_SETTINGS).map((name) => join(folder, name)));
}

/** Mounts know no patterns, so they open what matches now, and never more than the region. */
function openRegion(rules: Rules, workspace: string, region: string[]): void {
  const literal = (glob: string) => {
    const whole = glob.replace(/(^|\/)\*\*$/, '');
    return /[*?[\]{}()]/.test(whole) ? null : join(workspace, whole);
  };
  const matches = (glob: string) =>
    globSync(glob, { cwd: workspace, exclude: ['**/node_modules', '**/.git'] }).map((path) =>
      join(workspace, path),
    );
  const isPlain = (path: string | null): path is string =>
    path !== null && isInside(workspace, path) && existsSync(path) && realPath(path) === path;

  const excluded = region.filter((glob) => glob.startsWith('!')).map((glob) => literal(glob.slice(1)));
  // An exclusion that no mount can hold leaves the whole workspace read-only.
  if (region.length === 0 || !excluded.every(isPlain)) return;
  const included =
    region.length === excluded.length ? ['**'] : region.filter((glob) => !glob.startsWith('!'));
  const opened = included
    .flatMap((glob) => literal(glob) ?? matches(glob))
    .filter((path) => isPlain(path) && !excluded.some((folder) => isInside(folder, path)));
  for (const path of opened.slice(0, MAX_REGION_MOUNTS))
    if (rules.at(path).subject === 'workspace') rules.set(path, 'write', 'workspace');
  for (const path of excluded) rules.protect(path, 'workspace');
}
