import { setTimeout as sleep } from 'node:timers/promises';
import type { ApplyRequest, Race, RaceRequest, RaceSummary } from '../../contract/race.ts';
import { createMask } from '../../sandbox/mask.ts';
import { describePosture } from '../../sandbox/posture.ts';
import { removeAbandonedCopies } from '../../checkouts/copies/scratch.ts';
import { pinChecks } from '../../checks/pin.ts';
import { ChimeraError, notFound, toChimeraError, usageError } from '../../platform/errors.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { sparedAsRace } from '../../snapshots/gc/pins.ts';
import { openSnapshots } from '../../snapshots/snapshots.ts';
import { claimWorkspace } from '../../turns/claim-checkout.ts';
import { findTurn } from '../../turns/find.ts';
import { currentReceipt, recoverAbandoned } from '../../turns/history.ts';
import type { LiveTurns } from '../../turns/live-turns.ts';
import { newId, planTurn, type TurnContext } from '../../turns/plan.ts';
import type { RunningTurn } from '../../turns/start-turn.ts';
import { applyExecutor } from './apply.ts';
import { lanesFor } from './entrants.ts';
import { rankAttempts } from './rank.ts';
import { runLanes, type StartedRace } from './run-race.ts';
import { type RaceRecord, RaceTable } from './table.ts';

type RaceContext = Pick<TurnContext, 'cwd' | 'signal' | 'onProgress'>;

const POLL_MS = 100;
/** Each holds a copy of its workspace, also while its attempts wait for their places. */
const MAX_RACES = 16;

/** One message to several agents, each in its own copy of the workspace. Any process can follow, cancel or apply. */
export class Races {
  readonly #store: Store;
  readonly #live: LiveTurns;
  readonly #workspace: string;
  readonly #table = new RaceTable();
  readonly #running = new Set<Promise<void>>();

  constructor(store: Store, live: LiveTurns, defaultWorkspace: string) {
    this.#store = store;
    this.#live = live;
    this.#workspace = defaultWorkspace;
  }

