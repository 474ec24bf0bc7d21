import type { SnapshotLimits } from '../contract/config.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import type { PinnedChecks } from '../checks/pin.ts';
import type { Span, TurnSpans } from '../history/spans.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import type { ToolWindow } from './tool-call-times.ts';

export interface AuthoredSpan extends Span {
  author: 'executor' | 'verifier' | 'late';
  /** Paths that the executor wrote in this span, after it had ended its turn. */
  late: string[];
}

/** A turn's working record, stored beside its receipt: what undo needs, and recovery after a crash. */
export interface TurnState {
  before: SnapshotId;
  spans: AuthoredSpan[];
  mentioned: string[];
  /** When tool calls ran. null for an executor that has reported none. */
  windows: ToolWindow[] | null;
  checks: PinnedChecks;
  /** The tree that the verdict is about. */
  judged: SnapshotId | null;
  policy: ChildPolicy;
  writeRegion: string[];
  limits: Partial<SnapshotLimits>;
}

/** The tree as the turn has left it so far. */
export const latestSnapshot = (state: TurnState) => state.spans.at(-1)?.after ?? state.before;

export const turnSpans = (turnId: string, { spans, mentioned }: TurnState): TurnSpans => ({
  turnId,
  spans,
  mentioned,
});
