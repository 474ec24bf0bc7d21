import { removeAbandonedCopies } from '../checkouts/copies/scratch.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import { collectIfDue } from '../snapshots/gc/gc.ts';
import { forgetUndo } from '../history/ledger.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import type { LateWrites } from './late-writes.ts';
import type { TurnContext, TurnPlan } from './plan.ts';
import { type Prompt, type RunningTurn, startTurn } from './start-turn.ts';

/** The turns that this process runs, and what outlives them: their agents, and those agents' late writes. */
export class LiveTurns {
  readonly #store: Store;
  readonly #closing = new AbortController();
  readonly #running = new Set<string>();
  readonly #work = new Set<Promise<unknown>>();
  /** Weak: a turn can be written to late only while an agent still holds its host. */
  readonly #late = new Set<WeakRef<LateWrites>>();
  #usedAgents = false;

  constructor(store: Store) {
    this.#store = store;
  }

  has(turnId: string) {
    return this.#running.has(turnId);
  }

  untilClosed(signal?: AbortSignal) {
    return signal ? AbortSignal.any([this.#closing.signal, signal]) : this.#closing.signal;
  }

  async start(plan: TurnPlan, prompt: Prompt, context: TurnContext): Promise<RunningTurn> {
    const starting = startTurn(this.#store, plan, prompt, {
      ...context,
      signal: this.untilClosed(context.signal),
    });
    this.#track(
      starting
        .then(({ receipt }) => receipt)
        .then(() => (context.attempt ? undefined : collectIfDue(plan.settings.store))),
    );
    const { host, turnId, sessionId, receipt } = await starting;
    this.#running.add(turnId);
    this.#track(removeAbandonedCopies());
    this.#track(receipt.finally(() => this.#running.delete(turnId)));
    if (plan.executor.guarantees.kind === 'acp') {
      this.#usedAgents = true;
      for (const late of this.#late) if (!late.deref()) this.#late.delete(late);
      this.#late.add(new WeakRef(host.lateWrites));
    }
    return { turnId, sessionId, receipt };
  }

  #track(work: Promise<unknown>) {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => this.#work.delete(settled));
    this.#work.add(settled);
  }

  async releaseAgent(sessionId: string) {
    if (this.#usedAgents) await (await import('../executors/acp/pool.ts')).closeAgent(sessionId);
  }

  /** Deletes a conversation and ends its agent. `turns` throws if that must not happen now. */
  async closeConversation(sessionId: string, turns: () => TurnRow[]) {
    const deleted = this.#store.transaction(() => {
      const rows = turns();
      this.#store.sessions.delete(sessionId);
      return rows;
    });
    await this.releaseAgent(sessionId);
    for (const { id, workspace } of deleted) openSnapshots(workspace).unpin(id);
    forgetUndo(deleted.map(({ id }) => id));
  }

  async close() {
    this.#closing.abort();
    while (this.#work.size > 0) await Promise.all(this.#work);
    if (this.#usedAgents) await (await import('../executors/acp/pool.ts')).closeAllAgents();
    await Promise.all([...this.#late].map((late) => late.deref()?.close()));
  }
}
