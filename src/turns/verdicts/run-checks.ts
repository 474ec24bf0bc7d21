import { asAccepted } from '../../checks/verdict.ts';
import { verify, type VerifyRequest } from '../../checks/verify.ts';
import { undoState } from '../../history/undo-state.ts';
import { addAllowances } from '../../platform/config/load.ts';
import type { Settings } from '../../platform/settings.ts';
import { filterOf } from '../../sandbox/network/policy-filter.ts';
import type { DiskChange, SnapshotId } from '../../snapshots/snapshots.ts';
import type { TurnWrites } from '../authorship/turn-writes.ts';
import type { TurnRecord } from '../record.ts';
import { checkoutOf, type TurnState } from '../turn-state.ts';

const EARLIER_VERDICTS = 3;

interface Case extends Pick<VerifyRequest, 'onPending'> {
  after: SnapshotId;
  changes: DiskChange[];
  settings: Settings;
  signal: AbortSignal;
  /** The user asks for it after the turn, whose log has ended. */
  again?: boolean;
  writes?: TurnWrites | null;
}

/** Runs a turn's pinned checks on the snapshot `after`, which is the checkout as it is now. */
export async function runChecks(
  record: TurnRecord,
  { after, changes, settings, signal, again, writes, onPending }: Case,
) {
  const { store, snapshots, row, state } = record;
  const earlier = store.turns
    .judged(checkoutOf(store, row).store, EARLIER_VERDICTS)
    .flatMap(({ seq, id, session_id }) => {
      const { judged: snapshot, checks } = store.turns.state<TurnState>(seq);
      const verdict = store.turns.verdict(seq);
      // A turn can be listed for a later run of its checks, which is about other files.
      const judged = !verdict.stale && (verdict.state === 'passed' || verdict.state === 'failed');
      const isOwn = session_id === row.session_id && undoState(store, seq) === 'applied';
      return snapshot && judged && snapshots.isPinned(id)
        ? [{ snapshot, verdict, detected: !checks.requested, isOwn }]
        : [];
    });
  // The checks run code that the agent wrote, so what it may reach they may too, except an agent's own keys.
  const allow = addAllowances(state.policy.allow, settings.verifier, row.workspace);
  const filter = filterOf(settings, state.policy.filter?.workspace ?? row.workspace, row.id);
  const policy = { ...state.policy, agent: null, allow, filter, gitTrace: undefined };
  const result = await verify({
    // A copy's checks are in nobody's way.
    mayUseCopy: checkoutOf(store, row).kind === 'workspace',
    onPending,
    pinned: state.checks,
    always: again,
    snapshots,
    before: state.before,
    after,
    changes,
    settings,
    policy,
    earlier,
    signal,
    onLog: writes ? (log) => writes.watch(log, 'checks') : undefined,
    notice: ({ code, message }) => again || record.notice(code, message),
  });
  // What a person accepted holds for as long as the files are the same.
  const wasAccepted = record.receipt.verdict.accepted && state.judged && result.verdict.outdated_tests;
  const isSame =
    wasAccepted && (await snapshots.compare(state.judged!, after)).every(({ ignored }) => ignored);
  return isSame ? { ...result, verdict: asAccepted(result.verdict) } : result;
}
