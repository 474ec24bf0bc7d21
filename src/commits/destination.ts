import type { PullRequestRequest } from '../contract/commit.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { Repository } from './repository.ts';
import { positionIn, type Work } from './work.ts';

export interface Destination {
  remote: string;
  branch: string;
  base: string;
  /** The workspace is on a branch that others share, or on none, and moves to `branch` for its commit. */
  switches: boolean;
  /** The commit of each branch of the remote. */
  branches: Map<string, string>;
}

const SLUG_LENGTH = 40;

/** Where to push, by git's own settings and by what the remote has now. */
export async function findDestination(
  work: Work,
  repository: Repository,
  request: PullRequestRequest,
): Promise<Destination> {
  const current = await repository.branch();
  const { remote, fork } = await findRemotes(repository, current);
  const destination = await destinationOn(remote, work, repository, request, current);
  if (!fork) return destination;
  const tracked = await repository.lookUp(['config', '--get', `branch.${destination.branch}.merge`]);
  return tracked === `refs/heads/${destination.branch}` && destination.branch === current
    ? destination
    : destinationOn(fork, work, repository, request, current);
}

async function destinationOn(
  remote: string,
  work: Work,
  repository: Repository,
  request: PullRequestRequest,
  current: string | null,
): Promise<Destination> {
  const listed = await repository.attempt(['ls-remote', '--symref', '--', remote, 'HEAD', 'refs/heads/*']);
  if (!listed.ok) {
    repository.throwIfCancelled();
    throw usageError(
      'remote_unreachable',
      sentence`The remote ${remote} could not be read:\n${work.mask.text(listed.said())}`,
      'Check its address and your login with `git fetch`.',
    );
  }
  const refs = String(listed.stdout);
  const branches = new Map(refs.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm).map(([, id, name]) => [name!, id!]));
  const main =
    /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(refs)?.[1] ??
    ['main', 'master'].find((name) => branches.has(name));

  // Tasks start on one branch, so each needs a name of its own there.
  const shared = work.task && (await positionIn(work.snapshots, work.task.start.task)).branch;
  const base = request.base ?? (shared && branches.has(shared) ? shared : main);
  if (base === undefined || !branches.has(base))
    throw usageError(
      'no_base',
      sentence`The remote ${remote} has no branch ${base ?? current ?? 'main'} to merge into.`,
      'Push that branch first, or name another as the base.',
    );
  const isOwn = current !== null && ![base, main, shared].includes(current);
  const branch = request.branch ?? (isOwn ? current : proposeBranch(work));
  const isValid =
    !branch.startsWith('-') &&
    branch !== 'HEAD' &&
    (await repository.lookUp(['check-ref-format', `refs/heads/${branch}`])) !== null;
  if (!isValid || branch === base || branch === main)
    throw usageError(
      'bad_branch',
      sentence`"${branch}" cannot be the branch of a pull request.`,
      'Give a valid branch name, other than that of the base or the default branch.',
    );
  return { remote, branch, base, branches, switches: !work.task && !isOwn };
}

/**
 * `gh repo fork` names the fork `origin`, and leaves the branches tracking `upstream`. There, a branch goes to `fork`
 * unless it tracks one of its own name.
 */
async function findRemotes(repository: Repository, branch: string | null) {
  const remotes = (await repository.line(['remote'])).split('\n').filter(Boolean);
  const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`];
  const configured = await Promise.all(keys.map((key) => repository.lookUp(['config', '--get', key])));
  const remote = [...configured, 'origin', remotes.length === 1 ? remotes[0] : null].find(
    (name) => name && remotes.includes(name),
  );
  const isOnlyTracked = remote === 'upstream' && !configured.slice(0, -1).includes(remote);
  if (remote) return { remote, fork: isOnlyTracked && remotes.includes('origin') ? 'origin' : undefined };
  throw usageError(
    'no_remote',
    sentence`The repository in ${repository.top} has no remote to push to.`,
    'Add one with `git remote add origin URL`.',
  );
}

function proposeBranch({ task, title, turns, mask }: Work) {
  if (task) return `chimera/${task.name}`;
  const words = mask
    .text(title)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, SLUG_LENGTH);
  return `chimera/${`${words}-${turns[0]!.session_id.slice(0, 4)}`.replace(/^-+|(?<=-)-/g, '')}`;
}
