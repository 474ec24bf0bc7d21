import { isAbsolute } from 'node:path';
import { type EntryChange, onlyModeDiffers, type Repository } from '../snapshots/entry.ts';
import { parentPath } from '../snapshots/names.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';

/** What one span did to the files of one repository. */
export interface GitSpan {
  before: SnapshotId;
  after: SnapshotId;
  commonFolder: string;
  /** Those in or around the workspace. Any other worktree is somebody else's. */
  worktrees: Repository[];
  changes: GitFileChange[];
}

export interface GitFileChange extends EntryChange {
  role: Role;
  /** The git folder of the worktree that it belongs to, else the common one. */
  folder: string;
  /** Relative to `folder`. */
  name: string;
}

/**
 * `object`: never deleted. `setting`: undone like any other file. `scratch`: an operation's own
 * notes (ORIG_HEAD, rebase-merge/), which go with HEAD. `whole`: in a git folder that came or went.
 * `mode`: anything else of which only the permissions changed, undone like a setting.
 */
type Role =
  | 'object'
  | 'setting'
  | 'mode'
  | 'ref'
  | 'head'
  | 'index'
  | 'scratch'
  | 'whole'
  | 'foreign'
  | 'untouched';

const ROLES: [RegExp, Role][] = [
  [/^$|\.lock$|^(FETCH_HEAD|gc\.(pid|log)|info\/refs|fsmonitor--daemon.*|logs)$/, 'untouched'],
  [/^(config|config\.worktree|commondir|gitdir|objects\/info\/alternates)$|^(hooks|info)(\/|$)/, 'setting'],
  [/^(objects|lfs)(\/|$)|^sharedindex\.|^shallow$/, 'object'],
  [/^(logs\/)?refs\/(bisect|worktree|rewritten)(\/|$)/, 'scratch'],
  [/^(logs\/)?refs(\/|$)|^packed-refs$|^reftable(\/|$)/, 'ref'],
  [/^(modules|worktrees)(\/|$)/, 'foreign'],
  [/^HEAD$/, 'head'],
  [/^index$/, 'index'],
];

export const roleOf = (name: string): Role => ROLES.find(([pattern]) => pattern.test(name))?.[1] ?? 'scratch';

const NAMED_BY_CONTENT = /^objects\/(\w\w\/|pack\/.*\.(pack|idx|rev)$)|^lfs\/objects\/|^sharedindex\./;

/** Git never changes an object file, so where one has changed, something else went over them, such as `sed`. */
export function overwrittenObjects({ changes }: GitSpan): GitFileChange[] {
  const changed = changes.filter(({ role, before, after }) => role === 'object' && before && after);
  return changed.some(({ name }) => NAMED_BY_CONTENT.test(name)) ? changed : [];
}

/** Parts a span's changes into those that are undone as plain files and those of each repository's state. */
export function splitGit(
  snapshots: Snapshots,
  before: SnapshotId,
  after: SnapshotId,
  changes: EntryChange[],
) {
  if (!changes.some(({ git }) => git)) return { files: changes, repositories: [] };
  const known = [...snapshots.repositories(after), ...snapshots.repositories(before)];
  const worktrees = new Map(known.map((repository) => [repository.gitFolder, repository]));
  const spans = new Map<string, GitSpan>();
  for (const [commonFolder, some] of Map.groupBy(worktrees.values(), (each) => each.commonFolder))
    spans.set(commonFolder, { before, after, commonFolder, worktrees: some, changes: [] });

  const folders = new Set([...worktrees.keys(), ...spans.keys()]);
  const isFolder = (snapshot: SnapshotId, path: string) => snapshots.entry(snapshot, path)?.type === 'folder';
  const cameOrWent = new Set(
    folders.values().filter((folder) => !isFolder(before, folder) || !isFolder(after, folder)),
  );
  const files: EntryChange[] = [];
  for (const change of changes) {
    const around: string[] = [];
    for (let path = change.git ? change.path : ''; path; path = parentPath(path))
      if (folders.has(path)) around.unshift(path);
    const folder = around.find((each) => cameOrWent.has(each)) ?? around.at(-1);
    if (folder === undefined) {
      if (!isAbsolute(change.path)) files.push(change);
      continue;
    }
    const name = change.path.slice(folder.length + 1);
    let role = cameOrWent.has(folder) ? 'whole' : roleOf(name);
    const ofMainWorktree = ['head', 'index', 'scratch'].includes(role) || name === 'config.worktree';
    if (ofMainWorktree && !worktrees.has(folder)) role = 'foreign';
    if (role !== 'setting' && role !== 'whole' && onlyModeDiffers(change.before, change.after)) role = 'mode';
    const shut = change.before?.type === 'folder' && change.after?.type === 'uncovered';
    if (role === 'setting' || role === 'mode' || shut) files.push(change);
    const span = spans.get(folder) ?? spans.get(worktrees.get(folder)!.commonFolder)!;
    if (role !== 'untouched') span.changes.push({ ...change, role, folder, name });
  }
  return { files, repositories: [...spans.values()].filter((span) => span.changes.length > 0) };
}
