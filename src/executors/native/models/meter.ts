import type { LanguageModelV4Usage } from '@ai-sdk/provider';
import type { Usage } from '../../../contract/receipt.ts';
import type { Settings } from '../../../platform/settings.ts';
import { sentence } from '../../../platform/sentence.ts';
import type { Model } from './choice.ts';
import { costOf } from './prices.ts';

const DEFAULT_MAX_STEPS = 200;

/** Unwinds every role at once when the turn may make no more model calls. */
export class LimitReached extends Error {
  readonly stopped: 'max_steps' | 'budget';

  constructor(stopped: LimitReached['stopped'], message: string) {
    super(message);
    this.stopped = stopped;
  }
}

const add = (total: number | null, amount: number | null | undefined) =>
  total === null || amount == null ? null : total + amount;

/** Counts a turn's model calls over all roles and `--fix` rounds, and holds them to its limits. */
export class Meter {
  fused = false;
  readonly factsUsed = new Set<number>();
  readonly #limits: Pick<Settings, 'max_steps' | 'max_usd'>;
  #steps = 0;
  #running = 0;
  #peak = 0;
  #prompt: number | null = 0;
  #completion: number | null = 0;
  #usd: number | null = 0;

  constructor(limits: Pick<Settings, 'max_steps' | 'max_usd'>) {
    this.#limits = limits;
  }

  /** Runs one model call, if the limits leave room for it. */
  async step<T extends { usage: LanguageModelV4Usage }>(model: Model, call: () => Promise<T>): Promise<T> {
    this.#checkLimits();
    this.#running++;
    const reply = await call().finally(() => this.#running--);
    // No prompt is empty, so 0 is a server that does not count.
    const prompt = reply.usage.inputTokens.total || null;
    this.#steps++;
    this.#peak = Math.max(this.#peak, prompt ?? 0);
    this.#prompt = add(this.#prompt, prompt);
    this.#completion = add(this.#completion, prompt && reply.usage.outputTokens.total);
    this.#usd = add(this.#usd, costOf(model, reply.usage));
    return reply;
  }

  #checkLimits() {
    const { max_steps = DEFAULT_MAX_STEPS, max_usd } = this.#limits;
    if (this.#steps + this.#running >= max_steps)
      throw new LimitReached(
        'max_steps',
        sentence`Stopped at the limit of ${max_steps} model calls (max_steps).`,
      );
    if (max_usd === undefined) return;
    if (this.#usd === null)
      throw new LimitReached(
        'budget',
        'Stopped: the provider reports no usage, so max_usd cannot be enforced.',
      );
    if (this.#usd >= max_usd)
      throw new LimitReached(
        'budget',
        sentence`Stopped after $${this.#usd.toFixed(4)}, at the limit of $${max_usd} (max_usd).`,
      );
  }

  usage(): Omit<Usage, 'model'> {
    const measured = (value: number | null) => (this.#steps > 0 ? value : null);
    return {
      steps: this.#steps,
      context_peak_tokens: this.#peak || null,
      fused: this.fused,
      memory_facts_used: this.factsUsed.size,
      prompt_tokens: measured(this.#prompt),
      completion_tokens: measured(this.#completion),
      usd: measured(this.#usd),
    };
  }
}
