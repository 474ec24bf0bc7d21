import { createHash } from 'node:crypto';
import { isInside, workspacePath } from '../platform/paths.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import { readIndex } from '../snapshots/git-index.ts';
import { absolutePath, nameToBytes } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { snapshotTree } from '../snapshots/version.ts';
import { GitReader } from './reader.ts';

/** Whether HEAD went to another commit between two snapshots, and the file at `path` is then as git has it staged. */
export async function wasCheckedOut(
  snapshots: Snapshots,
  { before, after }: Record<'before' | 'after', SnapshotId>,
  path: string,
) {
  const file = absolutePath(snapshots.root, path);
  const [repository] = snapshots
    .repositories(after)
    .map((each) => ({ ...each, top: absolutePath(snapshots.root, each.worktree) }))
    .filter(({ top }) => isInside(top, file))
    .sort((a, b) => b.top.length - a.top.length);
  const content = await snapshots.readFile(after, path);
  if (!repository || !content) return false;
  const { commonFolder, gitFolder, top } = repository;
  const [was, is] = [before, after].map(
    (id) => new GitReader(snapshots, snapshotTree(snapshots, id), commonFolder),
  ) as [GitReader, GitReader];
  if ((await was.position(gitFolder)).commit === (await is.position(gitFolder)).commit) return false;

  const idBytes = await is.idBytes();
  const blob = createHash(idBytes === 32 ? 'sha256' : 'sha1')
    .update(`blob ${content.length}\0`)
    .update(content)
    .digest()
    .toString('latin1');
  const name = nameToBytes(workspacePath(top, file)).toString('latin1');
  const entries = await readIndex(idBytes, (each) => is.bytes(`${gitFolder}/${each}`)).catch(() => []);
  return entries.some((entry) => entry.path === name && entry.content().endsWith(blob));
}
