import { closeSync, openSync, renameSync, rmSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import type { Committed } from '../contract/commit.ts';
import { ChimeraError, systemCode, usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { type CommitPlan, outdated } from './plan-commit.ts';
import { type Repository, sameBlob } from './repository.ts';
import { restage } from './restage.ts';
import type { Work } from './work.ts';

/** The `git gc` that follows a commit would see only the second index, and prune what the user has staged. */
const NO_MAINTENANCE = ['-c', 'maintenance.auto=false', '-c', 'gc.auto=0'];

/**
 * Does what `git commit FILE` does: it commits from a second index while it holds the lock of the real one, which
 * then gets the same change. No file of the work tree is written.
 */
export async function makeCommit(work: Work, repository: Repository, plan: CommitPlan): Promise<Committed> {
  using lock = lockIndex(repository.gitFolder);
  if ((await repository.head()) !== plan.head) throw outdated();
  const branch = await repository.branch();
  const staged = await repository.copyIndex();
  const restaged = await restage(work, repository, plan, staged);
  await repository.keep(plan.files);
  await repository.keep(restaged);
  await repository.setInIndex(staged, restaged);
  await lock.prepare(staged);

  const input = plan.preview.message;
  const result = await repository.attempt(
    [...NO_MAINTENANCE, 'commit', '--quiet', '--cleanup=whitespace', '--file=-'],
    { index: plan.index, input },
  );
  // From here on nothing is cancelled: the index has to follow a commit that was made.
  const settled = repository.uncancellable();
  const commit = await settled.head();
  if (commit === null || commit === plan.head) {
    repository.throwIfCancelled();
    throw usageError(
      'commit_failed',
      sentence`Git made no commit. A hook may have refused it:\n${work.mask.text(result.said())}`,
      'Put that right, then try again.',
    );
  }
  const byHooks = await settled.differences(plan.tree, commit);
  if (byHooks.length > 0) {
    const inIndex = await settled.indexBlobs(staged);
    const unstaged = byHooks.filter(({ path, before }) => sameBlob(before, inIndex.get(path)));
    await settled.setInIndex(staged, new Map(unstaged.map(({ path, after }) => [path, after])));
    await lock.prepare(staged);
  }
  lock.replaceIndex();
  return { commit, branch, changed_by_hooks: byHooks.map(({ path }) => repository.inWorkspace(path)) };
}

function lockIndex(gitFolder: string) {
  const file = join(gitFolder, 'index.lock');
  try {
    closeSync(openSync(file, 'wx'));
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
    throw new ChimeraError('busy', {
      code: 'git_busy',
      message: sentence`Another git command holds ${file}.`,
      fix: 'Wait for it. If none is running, delete that file.',
    });
  }
  let isHeld = true;
  return {
    prepare: (index: string) => cp(index, file, { preserveTimestamps: true }),
    replaceIndex() {
      renameSync(file, join(gitFolder, 'index'));
      isHeld = false;
    },
    [Symbol.dispose]: () => void (isHeld && rmSync(file, { force: true })),
  };
}
