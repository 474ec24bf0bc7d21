// Who changed what between two snapshots, where no write log says.
import { execFile } from 'node:child_process';
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { delimiter, parse } from 'node:path';
import { promisify } from 'node:util';
import type { PathReason } from '../../contract/error.ts';
import { gitArrivals } from '../../git/non-ref-changes.ts';
import { gitSpans } from '../../git/changes.ts';
import { parseGitTrace } from '../../git/trace.ts';
import { isInside } from '../../platform/paths.ts';
import { isPrivateTrace } from '../../sandbox/git-trace.ts';
import type { ChildPolicy } from '../../sandbox/policy.ts';
import type { NewOperation } from '../../store/operations.ts';
import {
  type Evidence,
  unknownDuringExecution,
  unknownDuringVerification,
  withWholeRenames,
} from './file-authors.ts';
import {
  isOwnWorktree,
  unknownInWorktrees,
  unknownRepositories,
  unknownSettings,
} from './repository-authors.ts';
import { gitItemAuthors } from './git-item-authors.ts';
import type { TurnView } from '../record.ts';
import { FILE_CLOCK_MS } from './tool-call-times.ts';

export interface Observations {
  evidence: Omit<Evidence, 'sinceMs'>;
  /** Paths that the executor has written or mentioned since it ended its turn, and when it did end it. */
  late?: { paths: Set<string>; sinceMs: number };
}

/** One operation, with what in it others seem to have written. */
export async function inferOperation(
  turn: TurnView,
  stretch: Pick<NewOperation, 'before' | 'after'> & { kind: 'work' | 'checks' },
  { evidence: observed, late }: Observations,
): Promise<{ operations: NewOperation[]; uncovered: PathReason[] }> {
  const { snapshots, state } = turn;
  const { kind, before, after } = stretch;
  const evidence = { ...observed, sinceMs: Date.parse(turn.receipt.started_at) };
  const changes = await snapshots.compare(before, after, { countsLines: false });
  const git = await gitSpans(snapshots, before, after);
  const arrivals = await gitArrivals(snapshots, git);
  const operation: NewOperation = { ...stretch, inferred: true };
  const uncovered: PathReason[] = [];
  let others: string[];

  if (kind === 'checks') {
    others = unknownDuringVerification(changes, evidence.diedAtMs);
    const isIgnored = snapshots.ignoreTest(before, after);
    for (const { path, worktree, isLinked } of arrivals.repositories) {
      const folder = { path: worktree, before: null, after: snapshots.entry(after, worktree) };
      if (isLinked || !worktree || evidence.diedAtMs || !(await isIgnored(folder))) others.push(path);
    }
    others = others.concat(arrivals.settings.map(({ path }) => path));
    operation.othersGit = true;
  } else {
    const trace = git.length > 0 ? await readGitTrace(state.policy) : null;
    const items = await gitItemAuthors(snapshots, git, evidence, trace);
    Object.assign(operation, { othersGitItems: items.others, inferredGitItems: items.inferred });
    others = unknownDuringExecution(changes, evidence, {
      before: (path) => snapshots.entry(before, path),
      after: (path) => snapshots.entry(after, path),
    });
    others = others.concat(
      unknownRepositories(arrivals, evidence, trace, others),
      await unknownSettings(turn, arrivals, stretch, changes, evidence),
    );
    for (const { path, reason, gitFolder, isAdded, atMs } of arrivals.worktrees)
      if (isOwnWorktree({ gitFolder, isAdded, atMs }, evidence, trace)) uncovered.push({ path, reason });
  }
  others = others.concat(unknownInWorktrees(snapshots, { ...operation, others }, changes, evidence));

  const latePaths = new Set(
    changes
      .filter(({ path, changedAtMs }) => late?.paths.has(path) && changedAtMs >= late.sinceMs - FILE_CLOCK_MS)
      .map(({ path }) => path),
  );
  operation.late = [...latePaths];
  operation.others = [
    ...(await withWholeRenames(snapshots, stretch, changes, new Set(others).difference(latePaths))),
  ];
  return { operations: [operation], uncovered };
}

/** null where the executor had no trace, or has a git that keeps none. */
async function readGitTrace({ gitTrace, workspace }: ChildPolicy) {
  if (!gitTrace || !isPrivateTrace(gitTrace)) return null;
  await using file = await open(gitTrace, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  if ((await file.stat()).size === 0 && !(await gitKeepsTrace(workspace))) return null;
  return await parseGitTrace(file.readLines({ autoClose: false }));
}

/** GIT_TRACE_REFS came with git 2.29. A `git` in the workspace may be the executor's, and is not run. */
async function gitKeepsTrace(workspace: string) {
  const { findIn } = await import('../../platform/find-program.ts');
  const folders = (process.env.PATH?.split(delimiter) ?? []).filter((folder) => !isInside(workspace, folder));
  const git = findIn(folders, 'git');
  const asked = git && promisify(execFile)(git, ['--version'], { cwd: parse(git).root, timeout: 5000 });
  const output = asked
    ? await asked.then(
        ({ stdout }) => stdout,
        () => '',
      )
    : '';
  const [, major, minor] = /(\d+)\.(\d+)/.exec(output) ?? [];
  return Number(major) * 1000 + Number(minor) >= 2029;
}
