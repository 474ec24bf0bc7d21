import { enterCheckout, findCheckout, snapshotsOf } from '../../checkouts/checkout.ts';
import type { ApplyRequest, Race, RaceRequest, RaceSummary } from '../../contract/race.ts';
import { tryLockName } from '../../platform/folder-lock.ts';
import { createMask } from '../../sandbox/mask.ts';
import { describePosture } from '../../sandbox/posture.ts';
import { hasFolder, sparedFor } from '../../checkouts/task-folder.ts';
import { pinChecks } from '../../checks/pin.ts';
import { ChimeraError, notFound, toChimeraError, usageError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { POLL_MS } from '../../store/change-feed.ts';
import type { RaceRecord } from '../../store/races.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { claimCheckout, recoverAbandoned } from '../../turns/claim-checkout.ts';
import { originOf } from '../../turns/queries/find-task.ts';
import { findTurn } from '../../turns/queries/find-turn.ts';
import { newId, planTurn } from '../../turns/plan.ts';
import { currentReceipt } from '../../turns/queries/receipts.ts';
import type { RunningTurn } from '../../turns/start-turn.ts';
import { readTurnState } from '../../turns/turn-state.ts';
import { freeTask } from '../drop.ts';
import type { TaskContext, TaskHost, Tasks } from '../tasks.ts';
import { lanesFor } from './lanes.ts';
import { rankAttempts } from './rank.ts';
import { parkAttempt, runLanes, type StartedRace } from './run-race.ts';

/** Each holds copies of its workspace. */
const MAX_RACES = 16;

/** What a race needs of the process that it runs in. */
export interface RaceHost extends TaskHost {
  deleteConversation(sessionId: string): Promise<void>;
  /** Closing the host aborts the signal, and waits for the work. */
  untilClosed(signal?: AbortSignal): AbortSignal;
  track(work: Promise<unknown>): void;
}

/** The process that runs a race holds this lock, so a free one means that it died. Between two attempts no turn's lock would tell. */
const tryLockRace = (id: string) => tryLockName(`race-${id}`);

/** One message to several agents, each in a task of its own. Any process can follow, cancel or apply. */
export class Races {
  readonly #store: Store;
  readonly #host: RaceHost;
  readonly #tasks: Tasks;
  readonly #workspace: string;
  #running = 0;

  constructor(host: RaceHost, tasks: Tasks, defaultWorkspace: string) {
    this.#tasks = tasks;
    this.#store = host.store;
    this.#host = host;
    this.#workspace = defaultWorkspace;
  }

  /** Resolves once the snapshot is taken. If it throws, nothing has run. */
  async start({ agents, apply, ...request }: RaceRequest, context: TaskContext = {}): Promise<Race> {
    const { message, workspace: named, attachments: _files, interactive: _asks, ...options } = request;
    if (this.#running >= MAX_RACES) {
      const info = {
        code: 'too_many_races',
        message: sentence`${MAX_RACES} races have not ended.`,
        fix: 'Wait for one, or cancel it.',
      };
      throw new ChimeraError('busy', info);
    }
    const store = this.#store;
    const plans = [];
    for (const agent of agents) {
      const plan = await planTurn(
        store,
        this.#workspace,
        { ...options, ...agent, workspace: named, task: false },
        context,
      );
      // What would refuse an attempt refuses the race, before any copy is made.
      await describePosture(plan.executor.guarantees, plan.settings, plan.workspace, { interactive: false });
      plans.push(plan);
    }
    const { workspace, settings, policy } = plans[0]!;
    await pinChecks(workspace, policy.cwd, settings);

    const id = newId();
    const checkout = enterCheckout(store, workspace);
    const snapshots = snapshotsOf(checkout);
    const signal = this.#host.untilClosed(context.signal);
    const lock = await claimCheckout(store, checkout, {
      waitMs: settings.wait * 1000,
      signal,
      stopChecks: 'A race began before the checks had ended.',
      onProgress: context.onProgress,
    });
    const startedAt = new Date();
    const snapshot = await snapshots.snapshot({ limits: settings.snapshot, signal }).finally(lock.release);

    const race: RaceRecord = {
      race_id: id,
      workspace,
      message: (await createMask(snapshots, snapshot.id, policy)).text(message),
      started_at: startedAt.toISOString(),
      status: 'running',
      lanes: lanesFor(id, agents),
      uncovered: snapshot.uncovered,
      options,
      cwd: policy.cwd,
      applied_turn: null,
    };
    const requests = agents.map((agent) => ({ ...request, ...agent, workspace }));
    const started = {
      host: this.#host,
      tasks: this.#tasks,
      race,
      snapshot: snapshot.id,
      requests,
      settings,
      signal,
    };
    using claim = new DisposableStack();
    claim.defer(tryLockRace(id)!.release);
    snapshots.pin(id, [snapshot.id], sparedFor({ is_attempt: 1 }));
    claim.defer(() => snapshots.unpin(id));
    store.races.insert(checkout.id, race);

    const held = claim.move();
    this.#running++;
    held.defer(() => this.#running--);
    // If the record cannot be finished, its lock goes all the same, and a reader finds the race interrupted.
    this.#host.track(this.#run(started, apply ?? false).finally(() => held.dispose()));
    return this.get(id);
  }

  async #run(started: StartedRace, apply: boolean) {
    const { race_id: id } = started.race;
    const asked = new AbortController();
    const signal = AbortSignal.any([started.signal, asked.signal]);
    using _ = this.#store.feed.poll(POLL_MS, () => this.#store.races.cancelAsked(id) && asked.abort());
    await runLanes({ ...started, signal });
    if (apply && !signal.aborted && (await this.get(id)).winner) {
      await this.apply(id, {}, { signal })
        .then(({ receipt }) => receipt)
        .catch((error) => this.#store.races.update(id, { apply_error: toChimeraError(error).info }));
    }
    this.#store.races.update(id, { status: signal.aborted ? 'cancelled' : 'done' });
  }

  /** The record, marked first if its host has died. */
  #settled(race: RaceRecord): RaceRecord {
    const lock = race.status === 'running' && tryLockRace(race.race_id);
    if (!lock) return race;
    using _ = { [Symbol.dispose]: lock.release };
    const { race_id: id, status, lanes, workspace } = this.#store.races.get(race.race_id);
    if (status === 'running') {
      this.#store.races.update(id, {
        status: 'interrupted',
        lanes: lanes.map((lane) => ({ ...lane, status: 'done' })),
      });
      snapshotsOf(findCheckout(this.#store, workspace)!).unpin(id);
    }
    return this.#store.races.get(id);
  }

  #turns({ lanes }: RaceRecord) {
    return lanes.flatMap(({ turn_id }) => (turn_id && this.#store.turns.get(turn_id)) || []);
  }

  #waiting(race: RaceRecord) {
    const waits = ({ session_id }: TurnRow) => this.#store.sessions.get(session_id)?.status === 'waiting';
    return race.status === 'running' && this.#turns(race).some(waits);
  }

  async get(id: string): Promise<Race> {
    const record = this.#settled(this.#store.races.get(id));
    if (record.status === 'interrupted') {
      const open = this.#turns(record).filter(({ checkout_id }) => {
        const task = this.#store.tasks.get(checkout_id);
        return task.is_attempt && hasFolder(task);
      });
      await recoverAbandoned(this.#store, this.#turns(record));
      for (const turn of open)
        await parkAttempt(this.#store, turn.checkout_id, readTurnState(this.#store, turn).limits);
    }
    const { options: _options, cwd: _cwd, applied_turn, applied_from = null, ...race } = record;
    const applied = applied_turn === null ? undefined : this.#store.turns.get(applied_turn);
    const receipt = applied && currentReceipt(this.#store, applied);
    const ended = this.#turns(record).filter(({ phase }) => phase === 'done');
    return {
      ...race,
      waiting: this.#waiting(record),
      ...rankAttempts(ended.map((turn) => currentReceipt(this.#store, turn))),
      applied: applied?.phase === 'done' ? receipt! : null,
      applied_attempt: receipt && !receipt.error && !receipt.undone ? applied_from : null,
    };
  }

  /** Newest first: those of one workspace, else of all. */
  list(folder?: string): RaceSummary[] {
    if (folder) findCheckout(this.#store, folder);
    return this.#store.races.inWorkspace(folder ?? null).map((record) => {
      const { race_id, workspace, message, started_at, status, lanes } = this.#settled(record);
      return { race_id, workspace, message, started_at, status, lanes, waiting: this.#waiting(record) };
    });
  }

  /** The race now and after each change, until it has ended. */
  async *follow(id: string, signal?: AbortSignal): AsyncGenerator<Race> {
    for (let seen = ''; !signal?.aborted; await this.#store.feed.next('sessions')) {
      const record = this.#settled(this.#store.races.get(id));
      const state = JSON.stringify([record, this.#waiting(record)]);
      if (state === seen) continue;
      seen = state;
      const race = await this.get(id);
      yield race;
      if (race.status !== 'running') return;
    }
  }

  /** Attempts that have ended stay, and can be applied. */
  cancel(id: string): Promise<Race> {
    this.#store.races.askCancel(id);
    return this.get(id);
  }

  /** The id of the race that this attempt belongs to, or of the workspace's latest. */
  find(attempt: string | undefined, workspace = this.#workspace): string {
    const id = attempt
      ? findTurn(this.#store, attempt).race_id
      : this.list(originOf(this.#store, workspace))[0]?.race_id;
    if (id) return id;
    const message = attempt
      ? sentence`Turn ${attempt} is not an attempt of a race.`
      : sentence`No race has run in ${workspace}.`;
    throw notFound('unknown_race', message, 'Start one with `chimera race MESSAGE --agent A --agent B`.');
  }

  async #chosen(id: string, request: ApplyRequest) {
    const record = this.#store.races.get(id);
    const chosen = request.turn_id ?? (await this.get(id)).winner;
    if (!chosen) {
      const fix =
        'Look at one with `chimera diff ATTEMPT`; `chimera race apply ATTEMPT` applies it all the same.';
      throw usageError('no_winner', 'No attempt of this race is fit to be applied unasked.', fix);
    }
    const attempt = findTurn(this.#store, chosen);
    const lane = record.lanes.find(({ turn_id }) => turn_id === attempt.id);
    if (!lane) {
      const message = sentence`Turn ${attempt.id} is not an attempt of race ${id}.`;
      throw notFound('unknown_attempt', message, "Use the turn_id of one of the race's lanes.");
    }
    if (attempt.phase !== 'done') {
      const message = sentence`Attempt ${attempt.id} is still running.`;
      throw new ChimeraError('busy', { code: 'turn_running', message, fix: 'Wait for it, or cancel it.' });
    }
    const { on_conflict, seen } = request;
    return {
      record,
      attempt,
      lane,
      task: this.#store.tasks.get(attempt.checkout_id),
      merge: { ...record.options, on_conflict, seen },
    };
  }

  async preview(id: string, request: ApplyRequest) {
    const { task, merge } = await this.#chosen(id, request);
    return this.#tasks.preview(task, merge);
  }

  /** Applies an attempt's task, as it is by now. */
  async apply(id: string, request: ApplyRequest, context: TaskContext = {}): Promise<RunningTurn> {
    const { record, attempt, lane, task, merge } = await this.#chosen(id, request);
    const message = `Apply the attempt by ${lane.label}: ${record.message}`;
    const turn = await this.#tasks.apply(task, merge, { ...context, cwd: record.cwd, message });
    this.#store.races.update(id, { applied_turn: turn.turnId, applied_from: attempt.id });
    return turn;
  }

  /** Its attempts go with it, but for those that someone has gone on with. A turn that applied one stays. */
  async delete(id: string) {
    const record = this.#settled(this.#store.races.get(id));
    if (record.status === 'running') {
      const message = sentence`Race ${id} is still running.`;
      throw new ChimeraError('busy', { code: 'race_running', message, fix: 'Wait for it, or cancel it.' });
    }
    await recoverAbandoned(this.#store, this.#turns(record));
    for (const task of this.#store.tasks
      .all()
      .filter(({ race_id, is_attempt }) => race_id === id && is_attempt)) {
      for (const session of this.#store.sessions.latestIn(task.id))
        await this.#host.deleteConversation(session.id);
      await freeTask(this.#store, task);
      this.#store.tasks.delete(task.id);
    }
    this.#store.races.delete(id);
  }
}
