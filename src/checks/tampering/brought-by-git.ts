// What a branch switch or a pull brings is someone else's edit, and the turn is not judged by it.
import { hash } from 'node:crypto';
import { isAbsolute } from 'node:path';
import { text } from 'node:stream/consumers';
import { gitSpans } from '../../git/changes.ts';
import { readDelta } from '../../git/delta.ts';
import { addedLines, logCommit, logMessage } from '../../git/reader.ts';
import { REMOTES } from '../../git/remote-refs.ts';
import type { ChildPolicy } from '../../sandbox/policy.ts';
import { spawnChild } from '../../sandbox/spawn.ts';
import type { TurnFiles } from './turn-files.ts';

const OBJECT_ID = /^[0-9a-f]{40,}$/;

/** The `paths` whose content came from someone else's commit, as by a pull. None where git cannot tell. */
export async function broughtByGit(
  turn: TurnFiles,
  policy: ChildPolicy,
  paths: string[],
): Promise<Set<string>> {
  const brought = new Set<string>();
  const move = paths.length > 0 && (await findMove(turn));
  if (!move) return brought;
  const options = ['-r', '-z', '--relative', '--no-renames'];
  const differences = await git(turn, policy, ['diff-tree', ...options, move.from, move.to]);
  const ownCommits = await git(
    turn,
    policy,
    ['rev-list', '--ignore-missing', '--stdin'],
    [move.to, ...move.others.map((id) => `^${id}`)],
  );
  const own =
    ownCommits !== null &&
    (await git(
      turn,
      policy,
      ['diff-tree', ...options, '--name-only', '-c', '--root', '--stdin'],
      ownCommits.split('\n'),
    ));
  if (differences === null || typeof own !== 'string') return brought;

  const wanted = new Set(paths).difference(new Set(own.split('\0')));
  for (const [, blob, path] of differences.matchAll(/ (\w+) [A-Z]\0([^\0]+)\0/g)) {
    if (!wanted.has(path!)) continue;
    const bytes = await turn.snapshots.readFile(turn.after, path!);
    const object = bytes && Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]);
    const isAsCommitted = object
      ? hash(blob!.length === 40 ? 'sha1' : 'sha256', object) === blob
      : /^0+$/.test(blob!) && !turn.snapshots.entry(turn.after, path!);
    if (isAsCommitted) brought.add(path!);
  }
  return brought;
}

/** Where the workspace's HEAD went, and the commits that were there before the turn or were fetched in it. */
async function findMove({ snapshots, before, after }: TurnFiles) {
  for (const span of await gitSpans(snapshots, before, after)) {
    const gitFolder = span.worktrees.find(
      ({ worktree }) => worktree === '' || isAbsolute(worktree),
    )?.gitFolder;
    if (gitFolder === undefined) continue;
    const delta = await readDelta(snapshots, span);
    const [from, to] = [await delta.before.position(gitFolder), await delta.after.position(gitFolder)];
    const moves = (await addedLines(delta, 'HEAD', gitFolder)).filter(
      (line) => !line.startsWith(logCommit(line)),
    );
    const did = (what: RegExp) => moves.some((line) => what.test(logMessage(line)));
    // Going back in the history is a way to be rid of a test.
    if (!to.branch || did(/^reset|\(amend\)/) || !did(/^(checkout|pull|merge|rebase)/)) return null;
    if (![from, to].every(({ commit }) => OBJECT_ID.test(commit ?? ''))) return null;
    const madeHere = new Set([...delta.pushed, ...delta.refs]);
    const fetched = [...(await delta.after.refs())].filter(
      ([name]) => name.startsWith(REMOTES) && !madeHere.has(name),
    );
    const others = [...(await delta.before.refs()), ...fetched]
      .map(([, id]) => id)
      .filter((id) => OBJECT_ID.test(id));
    return { from: from.commit!, to: to.commit!, others: [from.commit!, ...others] };
  }
  return null;
}

const GIT_MS = 30_000;

/** Confined as a check is, since a repository's settings can make git run a program. */
async function git({ signal }: TurnFiles, policy: ChildPolicy, args: string[], lines: string[] = []) {
  const argv = ['git', '--no-replace-objects', ...args];
  const inRoot = { ...policy, cwd: policy.workspace };
  const child = await spawnChild(argv, inRoot, { stdio: ['pipe', 'pipe', 'ignore'] }).catch(() => null);
  if (!child) return null;
  const limit = AbortSignal.any([signal, AbortSignal.timeout(GIT_MS)]);
  const stop = () => void child.kill();
  limit.addEventListener('abort', stop);
  child.stdin!.on('error', () => {}).end(lines.flatMap((line) => (line ? `${line}\n` : [])).join(''));
  const [output, { code }] = await Promise.all([text(child.stdout!), child.exited]);
  limit.removeEventListener('abort', stop);
  return code === 0 ? output : null;
}
