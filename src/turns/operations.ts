import { existsSync } from 'node:fs';
import type { PathReason } from '../contract/error.ts';
import { gitArrivals } from '../git/non-ref-changes.ts';
import { gitSpans } from '../git/changes.ts';
import type { AuthoredChange } from '../history/diff.ts';
import type { NewOperation } from '../store/operations.ts';
import type { TurnRow } from '../store/turns.ts';
import { journalPath } from './authorship/journal-files.ts';
import { observedOperations } from './authorship/observed-operations.ts';
import type { TurnWrites } from './authorship/turn-writes.ts';
import { inferOperation, type Observations } from './inference/infer-operation.ts';
import type { TurnRecord, TurnView } from './record.ts';

export interface Closing extends Observations {
  /** Of a turn that runs in this process, under the write log. */
  writes?: TurnWrites | null;
}

interface Read {
  operations: NewOperation[];
  uncovered: PathReason[];
}

/**
 * Takes a snapshot, and gives all that changed since the turn's last one as operations, each with its author. Nothing
 * is logged yet. `isObserved` is false where that had to be inferred.
 */
export async function readOperations(
  turn: TurnView,
  kind: 'work' | 'checks',
  closing: Closing,
): Promise<Read & { isObserved: boolean }> {
  const { snapshots, state } = turn;
  const before = turn.operations.at(-1)?.after ?? state.before;
  const { id: after, uncovered } = await snapshots.snapshot({ limits: state.limits, afterTurn: true });
  // The way here is then logged as an edit, outside the turn.
  if (state.logsOwnChanges && kind === 'work')
    return { operations: [{ kind, before: after, after }], uncovered, isObserved: true };
  const journal = state.journal && journalPath(state.journal);
  const { diedAtMs } = closing.evidence;
  const observed =
    journal &&
    existsSync(journal) &&
    (await observedOperations(snapshots, { before, after, journal, diedAtMs }));
  const isObserved = !!observed && observed.isComplete;
  const read = isObserved
    ? await withWorktrees(
        turn,
        observed.operations.length > 0 ? observed.operations : [{ kind, before, after }],
      )
    : await inferOperation(turn, { kind, before, after }, closing);
  return { operations: read.operations, uncovered: [...uncovered, ...read.uncovered], isObserved };
}

/** A worktree that the turn added or removed outside the workspace is beyond undo. */
async function withWorktrees({ snapshots }: TurnView, operations: NewOperation[]): Promise<Read> {
  const uncovered: PathReason[] = [];
  for (const { before, after } of operations.filter(({ kind }) => kind !== 'edit')) {
    const { worktrees } = await gitArrivals(snapshots, await gitSpans(snapshots, before, after));
    uncovered.push(...worktrees.map(({ path, reason }) => ({ path, reason })));
  }
  return { operations, uncovered };
}

/** Ends a stretch of the turn by logging its operations. Gives the turn's changes so far. */
export async function closeOperation(
  record: TurnRecord,
  kind: 'work' | 'checks',
  closing: Closing,
): Promise<AuthoredChange[]> {
  async function close(nextJournal?: string) {
    const { operations, uncovered, isObserved } = await readOperations(record, kind, closing);
    record.list('uncovered', uncovered);
    if (!isObserved && record.receipt.attribution === 'observed') {
      record.receipt.attribution = 'inferred';
      for (const call of record.receipt.calls) call.paths = null;
      record.notice(
        'attribution_inferred',
        'The write log missed some writes, as it does those of a 32-bit program. Who wrote each file is inferred.',
      );
    }
    return record.addOperations(operations, nextJournal);
  }
  return closing.writes ? closing.writes.cut({ isWhole: true }, close) : close();
}

/** The kind of operation that an unfinished turn is in. */
export const openKind = ({ phase }: TurnRow) => (phase === 'verifying' ? 'checks' : 'work');
