// Remote-tracking refs mirror the remote, which undo does not reach. What a fetch or a push did to them stays.
import { sameEntry } from '../snapshots/entry.ts';
import { addedLines, type GitReader, logMessage } from './reader.ts';

export const REMOTES = 'refs/remotes/';

export interface RemoteRefs {
  pushed: string[];
  /** Changed here alone, so they go back. A deleted one may be the last name of its commits. */
  local: string[];
  /** Those of them that were deleted while their remote stayed, which may have lost the branch too. */
  dropped: string[];
}

const WELL_FORMED = /^([0-9a-f]{40}|[0-9a-f]{64}|ref: .+)$/;
const isRename = (line: string) => logMessage(line).startsWith('remote: renamed');
/** `git update-ref` leaves no message. */
const isRewrite = (line: string) => !line.includes('\t') || logMessage(line).startsWith('filter-branch');

function tracked(name: string) {
  const [remote, ...rest] = name.slice(REMOTES.length).split('/');
  return { remote: remote!, branch: rest.join('/') };
}

/** Sorts the refs that changed. `theirBranches` are those of other worktrees. */
export async function sortRemoteRefs(
  readers: { before: GitReader; after: GitReader },
  names: string[],
  theirBranches: Set<string>,
): Promise<RemoteRefs> {
  const { before, after } = readers;
  const sorted: RemoteRefs = { pushed: [], local: [], dropped: [] };
  if (names.length === 0) return sorted;
  const config = await after.text(after.shared('config'));
  const remotes = new Set(config.matchAll(/\[remote "(.+?)"\]/g).map(([, name]) => name));
  const fetched = await fetchedBranches(readers);
  const fetchedInPart = new Set<string>();
  for (const name of (await after.refs()).keys()) {
    if (!name.startsWith(REMOTES)) continue;
    const { remote, branch } = tracked(name);
    if (branch !== 'HEAD' && !fetched?.has(branch)) fetchedInPart.add(remote);
  }
  for (const name of names) {
    const { remote, branch } = tracked(name);
    const value = (await after.refs()).get(name);
    if (!value) {
      const hasRemote = remotes.has(remote);
      // A fetch that prunes lists every branch that stays.
      if (hasRemote && fetched && !fetched.has(branch) && !fetchedInPart.has(remote)) continue;
      sorted.local.push(name);
      if (hasRemote && branch !== 'HEAD') sorted.dropped.push(name);
      continue;
    }
    const target = /^ref: (.+)/.exec(value)?.[1];
    const lines = await addedLines(readers, target ?? name);
    // A renamed ref brings its whole log along.
    const moves = lines.slice(lines.findLastIndex(isRename) + 1);
    const isRepointed = target && ((await before.refs()).get(name) ?? value) !== value;
    if (!WELL_FORMED.test(value) || isRepointed || (lines.length > 0 && moves.every(isRewrite)))
      sorted.local.push(name);
    else if (
      !target &&
      !theirBranches.has(`refs/heads/${branch}`) &&
      moves.some((line) => logMessage(line) === 'update by push')
    )
      sorted.pushed.push(name);
  }
  return sorted;
}

/** What a fetch in this span found on the remote; null if none ran. */
async function fetchedBranches({ before, after }: { before: GitReader; after: GitReader }) {
  const written = after
    .worktreeFolders()
    .map((folder) => `${folder}/FETCH_HEAD`)
    .filter((log) => after.tree.entry(log) && !sameEntry(before.tree.entry(log), after.tree.entry(log)));
  if (written.length === 0) return null;
  const text = (await Array.fromAsync(written, (log) => after.text(log))).join('');
  return new Set(text.matchAll(/\tbranch '(\S+)' of /g).map(([, branch]) => branch));
}
