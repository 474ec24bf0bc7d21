import { EventEmitter, once } from 'node:events';
import type { LiveAgent } from './live-agent.ts';

const IDLE_LIMIT_MS = 60 * 60 * 1000;

interface Wait {
  /** How many agents may be alive. */
  limit: number;
  signal: AbortSignal;
  /** Called once, when every place is held by a turn in progress. */
  onWait?(): void;
}

/**
 * The agents that one process keeps alive, between turns too. An idle one that runs a task's server is never closed
 * to make room or for its age: it gives up its place, and takes one again for its next turn.
 */
export class AgentPool {
  /** By conversation; the one used longest ago comes first. */
  readonly #idle = new Map<string, { agent: LiveAgent; timer: NodeJS.Timeout }>();
  readonly #alive = new Set<LiveAgent>();
  /** For each agent that holds a place, the function that frees it. */
  readonly #places = new Map<LiveAgent, () => void>();
  readonly #room = new EventEmitter().setMaxListeners(0);
  #slotsTaken = 0;

  /** Takes one of the places for an agent, and gives the function that frees it. */
  async #reserveSlot({ limit, signal, onWait }: Wait): Promise<() => void> {
    let waited = false;
    while (this.#slotsTaken >= limit) {
      signal.throwIfAborted();
      const [sessionId, oldest] = this.#idle.entries().find(([, { agent }]) => this.#places.has(agent)) ?? [];
      if (oldest) {
        if (oldest.agent.servesTask) this.#freePlace(oldest.agent);
        else await this.close(sessionId!);
        continue;
      }
      if (!waited) onWait?.();
      waited = true;
      await once(this.#room, 'changed', { signal });
    }
    this.#slotsTaken++;
    let freed = false;
    return () => {
      if (freed) return;
      freed = true;
      this.#slotsTaken--;
      this.#room.emit('changed');
    };
  }

  /** Starts an agent in a free place, which it holds until its last process is gone. */
  async admit(start: () => Promise<LiveAgent>, wait: Wait): Promise<LiveAgent> {
    const free = await this.#reserveSlot(wait);
    const agent = await start().catch((error: unknown) => {
      free();
      throw error;
    });
    this.#alive.add(agent);
    this.#places.set(agent, free);
    void agent.process.gone.then(() => {
      this.#alive.delete(agent);
      for (const [sessionId, entry] of this.#idle) if (entry.agent === agent) this.takeIdle(sessionId);
      this.#freePlace(agent);
    });
    return agent;
  }

  /** Gets a kept agent a place, if it has given its own up. */
  async readmit(agent: LiveAgent, wait: Wait) {
    if (this.#places.has(agent)) return;
    this.#places.set(agent, await this.#reserveSlot(wait));
    if (!this.#alive.has(agent)) this.#freePlace(agent);
  }

  #freePlace(agent: LiveAgent) {
    this.#places.get(agent)?.();
    this.#places.delete(agent);
  }

  /** The servers that the idle agents run. */
  servers = () => [...this.#idle.values()].flatMap(({ agent }) => agent.process.child.servers());

  /** Takes a conversation's agent out of reach of eviction. */
  takeIdle(sessionId: string): LiveAgent | undefined {
    const entry = this.#idle.get(sessionId);
    this.#idle.delete(sessionId);
    clearTimeout(entry?.timer);
    return entry?.agent;
  }

  /** The write log of a conversation's agent, which its next turn takes over. */
  idleLog(sessionId: string) {
    return this.#idle.get(sessionId)?.agent.process.child.log;
  }

  keepIdle(sessionId: string, agent: LiveAgent): void {
    if (!this.#alive.has(agent)) return;
    const timer = setTimeout(
      () => void (agent.servesTask ? timer.refresh() : this.close(sessionId)),
      IDLE_LIMIT_MS,
    ).unref();
    this.#idle.set(sessionId, { agent, timer });
    this.#room.emit('changed');
  }

  async close(sessionId: string): Promise<void> {
    await this.takeIdle(sessionId)?.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#alive].map((agent) => agent.close()));
  }
}
