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

/** The agents that one process keeps alive, between turns too. */
export class AgentPool {
  /** By conversation; the one used longest ago comes first. */
  readonly #idle = new Map<string, { agent: LiveAgent; timer: NodeJS.Timeout }>();
  readonly #alive = new Set<LiveAgent>();
  readonly #room = new EventEmitter().setMaxListeners(0);
  #slotsTaken = 0;

  /** Takes one of the places for an agent, and gives the function that frees it. */
  async #reserveSlot({ limit, signal, onWait }: Wait): Promise<() => void> {
    let waited = false;
    while (this.#slotsTaken >= limit) {
      signal.throwIfAborted();
      const [oldest] = this.#idle.keys();
      if (oldest !== undefined) {
        await this.close(oldest);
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
    void agent.process.gone.then(() => {
      this.#alive.delete(agent);
      for (const [sessionId, entry] of this.#idle) if (entry.agent === agent) this.takeIdle(sessionId);
      free();
    });
    return agent;
  }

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
    this.#idle.set(sessionId, {
      agent,
      timer: setTimeout(() => void this.close(sessionId), IDLE_LIMIT_MS).unref(),
    });
    this.#room.emit('changed');
  }

  async close(sessionId: string): Promise<void> {
    await this.takeIdle(sessionId)?.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#alive].map((agent) => agent.close()));
  }
}
