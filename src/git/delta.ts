import { snapshotTree } from '../snapshots/version.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { GitSpan } from './folders.ts';
import { addedLines, GitReader, logCommit, logMessage, logSeconds, STASH } from './reader.ts';
import { changedRefs, isWorktreeRef, sameLog } from './refs/store.ts';
import { REMOTES, sortRemoteRefs } from './remote-refs.ts';

/** What a span did to a repository, less what its other worktrees did meanwhile. */
export interface GitDelta {
  before: GitReader;
  after: GitReader;
  /** Those whose value or reflog changed. */
  refs: string[];
  /** Reflog lines, oldest first. `before` has what other worktrees stashed or dropped. */
  stash: {
    before: string[];
    after: string[];
    /** The newest entry's commit, if the ref has stopped naming it. */
    unnamed?: string;
  } | null;
  /** Remote-tracking refs. */
  pushed: string[];
  /** Those of `refs` that track a remote which is still there, though perhaps without that branch. */
  dropped: string[];
  /** The history was cut short. That stays, since what was fetched may lack its parents. */
  shallow: boolean;
}

export async function readDelta(snapshots: Snapshots, span: GitSpan): Promise<GitDelta> {
  const [before, after] = [span.before, span.after].map(
    (id) => new GitReader(snapshots, snapshotTree(snapshots, id), span.commonFolder),
  ) as [GitReader, GitReader];
  const shallow = span.changes.some(
    ({ role, name, before }) => role === 'object' && name === 'shallow' && !before,
  );
  const delta: GitDelta = { before, after, refs: [], stash: null, pushed: [], dropped: [], shallow };
  if (!span.changes.some(({ role }) => role === 'ref')) return delta;
  const [was, is] = [await before.store(), await after.store()];
  if (!was.isReadable || !is.isReadable) return delta;

  const siblings = await siblingActivity(span, delta);
  const remote: string[] = [];
  for (const name of await changedRefs(was, is)) {
    if (name === STASH || isWorktreeRef(name) || name.startsWith('refs/prefetch/')) continue;
    if (!was.refs.has(name) && !is.refs.has(name)) continue;
    if (name.startsWith(REMOTES)) remote.push(name);
    else if (!siblings.branches.has(name) || !is.refs.has(name)) delta.refs.push(name);
  }
  delta.refs.sort();
  const { local, pushed, dropped } = await sortRemoteRefs(delta, remote, siblings.branches);
  Object.assign(delta, { refs: [...delta.refs, ...local], pushed, dropped });
  delta.stash = await ownStash(delta, siblings.busyBranches);
  return delta;
}

/** The branches that other worktrees had checked out, and those of the worktrees that did anything. */
async function siblingActivity({ worktrees, changes }: GitSpan, delta: GitDelta) {
  const { before, after } = delta;
  const branches = new Set<string>();
  const busyBranches = new Set<string>();
  const changed = new Set(changes.map(({ path }) => path));
  const ours = new Set(worktrees.map(({ gitFolder }) => gitFolder));
  for (const folder of new Set([...before.worktreeFolders(), ...after.worktreeFolders()])) {
    if (ours.has(folder)) continue;
    const visited = (await addedLines(delta, 'HEAD', folder)).flatMap(
      (line) => /^checkout: moving from (\S+) to (\S+)/.exec(logMessage(line))?.slice(1) ?? [],
    );
    const busy =
      changed.has(`${folder}/index`) ||
      !(await sameLog(await before.store(folder), await after.store(folder), 'HEAD'));
    const heads = [await before.position(folder), await after.position(folder)].filter(
      ({ branch, commit }) => branch ?? commit,
    );
    for (const branch of [
      ...heads.map(({ branch }) => branch),
      ...visited.map((name) => `refs/heads/${name}`),
    ]) {
      if (branch) branches.add(branch);
      if (busy && after.tree.entry(folder)) busyBranches.add(branch ?? 'refs/heads/(no branch)');
    }
  }
  // The HEAD of a bare repository, or a worktree forced onto our branch, does not make that branch theirs.
  for (const folder of ours) {
    for (const { branch } of [await before.position(folder), await after.position(folder)]) {
      branches.delete(branch ?? '');
      busyBranches.delete(branch ?? 'refs/heads/(no branch)');
    }
  }
  return { branches, busyBranches };
}

/** All worktrees share one stash, and only an entry's message says on which branch it was made. */
async function ownStash({ before, after }: GitDelta, theirBranches: Set<string>) {
  const [was, is] = [await before.stash(), await after.stash()];
  const isTheirs = (line: string) =>
    theirBranches.has(`refs/heads/${/^(?:WIP on|On) ([^:]+):/.exec(logMessage(line))?.[1]}`);
  const [had, has] = [new Set(was.map(logCommit)), new Set(is.map(logCommit))];
  const without = [
    ...was.filter((line) => !isTheirs(line) || has.has(logCommit(line))),
    ...is.filter((line) => isTheirs(line) && !had.has(logCommit(line))),
  ];
  const isSame = without.map(stashEntry).join('\n') === is.map(stashEntry).join('\n');
  const newest = logCommit(is.at(-1) ?? '');
  const names = async (reader: GitReader) => (await reader.refs()).get(STASH) === newest;
  const unnamed = (await names(before)) && !(await names(after)) ? newest : undefined;
  return isSame && !unnamed ? null : { before: without, after: is, unnamed };
}

/** Git rewrites a line's first field when the entry before it is dropped. */
const stashEntry = (line: string) => line.slice(line.indexOf(' '));

/** The commits of the stash entries that came, that went, and whose text or ref was edited. */
export function stashChanges({ stash }: GitDelta) {
  const [was, is] = [new Set(stash?.before.map(logCommit)), new Set(stash?.after.map(logCommit))];
  const entries = new Set(stash?.before.map(stashEntry));
  // `git stash store` can give a commit another text too, but with another time.
  const made = (line: string) => `${logCommit(line)} ${logSeconds(line)}`;
  const times = new Set(stash?.before.map(made));
  const edited = stash?.after.filter((line) => times.has(made(line)) && !entries.has(stashEntry(line)));
  return {
    added: [...is.difference(was)],
    dropped: [...was.difference(is)],
    edited: [...new Set(edited?.map(logCommit).concat(stash?.unnamed ?? []))],
  };
}
