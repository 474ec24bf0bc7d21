import pLimit from 'p-limit';
import { park } from '../../checkouts/task-folder.ts';
import type { TurnRequest } from '../../contract/options.ts';
import type { Lane } from '../../contract/race.ts';
import type { Receipt } from '../../contract/receipt.ts';
import { ChimeraError, toChimeraError } from '../../platform/errors.ts';
import type { Settings } from '../../platform/settings.ts';
import type { SnapshotId } from '../../snapshots/snapshots.ts';
import type { RaceRecord } from '../../store/races.ts';
import type { Store } from '../../store/store.ts';
import { claimCheckout } from '../../turns/claim-checkout.ts';
import type { TaskHost, Tasks } from '../tasks.ts';
import { rankAttempts } from './rank.ts';
import { silenceLimitMs, watchSilence } from './silence.ts';

export interface StartedRace {
  host: TaskHost;
  tasks: Tasks;
  race: RaceRecord;
  snapshot: SnapshotId;
  /** One for each lane. */
  requests: TurnRequest[];
  settings: Settings;
  signal: AbortSignal;
}

const SILENCE_CHECK_MS = 1000;
/** Long enough for a reader or a late write to let go of an attempt. */
const BRIEF_HOLD_MS = 3000;

/** Runs every lane to its end as a task of its own, each whatever happens to the others. */
export async function runLanes({ host, tasks, race, snapshot, requests, settings, signal }: StartedRace) {
  const { store } = host;
  const receipts: Receipt[] = [];
  let winnerMs: number | null = null;
  const update = (lane: Lane, fields: Partial<Lane>) => {
    Object.assign(lane, fields);
    store.races.update(race.race_id, { lanes: race.lanes });
  };

  async function runLane(lane: Lane, { message, attachments, ...setup }: TurnRequest) {
    signal.throwIfAborted();
    const silent = new AbortController();
    const attempt = { id: race.race_id, snapshot };
    const context = { cwd: race.cwd, attempt, signal: AbortSignal.any([signal, silent.signal]) };
    const plan = await tasks.plan({ ...setup, task: lane.task! }, context);
    await using stack = new AsyncDisposableStack();
    stack.defer(async () => {
      await host.agents.close(plan.sessionId);
      await parkAttempt(store, plan.task!.id!, settings.snapshot);
    });
    const turn = await host.startTurn(plan, { message, attachments }, context);
    update(lane, { status: 'running', turn_id: turn.turnId });
    // With a time limit from the user, silence is no reason to stop an attempt.
    if (settings.timeout === undefined) {
      const check = watchSilence(store, turn.turnId);
      stack.use(
        store.feed.poll(SILENCE_CHECK_MS, () => {
          const error = check(silenceLimitMs(winnerMs));
          if (error) silent.abort(new ChimeraError('executor', error));
        }),
      );
    }
    receipts.push(await turn.receipt);
    const { attempts, winner } = rankAttempts(receipts);
    if (winner) winnerMs = attempts[0]!.timing_ms.executor;
    silent.signal.throwIfAborted();
  }

  // A lane gets its copy only when an agent can start in it.
  const whenFree = pLimit(settings.max_agents);
  const outcomes = await Promise.allSettled(
    race.lanes.map((lane, index) =>
      whenFree(async () => {
        const failure = await runLane(lane, requests[index]!).catch((error: unknown) => error);
        update(lane, { status: 'done', error: failure ? toChimeraError(failure).info : null });
      }),
    ),
  );
  const failed = outcomes.find((outcome) => outcome.status === 'rejected');
  if (failed) throw failed.reason;
}

/** Frees its folder, unless someone has gone on with it. One that cannot be parked now keeps its folder until it expires. */
export async function parkAttempt(store: Store, id: number, limits: Settings['snapshot']) {
  try {
    const lock = await claimCheckout(store, store.tasks.get(id), {
      waitMs: BRIEF_HOLD_MS,
      mayBeParked: true,
    });
    using _ = { [Symbol.dispose]: lock.release };
    const task = store.tasks.get(id);
    if (task.is_attempt) await park(store, task, limits, { reuse: true });
  } catch {}
}