  /** Resolves once the snapshot is taken. If it throws, nothing has run. */
  async start({ agents, apply, ...request }: RaceRequest, context: RaceContext = {}): Promise<Race> {
    const { message, workspace: named, attachments: _files, interactive: _asks, ...options } = request;
    if (this.#running.size >= MAX_RACES) {
      const info = {
        code: 'too_many_races',
        message: `${MAX_RACES} races have not ended.`,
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
        { ...options, ...agent, workspace: named },
        context,
      );
      // What would refuse an attempt refuses the race, before any copy is made.
      await describePosture(plan.executor.guarantees, plan.settings, plan.workspace, { interactive: false });
      plans.push(plan);
    }
    const { workspace, settings, policy } = plans[0]!;
    await pinChecks(workspace, policy.cwd, settings);
    await removeAbandonedCopies();

    const id = newId();
    const snapshots = openSnapshots(workspace);
    const signal = this.#live.untilClosed(context.signal);
    const lock = await claimWorkspace(store, workspace, {
      waitMs: settings.wait * 1000,
      signal,
      stopChecks: 'A race began before the checks had ended.',
      onProgress: context.onProgress,
    });
    const snapshot = await snapshots.snapshot({ limits: settings.snapshot, signal }).finally(lock.release);

    const race: RaceRecord = {
      race_id: id,
      workspace,
      message: (await createMask(snapshots, snapshot.id, policy)).text(message),
      started_at: new Date().toISOString(),
      status: 'running',
      lanes: lanesFor(agents),
      uncovered: snapshot.uncovered,
      options,
      cwd: policy.cwd,
      applied_turn: null,
    };
    const requests = agents.map((agent) => ({ ...request, ...agent, workspace }));
    const timed = settings.timeout !== undefined;
    const started = {
      store,
      table: this.#table,
      race,
      snapshots,
      snapshot: snapshot.id,
      requests,
      timed,
      signal,
    };
    using claim = new DisposableStack();
    claim.use(this.#table.tryHold(id));
    snapshots.pin(id, [snapshot.id], sparedAsRace());
    claim.defer(() => snapshots.unpin(id));
    this.#table.insert(race);

    const held = claim.move();
    const running = this.#run(started, apply ?? false)
      .finally(() => held.dispose())
      // The record could not be finished. With its hold gone, a reader finds the race interrupted.
      .catch(() => {})
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
    return this.get(id);
  }

  async #run(started: StartedRace, apply: boolean) {
    const { race_id: id } = started.race;
    const asked = new AbortController();
    const signal = AbortSignal.any([started.signal, asked.signal]);
    const poll = setInterval(() => this.#table.cancelAsked(id) && asked.abort(), POLL_MS);
    try {
      await runLanes({ ...started, signal });
      if (apply && !signal.aborted && (await this.get(id)).winner) {
        await this.apply(id, {}, { signal })
          .then(({ receipt }) => receipt)
          .catch((error) => this.#table.update(id, { apply_error: toChimeraError(error).info }));
      }
      this.#table.update(id, { status: signal.aborted ? 'cancelled' : 'done' });
    } finally {
      clearInterval(poll);
    }
  }

  /** The record, marked first if its host has died. */
  #settled(race: RaceRecord): RaceRecord {
    using hold = race.status === 'running' ? this.#table.tryHold(race.race_id) : null;
    if (!hold) return race;
    const { race_id: id, status, lanes, workspace } = this.#table.get(race.race_id);
    if (status === 'running') {
      this.#table.update(id, {
        status: 'interrupted',
        lanes: lanes.map((lane) => ({ ...lane, status: 'done' })),
      });
      openSnapshots(workspace).unpin(id);
    }
    return this.#table.get(id);
  }

  #turns({ lanes }: RaceRecord) {
    return lanes.flatMap(({ turn_id }) => (turn_id && this.#store.turns.get(turn_id)) || []);
  }

  #waiting(race: RaceRecord) {
    const waits = ({ session_id }: TurnRow) => this.#store.sessions.get(session_id)?.status === 'waiting';
    return race.status === 'running' && this.#turns(race).some(waits);
  }

  async get(id: string): Promise<Race> {
    const record = this.#settled(this.#table.get(id));
    if (record.status === 'interrupted') await recoverAbandoned(this.#store, this.#turns(record));
    const { options: _options, cwd: _cwd, applied_turn, ...race } = record;
    const applied = applied_turn === null ? undefined : this.#store.turns.get(applied_turn);
    const ended = this.#turns(record).filter(({ phase }) => phase === 'done');
    return {
      ...race,
      waiting: this.#waiting(record),
      ...rankAttempts(ended.map((turn) => currentReceipt(this.#store, turn))),
      applied: applied?.phase === 'done' ? currentReceipt(this.#store, applied) : null,
    };
  }

  /** Newest first: those of one workspace, else of all. */
  list(folder?: string): RaceSummary[] {
    return this.#table.inWorkspace(folder ?? null).map((record) => {
      const { race_id, workspace, message, started_at, status, lanes } = this.#settled(record);
      return { race_id, workspace, message, started_at, status, lanes, waiting: this.#waiting(record) };
    });
  }

  /** The race now and after each change, until it has ended. */
  async *follow(id: string, signal?: AbortSignal): AsyncGenerator<Race> {
    for (let seen = ''; !signal?.aborted; await sleep(POLL_MS)) {
      const record = this.#settled(this.#table.get(id));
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
    this.#table.askCancel(id);
    return this.get(id);
  }

  /** The id of the race that this attempt belongs to, or of the workspace's latest. */
  find(attempt: string | undefined, workspace = this.#workspace): string {
    const id = attempt ? findTurn(this.#store, attempt).race_id : this.list(workspace)[0]?.race_id;
    if (id) return id;
    const message = attempt
      ? `Turn ${attempt} is not an attempt of a race.`
      : `No race has run in ${workspace}.`;
    throw notFound('unknown_race', message, 'Start one with `chimera race MESSAGE --agent A --agent B`.');
  }

  /** Starts an ordinary turn, with its own verdict and undo, that merges an attempt into the workspace. */
  async apply(id: string, request: ApplyRequest, context: RaceContext = {}): Promise<RunningTurn> {
    const record = this.#table.get(id);
    const chosen = request.turn_id ?? (await this.get(id)).winner;
    if (!chosen) {
      const fix =
        'Look at one with `chimera diff ATTEMPT`; `chimera race apply ATTEMPT` applies it all the same.';
      throw usageError('no_winner', 'No attempt of this race is fit to be applied unasked.', fix);
    }
    const attempt = findTurn(this.#store, chosen);
    const lane = record.lanes.find(({ turn_id }) => turn_id === attempt.id);
    if (!lane) {
      const message = `Turn ${attempt.id} is not an attempt of race ${id}.`;
      throw notFound('unknown_attempt', message, "Use the turn_id of one of the race's lanes.");
    }
    const turnContext = {
      ...context,
      cwd: record.cwd,
      executor: applyExecutor(this.#store, attempt, request.on_conflict),
    };
    const setup = { ...record.options, workspace: record.workspace };
    const plan = await planTurn(this.#store, record.workspace, setup, turnContext);
    const message = `Apply the attempt by ${lane.label}: ${record.message}`;
    const turn = await this.#live.start(plan, { message }, turnContext);
    this.#table.update(id, { applied_turn: turn.turnId });
    return turn;
  }

  /** Its attempts go with it. A turn that applied one stays. */
  async delete(id: string) {
    const record = this.#settled(this.#table.get(id));
    if (record.status === 'running') {
      const message = `Race ${id} is still running.`;
      throw new ChimeraError('busy', { code: 'race_running', message, fix: 'Wait for it, or cancel it.' });
    }
    for (const turn of this.#turns(record)) await this.#live.closeConversation(turn.session_id, () => [turn]);
    this.#table.delete(id);
  }

  /** Resolves when this process's races have ended and their copies are gone. */
  async ended() {
    await Promise.all(this.#running);
  }
}
