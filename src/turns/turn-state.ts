import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { snapshotsOf } from '../checkouts/checkout.ts';
import type { SnapshotLimits } from '../contract/config.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import type { PinnedChecks } from '../checks/pin.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import type { Seen } from '../store/executor-contexts.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import type { ToolWindow } from './inference/tool-call-times.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import { hasFolder } from '../checkouts/task-folder.ts';

/** A turn's working record, stored beside its receipt: what its checks, its undo and recovery after a crash need. */
export interface TurnState {
  before: SnapshotId;
  /** The file with the writes since the turn's last operation. Only under the write log. */
  journal?: string;
  mentioned: string[];
  /** When tool calls ran. null for an executor that has reported none. */
  windows: ToolWindow[] | null;
  /** See `Guarantees`. */
  logsOwnChanges?: true;
  checks: PinnedChecks;
  /** The tree that the verdict is about. */
  judged: SnapshotId | null;
  policy: ChildPolicy;
  writeRegion: string[];
  limits: Partial<SnapshotLimits>;
  /** What its executor knew before it, for an edit of its message. Turns from before format 5 have none. */
  context?: { executor: string; seen: Seen; checkpoint: unknown };
}

export function readTurnState(store: Store, turn: TurnRow): TurnState {
  const state = store.turns.state<TurnState>(turn.seq);
  const { policy } = state;
  // The workspace may have been renamed since.
  const workspace = rootOf(checkoutOf(store, turn));
  state.policy = { ...policy, workspace, cwd: join(workspace, relative(policy.workspace, policy.cwd)) };
  if (policy.task) state.policy.task = { ...policy.task, origin: turn.workspace };
  return state;
}

export const checkoutOf = (store: Store, turn: TurnRow) => store.checkouts.get(turn.checkout_id);

export const snapshotsOfTurn = (store: Store, turn: TurnRow) => snapshotsOf(checkoutOf(store, turn));

/** Whether the folder that the turn worked in is there. */
export const hasFiles = (store: Store, turn: TurnRow) =>
  turn.task === null ? existsSync(turn.workspace) : hasFolder(store.tasks.get(turn.checkout_id));

export function refuseExpired(store: Store, turn: TurnRow) {
  if (snapshotsOfTurn(store, turn).isPinned(turn.id)) return;
  const fix = 'To keep turns longer, raise store.quota_bytes or store.keep_days in the config.';
  throw usageError('turn_expired', sentence`Turn ${turn.id} has expired: its snapshots were freed.`, fix);
}
