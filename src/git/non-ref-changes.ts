// What a span did to repositories other than to their refs, each with its time, from which its author is inferred.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isInside } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import { absolutePath, parentPath, systemPath } from '../snapshots/names.ts';
import { snapshotTree } from '../snapshots/version.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { GitFileChange, GitSpan } from './folders.ts';
import { GitReader } from './reader.ts';

export interface GitArrivals {
  /** Git folders that were made. */
  repositories: { path: string; atMs: number; worktree: string; isLinked: boolean }[];
  /** `atMs` is null for a deletion that has no time of its own. */
  settings: { path: string; name: string; added: boolean; atMs: number | null }[];
  /** Those outside the workspace that were added or removed. */
  worktrees: { path: string; reason: string; gitFolder: string; isAdded: boolean; atMs: number }[];
}

export async function gitArrivals(snapshots: Snapshots, spans: GitSpan[]) {
  const arrivals: GitArrivals = { repositories: [], settings: [], worktrees: [] };
  for (const span of spans) {
    const writtenIn = new Set(span.changes.flatMap(({ path, after }) => (after ? parentPath(path) : [])));
    for (const change of span.changes) {
      const { role, path, name, after: entry } = change;
      if (role === 'setting') {
        const atMs = entry?.ctimeMs ?? deletedAt(snapshots, span, change, writtenIn);
        arrivals.settings.push({ path, name, added: !change.before, atMs });
      } else if (role === 'foreign' && /^worktrees\/[^/]+\/gitdir$/.test(name)) {
        arrivals.worktrees.push(...(await outsideWorktree(snapshots, span, change)));
      } else if (role === 'whole' && name === '' && entry?.type === 'folder') {
        const atMs = Math.min(...snapshots.list(span.after, path).map(({ ctimeMs }) => ctimeMs));
        const { worktree } = span.worktrees.find(({ gitFolder }) => gitFolder === path) ?? span.worktrees[0]!;
        arrivals.repositories.push({ path, atMs, worktree, isLinked: path !== span.commonFolder });
      }
    }
  }
  return arrivals;
}

/** A folder's time is that of a deletion only if nothing else was written there, which git does all day in its own. */
function deletedAt(
  snapshots: Snapshots,
  { after }: GitSpan,
  { path, folder }: GitFileChange,
  writtenIn: Set<string>,
) {
  const parent = parentPath(path);
  return parent === folder || writtenIn.has(parent)
    ? null
    : (snapshots.entry(after, parent)?.ctimeMs ?? null);
}

async function outsideWorktree(snapshots: Snapshots, span: GitSpan, { path, before, after }: GitFileChange) {
  if (before && after) return [];
  const reader = new GitReader(
    snapshots,
    snapshotTree(snapshots, after ? span.after : span.before),
    span.commonFolder,
  );
  const gitFolder = parentPath(path);
  const worktree = dirname(
    resolve(absolutePath(snapshots.root, gitFolder), (await reader.text(path)).trim()),
  );
  const exists = existsSync(systemPath(worktree));
  const dated =
    after ??
    snapshots.entry(span.after, parentPath(gitFolder)) ??
    snapshots.entry(span.after, span.commonFolder);
  if (isInside(snapshots.root, worktree) || !dated || (!after && exists)) return [];
  const branch = (await reader.position(gitFolder)).branch?.replace('refs/heads/', '');
  const stays = sentence`Undo leaves it${branch ? sentence` and its branch ${branch}` : ''}`;
  const reason = !after
    ? 'This worktree was removed. Its files were outside the workspace.'
    : exists
      ? sentence`This worktree was added outside the workspace. ${stays}; \`git worktree remove\` takes it away.`
      : sentence`This worktree was added outside the workspace, and its files are gone, as from the sandbox's own /tmp. ${stays} on record; \`git worktree prune\` forgets it.`;
  return [{ path: worktree, reason, gitFolder, isAdded: !!after, atMs: dated.ctimeMs }];
}
