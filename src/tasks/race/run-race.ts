import type { TurnRequest } from '../../contract/options.ts';
import type { Lane } from '../../contract/race.ts';
import type { Receipt } from '../../contract/receipt.ts';
import { openSideCopies, type SideCopies } from '../../checkouts/copies/copies.ts';
import type { AgentPool } from '../../executors/acp/pool.ts';
import { ChimeraError, toChimeraError } from '../../platform/errors.ts';
import type { RaceRecord } from '../../store/races.ts';
import type { Store } from '../../store/store.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { claimCheckout } from '../../turns/claim-checkout.ts';
import { checkoutOf } from '../../turns/turn-state.ts';
import { runAttempt } from './attempt-process.ts';
import { rankAttempts } from './rank.ts';
import { silenceLimitMs, watchSilence } from './silence.ts';

export interface StartedRace {
  store: Store;
  agents: AgentPool;
  race: RaceRecord;
  snapshots: Snapshots;
  snapshot: SnapshotId;
  /** One for each lane. */
  requests: TurnRequest[];
  /** The user has set a time limit, so silence is no reason to stop an attempt. */
  timed: boolean;
  signal: AbortSignal;
}

const SILENCE_CHECK_MS = 1000;

/** Runs every lane to its end, each whatever happens to the others, and removes the copies. */
export async function runLanes(started: StartedRace) {
  const { store, agents, race, snapshots, snapshot, requests, timed, signal } = started;
  const receipts: Receipt[] = [];
  let winnerMs: number | null = null;
  const update = (lane: Lane, fields: Partial<Lane>) => {
    Object.assign(lane, fields);
    store.races.update(race.race_id, { lanes: race.lanes });
  };

  async function runLane(lane: Lane, request: TurnRequest, opening: Promise<SideCopies>) {
    await using stack = new AsyncDisposableStack();
    const copies = await opening;
    stack.defer(await agents.reserveSlot({ signal }));
    signal.throwIfAborted();
    const copy = stack.use(await copies.make());
    const silent = new AbortController();
    const context = { cwd: race.cwd, attempt: { raceId: race.race_id, folder: copy.folder, snapshot } };
    await runAttempt(
      copy,
      { workspace: race.workspace, request, context },
      {
        signal: AbortSignal.any([signal, silent.signal]),
        onStart(turnId) {
          update(lane, { status: 'running', turn_id: turnId });
          if (timed) return;
          const check = watchSilence(store, turnId);
          stack.use(
            store.feed.poll(SILENCE_CHECK_MS, () => {
              const error = check(silenceLimitMs(winnerMs));
              if (error) silent.abort(new ChimeraError('executor', error));
            }),
          );
        },
      },
    );
    silent.signal.throwIfAborted();
  }

  async function finishLane(lane: Lane, failure: unknown) {
    const turn = lane.turn_id === null ? null : store.turns.get(lane.turn_id);
    if (turn && turn.phase !== 'done')
      (await claimCheckout(store, checkoutOf(store, turn), { waitMs: Infinity })).release();
    if (turn) receipts.push(store.turns.receipt(turn.seq));
    const { attempts, winner } = rankAttempts(receipts);
    if (winner) winnerMs = attempts[0]!.timing_ms.executor;
    update(lane, { status: 'done', error: failure ? toChimeraError(failure).info : null });
  }

  const opening = openSideCopies(snapshots, snapshot);
  const outcomes = await Promise.allSettled(
    race.lanes.map(async (lane, index) => {
      const failure = await runLane(lane, requests[index]!, opening).catch((error: unknown) => error);
      await finishLane(lane, failure);
    }),
  );
  await opening.then(
    (copies) => copies[Symbol.asyncDispose](),
    () => {},
  );
  const failed = outcomes.find((outcome) => outcome.status === 'rejected');
  if (failed) throw failed.reason;
}
