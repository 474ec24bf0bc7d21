import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, statfsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { text } from 'node:stream/consumers';
import { snapshotsOf } from '../checkouts/checkout.ts';
import { outerRepository, placeInHolder } from '../checkouts/copies/outer-repository.ts';
import { isWorthASpare, sparesOf, type StagedCopy, stageCopy } from '../checkouts/copies/staged-copy.ts';
import { pinForTask } from '../checkouts/task-folder.ts';
import { cacheIn, checkTaskName, folderFor, holderOf, amongCopies } from '../checkouts/task-paths.ts';
import { GitReader } from '../git/reader.ts';
import { notFound, usageError } from '../platform/errors.ts';
import { entryFile } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import type { Settings } from '../platform/settings.ts';
import { spawnChild } from '../sandbox/spawn.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { snapshotTree } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import type { TurnPlan } from '../turns/plan.ts';
import { readRefs } from './commits/refs.ts';
import { scratchGit } from './commits/scratch-git.ts';

interface Creation {
  name: string;
  /** A branch. */
  from?: string;
  /** For an attempt: its race, and the snapshot that all attempts start from. */
  race?: { id: string; snapshot: SnapshotId };
  plan: Pick<TurnPlan, 'settings' | 'policy'>;
  signal?: AbortSignal;
}

export const nameTaken = (name: string) =>
  usageError(
    'task_exists',
    sentence`There is a task "${name}" already.`,
    'Choose another name, or drop that task first.',
  );

/** An editor that saves into a dropped task makes its folder again, and that must not pass for the task's files. */
export function refuseTaken(store: Store, origin: Checkout, name: string, folder = folderFor(origin, name)) {
  const isSame = (other: TaskRow) =>
    other.dropped_at === null && other.name.toLowerCase() === name.toLowerCase();
  if (store.tasks.of(origin).some(isSame)) throw nameTaken(name);
  const holder = holderOf({ folder });
  if (existsSync(holder))
    throw usageError(
      'task_exists',
      sentence`${holder} is in the way, and belongs to no task.`,
      'Move it away, then try again.',
    );
}

/** Makes a task. It does not wait for a turn in the workspace. If it throws, there is no task. */
export async function createTask(
  store: Store,
  origin: Checkout,
  { name, from, race, plan, signal }: Creation,
): Promise<TaskRow> {
  checkTaskName(name);
  refuseTaken(store, origin, name);
  const limits = plan.settings.snapshot;
  const snapshots = snapshotsOf(origin);
  const source = race?.snapshot ?? (await snapshots.snapshot({ limits, signal })).id;
  if (from) await refuseUnknownBranch(snapshots, source, from);

  const inHolder = placeInHolder(snapshots, source);
  await using copy = await stageCopy(origin, source, { limits, inHolder });
  const isBelowRoot = outerRepository(snapshots, source) !== undefined;
  if (isBelowRoot) await leaveOutTheRest(copy, inHolder, origin.workspace);
  if (from) await switchBranch(copy.snapshots.root, from, plan);
  const first =
    from || isBelowRoot ? (await copy.snapshots.snapshot({ limits, afterTurn: true })).id : copy.seen;
  signal?.throwIfAborted();

  // It is parked until its folder is in place, so a kill in between leaves a whole task.
  const task = store.durably(() => {
    refuseTaken(store, origin, name);
    const added = store.tasks.add(
      origin,
      { name, folder: folderFor(origin, name, inHolder), race_id: race?.id ?? null },
      {
        start: { task: first, workspace: source },
        from: from ?? null,
        created_at: new Date().toISOString(),
        parked: first,
      },
    );
    pinForTask(added, [first, source]);
    return added;
  });
  copy.place(holderOf(task));
  if (!race) prepareSpare(origin, source, plan.settings);
  return task;
}

async function refuseUnknownBranch(snapshots: Snapshots, snapshot: SnapshotId, branch: string) {
  const repository = (await readRefs(snapshots, snapshot)).find(({ key }) => key === '');
  if (!repository)
    throw usageError(
      'no_repository',
      sentence`${snapshots.root} is not the root of a git repository, so it has no branches.`,
      'Leave out the branch.',
    );
  const isIt = (ref: string) =>
    ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, '') === branch && ref !== branch;
  if (branch.startsWith('-') || !repository.refs.keys().some(isIt))
    throw notFound(
      'unknown_branch',
      sentence`There is no branch "${branch}".`,
      '`git branch --all` lists them. Leave out the name of a remote.',
    );
}

/** Leaves the branch's files and the workspace's ignored ones. Git runs confined, since a filter is a program. */
async function switchBranch(root: string, branch: string, { policy }: Creation['plan']) {
  const inCopy = { ...policy, workspace: root, cwd: root, agent: null, task: undefined };
  const steps = [
    ['reset', '-q', '--hard'],
    ['clean', '-fdq'],
    ['switch', '-q', '--force', '--guess', '--ignore-other-worktrees', branch],
  ];
  for (const step of steps) {
    // With git's folder named, a GIT_DIR in the environment cannot lead these to the user's files.
    const argv = ['git', '--git-dir=.git', '--work-tree=.', '-c', 'core.hooksPath=/dev/null', ...step];
    const child = await spawnChild(argv, inCopy, {
      stdio: ['ignore', 'ignore', 'pipe'],
      env: { GIT_INDEX_FILE: '.git/index' },
    });
    const [output, { code }] = await Promise.all([text(child.stderr!), child.exited]);
    if (code !== 0)
      throw usageError(
        'branch_failed',
        sentence`Git could not check out ${branch}: ${output.trim().slice(-1000)}`,
        'Remove the cause, then try again.',
      );
  }
}

/** The copy lacks the repository's files outside the workspace, and git must not take them for deleted. */
async function leaveOutTheRest({ holder, snapshots, seen }: StagedCopy, inHolder: string, workspace: string) {
  const folder = join(holder, '.git');
  const idBytes = await new GitReader(snapshots, snapshotTree(snapshots, seen), folder).idBytes();
  await using git = scratchGit({ objects: [join(folder, 'objects')], idBytes, workspace });
  const env = { GIT_INDEX_FILE: join(folder, 'index'), GIT_WORK_TREE: git.folder };
  const input = await git.run(['ls-files', '-z', '--', '.', `:(exclude,literal)${inHolder}`], { env });
  await git.run(['update-index', '--skip-worktree', '-z', '--stdin'], { env, input });
  mkdirSync(join(folder, 'info'), { recursive: true });
  appendFileSync(join(folder, 'info/exclude'), `\n/${relative(holder, cacheIn(holder))}/\n`);
}

/** A spare must leave room for this many more copies. */
const ROOM_FOR_COPIES = 4;

/** Has the copy for the next task written by a process of its own, which this command need not wait for. */
function prepareSpare(origin: Checkout, snapshot: SnapshotId, settings: Settings) {
  const snapshots = snapshotsOf(origin);
  if (settings.spare_copy === false || !isWorthASpare(snapshots, snapshot) || sparesOf(origin).length > 0)
    return;
  const { bavail, bsize } = statfsSync(amongCopies());
  const top = snapshots.entry(snapshot, '');
  if (top?.type !== 'folder' || bavail * bsize < ROOM_FOR_COPIES * top.bytes) return;
  const order = JSON.stringify({ origin, snapshot, limits: settings.snapshot });
  // This is Chimera itself, so it keeps the environment.
  spawn(process.execPath, [entryFile('tasks/spare.entry.ts'), order], {
    stdio: 'ignore',
    detached: true,
    windowsHide: true,
  })
    .on('error', () => {})
    .unref();
}
