import type { SnapshotId } from '../snapshots/snapshots.ts';

/** A stretch of a turn between two snapshots. */
export interface Span {
  before: SnapshotId;
  after: SnapshotId;
  /** The paths changed by "unknown", which undo keeps unless told `all`. */
  unknown: string[];
  /** The same for what moved in git: HEAD, refs, index and stash. */
  unknownGit?: boolean;
}

export interface TurnSpans {
  turnId: string;
  /** Oldest first: the executor, the verifier, both again for each round of fixing, then late writes. */
  spans: Span[];
  /** The paths that the executor reported. */
  mentioned: string[];
}
