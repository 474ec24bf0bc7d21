import { dirname, join, resolve } from 'node:path';
import type { PathReason } from '../contract/error.ts';
import { isInside, workspacePath } from '../platform/paths.ts';
import { realPath } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';
import type { EntryChange } from '../snapshots/entry.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { isFormatKey, isHarmlessKey } from './confinement/git/config-keys.ts';
import { findRepository, gitSettings } from './confinement/git/repository.ts';
import { PROJECT_SETTINGS } from './confinement/workspace-rules.ts';

/** These stay writable, since editing them is ordinary work. */
const OTHER_SETTINGS: Record<string, string> = {
  '.husky': 'git',
  '.githooks': 'git',
  '.pre-commit-config.yaml': 'git',
  'lefthook.yml': 'git',
  '.lefthook.yml': 'git',
  '.envrc': 'direnv',
  'mise.toml': 'mise',
  '.mise.toml': 'mise',
  '.vscode/tasks.json': 'VS Code',
  '.vscode/mcp.json': 'VS Code',
  '.cursor/mcp.json': 'Cursor',
  '.cursor/hooks.json': 'Cursor',
  '.gemini/.env': 'Gemini CLI',
};
const SETTINGS = Object.entries({ ...PROJECT_SETTINGS, ...OTHER_SETTINGS });
const ANY_SETTING = new RegExp(
  `(^|/)(${SETTINGS.map(([name]) => RegExp.escape(name)).join('|')})(/|$)`,
  'iu',
);

const MAX_CONFIG_BYTES = 2 ** 20;

/** New or changed settings that will run code later, outside the sandbox. */
export async function findHazards(
  snapshots: Snapshots,
  before: SnapshotId,
  after: SnapshotId,
): Promise<PathReason[]> {
  const changes = (await snapshots.diff(before, after)).filter(
    (change) => change.after && change.after.type !== 'folder',
  );
  if (changes.length === 0) return [];
  const indirect = indirectSettings(snapshots.root);
  const hazards: PathReason[] = [];
  const leadsToIndirect = new RegExp(`^(${indirect.map(([name]) => RegExp.escape(name)).join('|')})(/|$)`);
  const mayBeHazard = ({ path, after, git }: EntryChange) =>
    git || after?.type === 'link' || ANY_SETTING.test(path) || leadsToIndirect.test(path);
  for (const change of changes.filter(mayBeHazard)) {
    const reason = change.git ? await gitHazard(snapshots, change) : settingsHazard(change, indirect);
    if (reason) hazards.push({ path: change.path, reason });
  }
  return hazards.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Settings that go by another name: the folder of `core.hooksPath`, an included config, the target of a link. */
function indirectSettings(root: string): [path: string, reader: string][] {
  const repository = findRepository(root);
  return [
    ...(repository ? gitSettings(repository) : []).map((path) => [path, 'git'] as const),
    ...SETTINGS.map(([name, reader]) => [join(root, name), reader] as const),
  ].map(([path, reader]) => [workspacePath(root, realPath(path) ?? path), reader]);
}

function settingsHazard({ path, after }: EntryChange, indirect: [string, string][]): string | null {
  // Packages ship such files, and nothing reads them there.
  if (/(^|\/)(node_modules|site-packages)\//.test(path)) return null;
  const padded = `/${path.toLowerCase()}/`;
  const isLinkedFolder = (name: string) => after?.type === 'link' && padded.endsWith(`/${dirname(name)}/`);
  const [, reader] =
    SETTINGS.find(([name]) => padded.includes(`/${name}/`) || isLinkedFolder(name)) ??
    indirect.find(([name]) => `${path}/`.startsWith(`${name}/`)) ??
    [];
  return reader ? sentence`${reader} runs commands from it later, outside the sandbox` : null;
}

async function gitHazard(snapshots: Snapshots, { path, before, after }: EntryChange): Promise<string | null> {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const inside = path.slice(Math.max(0, path.lastIndexOf('.git/')));
  if (/(^|\/)(refs|logs|objects)\//.test(inside) && !inside.includes('/modules/')) return null;
  if (/(^|\/)hooks(\/[^/]+)?$/.test(inside))
    return name.endsWith('.sample') ? null : sentence`git runs this hook later, outside the sandbox`;
  if (!['.git', 'commondir', 'config', 'config.worktree'].includes(name)) return null;

  const redirects = sentence`git will take its config and hooks from the place that this names`;
  if (after?.type !== 'file' || after.size > MAX_CONFIG_BYTES) return redirects;
  const read = async (entry: typeof before) =>
    entry?.type === 'file' && entry.size <= MAX_CONFIG_BYTES
      ? Buffer.concat(await Array.fromAsync(snapshots.readContent(entry))).toString()
      : '';
  const text = await read(after);
  if (name === '.git') {
    // A new worktree or submodule leads into a git folder of the workspace, which is judged for itself.
    const target = realPath(resolve(snapshots.root, dirname(path), text.replace('gitdir:', '').trim())) ?? '';
    const ordinary =
      isInside(snapshots.root, target) &&
      /(^|\/)\.git\/(worktrees|modules)\//.test(workspacePath(snapshots.root, target));
    return ordinary && !before ? null : redirects;
  }
  if (name === 'commondir')
    return /\/worktrees\/[^/]+\/commondir$/.test(path) && text.trim() === '../..' ? null : redirects;
  const known = new Set(configEntries(await read(before)).map(({ line }) => line));
  const keys = configEntries(text)
    .filter(
      ({ key, line }) =>
        !known.has(line) && (!(isHarmlessKey(key) || isFormatKey(key)) || line.includes('::')),
    )
    .map(({ key }) => key);
  if (keys.length === 0) return null;
  return sentence`sets ${[...new Set(keys)].slice(0, 5).join(', ')}, by which git may run a command later, outside the sandbox`;
}

/** Each key as `section.name`, and its `line` with the subsection and value. */
export function configEntries(config: string): { key: string; line: string }[] {
  let section = '';
  return config.split('\n').flatMap((raw) => {
    // A key may follow its header on the same line.
    const [, headers, rest] = /^((?:\s*\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])*)\s*(.*)/s.exec(raw)!;
    if (headers) section = headers.match(/\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\]/g)!.at(-1)!;
    const name = /^[a-z][\w-]*/i.exec(rest!)?.[0];
    const key = `${/[\w-]+/.exec(section)?.[0]}.${name}`.toLowerCase();
    return name ? [{ key, line: section + rest!.trim() }] : [];
  });
}
