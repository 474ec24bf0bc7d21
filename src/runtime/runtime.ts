import { removeAbandonedCopies } from '../checkouts/copies/scratch.ts';
import type { StoreLimits } from '../contract/config.ts';
import type { GcResult } from '../contract/doctor.ts';
import { AgentPool } from '../executors/acp/pool.ts';
import { ChimeraError } from '../platform/errors.ts';
import { returnFreeMemorySoon } from '../platform/free-memory.ts';
import { setKnownWorkspaces } from '../sandbox/confinement/other-projects.ts';
import { collectGarbage, collectIfDue } from '../snapshots/gc/gc.ts';
import { DAY_MS, storeLimits } from '../snapshots/gc/usage.ts';
import { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { removeBackups } from '../store/upgrade.ts';
import { recoverAbandoned } from '../turns/claim-checkout.ts';
import { LateWrites } from '../turns/late-writes.ts';
import type { TurnContext, TurnPlan } from '../turns/plan.ts';
import { type Prompt, type RunningTurn, startTurn } from '../turns/start-turn.ts';
import { snapshotsOfTurn } from '../turns/turn-state.ts';

/** Owns all that this process runs: turns, races, idle agents and their late writes. Closing it ends them. */
export class Runtime {
  readonly store: Store;
  readonly agents = new AgentPool();
  readonly #closing = new AbortController();
  readonly #running = new Set<string>();
  readonly #work = new Set<Promise<unknown>>();
  /** Weak: a turn can be written to late only while an agent still holds its host. */
  readonly #late = new Set<WeakRef<LateWrites>>();

  constructor(store = new Store()) {
    this.store = store;
    setKnownWorkspaces(() => store.checkouts.workspaces().map(({ workspace }) => workspace));
  }

  untilClosed(signal?: AbortSignal) {
    return signal ? AbortSignal.any([this.#closing.signal, signal]) : this.#closing.signal;
  }

  /** `close` waits for it. Its failure is for its caller to report. */
  track(work: Promise<unknown>) {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => this.#work.delete(settled));
    this.#work.add(settled);
  }

  async startTurn(plan: TurnPlan, prompt: Prompt, context: TurnContext): Promise<RunningTurn> {
    const starting = startTurn(this, plan, prompt, { ...context, signal: this.untilClosed(context.signal) });
    this.track(
      starting.then(async ({ turnId, receipt }) => {
        await receipt;
        returnFreeMemorySoon();
        if (context.attempt) return;
        await this.#collectIfDue(plan);
        const turn = this.store.turns.get(turnId);
        if (turn) await snapshotsOfTurn(this.store, turn).mergeSmallPacks();
      }),
    );
    const { host, ...turn } = await starting;
    const { turnId, receipt } = turn;
    this.#running.add(turnId);
    this.track(removeAbandonedCopies());
    this.track(receipt.finally(() => this.#running.delete(turnId)));
    if (plan.executor.guarantees.kind === 'acp' || plan.executor.liveLog) {
      for (const late of this.#late) if (!late.deref()) this.#late.delete(late);
      this.#late.add(new WeakRef(host.lateWrites));
    }
    return turn;
  }

  /** Finishes the record of those of `turns` whose process has died. */
  recover(turns: TurnRow[]) {
    return recoverAbandoned(
      this.store,
      turns.filter(({ id, phase }) => phase !== 'done' && !this.#running.has(id)),
    );
  }

  /** The same for every turn. One that cannot be finished now does not stand in the way of reading the others. */
  async recoverAll() {
    for (const turn of this.store.turns.unfinished()) await this.recover([turn]).catch(() => {});
  }

  /** Deletes a conversation with its turns, and ends its agent. */
  async deleteConversation(sessionId: string) {
    const { store } = this;
    const pins = store.transaction(() => {
      const turns = store.turns.inSession(sessionId);
      if (turns.some(({ phase }) => phase !== 'done'))
        throw stillRunning('That conversation has a turn running.');
      const named = turns.map((turn) => ({ snapshots: snapshotsOfTurn(store, turn), name: turn.id }));
      store.sessions.delete(sessionId);
      return named;
    });
    await this.agents.close(sessionId);
    for (const { snapshots, name } of pins) snapshots.unpin(name);
  }

  async collect(limits: Partial<StoreLimits>): Promise<GcResult> {
    await this.recoverAll();
    await removeAbandonedCopies();
    await removeMountedCopies();
    const result = await this.#dropExpired(await collectGarbage(limits), limits, { everything: true });
    this.store.compact();
    return result;
  }

  async #collectIfDue({ settings }: TurnPlan) {
    const result = await collectIfDue(settings.store);
    if (!result) return;
    await this.#dropExpired(result, settings.store);
    await removeMountedCopies(Date.now() - UNUSED_COPY_DAYS * DAY_MS);
  }

  /** What only a redo of an expired turn would need, its images, a backup that is past the age of any turn in it, and idle tasks. */
  async #dropExpired(result: GcResult, limits: Partial<StoreLimits>, { everything = false } = {}) {
    const { store } = this;
    const expired_turns = result.expired_turns.filter((name) => !name.startsWith('task-'));
    for (const turn of expired_turns.flatMap((id) => store.turns.get(id) ?? [])) {
      store.operations.dropMarks(turn.seq);
      store.attachments.dropImages(turn.seq);
    }
    removeBackups(Date.now() - Math.max(storeLimits(limits).keep_days, BACKUP_DAYS) * DAY_MS);
    const { expireTasks } = await import('../tasks/drop.ts');
    await expireTasks(store, storeLimits(limits).keep_days * DAY_MS, { everything });
    return { ...result, expired_turns };
  }

  /** Cancels this process's turns and races, waits for their receipts, and ends its agents. */
  async close() {
    this.#closing.abort();
    while (this.#work.size > 0) await Promise.all(this.#work);
    await this.agents.closeAll();
    await Promise.all([...this.#late].map((late) => late.deref()?.close()));
  }
}

const BACKUP_DAYS = 30;
const UNUSED_COPY_DAYS = 7;

const removeMountedCopies = async (beforeMs?: number) =>
  (await import('../checkouts/copies/mounted-copy.ts')).removeMountedCopies(beforeMs);

export const stillRunning = (message: string) =>
  new ChimeraError('busy', { code: 'turn_running', message, fix: 'Wait for the turn, or cancel it.' });
