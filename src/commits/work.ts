import { isAbsolute } from 'node:path';
import { snapshotsOf, taskAt } from '../checkouts/checkout.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import type { CommitRequest } from '../contract/commit.ts';
import { GitReader } from '../git/reader.ts';
import { ChimeraError, usageError } from '../platform/errors.ts';
import { firstFew } from '../platform/text/clip.ts';
import type { Mask } from '../sandbox/mask.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { snapshotTree } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import type { Sync, TaskRow } from '../store/tasks.ts';
import type { TurnRow } from '../store/turns.ts';
import { refuseUnresolved } from '../tasks/apply.ts';
import { standingSyncs } from '../tasks/work.ts';
import { findTask, originOf } from '../turns/queries/find-task.ts';
import { findSession, latestTurn } from '../turns/queries/find-turn.ts';
import { maskOfTurn } from '../turns/secrets.ts';
import { checkoutOf, readTurnState, refuseExpired } from '../turns/turn-state.ts';
import type { Blobs, Repository } from './repository.ts';

export interface Subject {
  checkout: Checkout;
  /** Where its files are on this machine. */
  folder: string;
  /** Oldest first. */
  turns: TurnRow[];
  title: string;
  /** `updates` brought the workspace's later changes into it. Their turns are not among `turns`. */
  task: (TaskRow & { updates: Sync[] }) | null;
}

export interface Work extends Subject {
  store: Store;
  snapshots: Snapshots;
  /** The files as they are now. */
  now: SnapshotId;
  mask: Mask;
}

export function findSubject(
  store: Store,
  workspace: string,
  { session_id, task: name }: CommitRequest,
): Subject {
  if (session_id !== undefined && name !== undefined)
    throw usageError('bad_usage', 'A conversation and a task were both given.', 'Give one of them.');
  const inTask =
    name === undefined ? taskAt(store, workspace) : findTask(store, originOf(store, workspace), name);
  const whole = session_id === undefined ? inTask : undefined;
  const session = whole
    ? undefined
    : findSession(store, session_id ?? latestTurn(store, workspace).session_id);
  const all = session ? store.turns.inSession(session.id) : store.turns.inWorkspace(whole!.id).reverse();
  const checkout = whole ?? checkoutOf(store, all.at(-1)!);
  const row = checkout.kind === 'copy' ? store.tasks.get(checkout.id) : null;
  const isUpdate = ({ kind }: Sync) => kind === 'update';
  const merges = new Set(
    row
      ? store.tasks
          .syncs(row.id)
          .filter(isUpdate)
          .map(({ turn_seq }) => turn_seq)
      : [],
  );
  const turns = all.filter(({ seq }) => !merges.has(seq));
  if (turns.length === 0) throw nothingToCommit();
  return {
    checkout,
    folder: rootOf(checkout),
    turns,
    title: store.sessions.get(turns[0]!.session_id)!.title,
    task: row && { ...row, updates: standingSyncs(store, row).filter(isUpdate) },
  };
}

export const nothingToCommit = () =>
  usageError(
    'nothing_to_commit',
    'The conversation has no change that is not committed.',
    'See `chimera log` for the turns of this workspace.',
  );

export async function readWork(store: Store, subject: Subject): Promise<Work> {
  const last = subject.turns.at(-1)!;
  if (subject.turns.some(({ phase }) => phase !== 'done'))
    throw new ChimeraError('busy', {
      code: 'turn_running',
      message: 'That conversation has a turn running.',
      fix: 'Wait for the turn, or cancel it.',
    });
  refuseExpired(store, last);
  const snapshots = snapshotsOf(subject.checkout);
  const { id: now } = await snapshots.snapshot({
    limits: readTurnState(store, last).limits,
    afterTurn: true,
  });
  const starts = subject.turns
    .filter(({ id }) => snapshots.isPinned(id))
    .map((turn) => readTurnState(store, turn).before);
  const work = { ...subject, store, snapshots, now, mask: await maskOfTurn(store, last, now, ...starts) };
  if (subject.task) await refuseUnresolved(store, subject.task, now);
  return work;
}

const MOST_NAMED = 20;

export function named(paths: string[]) {
  const distinct = [...new Set(paths)];
  return firstFew(distinct, MOST_NAMED);
}

/** The repository around the workspace, as a snapshot has it. */
export function repositoryIn(snapshots: Snapshots, snapshot: SnapshotId) {
  // Not by its path: a task's first snapshot was taken before its folder was moved into place.
  const repository = snapshots
    .repositories(snapshot)
    .find(({ worktree }) => worktree === '' || isAbsolute(worktree));
  return (
    repository && {
      gitFolder: repository.gitFolder,
      reader: new GitReader(snapshots, snapshotTree(snapshots, snapshot), repository.commonFolder),
    }
  );
}

/** What was staged in a snapshot, with all else that git tracked. */
export async function indexIn(
  { snapshots }: Work,
  repository: Repository,
  snapshot: SnapshotId,
): Promise<Blobs> {
  const found = repositoryIn(snapshots, snapshot);
  const bytes = await found?.reader.bytes(`${found.gitFolder}/index`);
  return bytes ? repository.blobsOfIndex(bytes) : new Map();
}

export async function positionIn(snapshots: Snapshots, snapshot: SnapshotId) {
  const repository = repositoryIn(snapshots, snapshot);
  if (!repository) return { branch: null, commit: null, operation: undefined };
  const { reader } = repository;
  const { branch, commit } = await reader.position(repository.gitFolder);
  return {
    branch: branch?.replace(/^refs\/heads\//, '') ?? null,
    // It comes from a file that an agent could write, and goes into a command line.
    commit: commit?.match(/^[0-9a-f]{40,64}$/)?.[0] ?? null,
    operation: await reader.operation(repository.gitFolder),
  };
}
