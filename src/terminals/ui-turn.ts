import { addAbortListener } from 'node:events';
import type { ToolCall } from '../contract/event.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Executor, ExecutorResult, TurnHost, TurnInput } from '../executors/executor.ts';
import type { App, RunningTurn } from '../runtime/app.ts';
import type { Ending } from './agents/agent-ui.ts';
import { processClock } from './ui-process.ts';

const MCP_TOOL = /^mcp_/;

interface Round {
  input: TurnInput;
  host: TurnHost;
}

/**
 * A turn whose work the UI does. Its executor starts nothing: a round of it lasts from one hook to another, and under
 * `--fix` there can be several.
 */
export class UiTurn {
  /** Settles with the verdict. Rejects if the turn could not start. */
  readonly receipt: Promise<Receipt>;
  /** The latest round, once there is one. */
  round!: Round;
  model: string | null = null;
  readonly startedAt = processClock();
  readonly #app: App;
  readonly #running: Promise<RunningTurn>;
  readonly #calls = new Map<string, ToolCall>();
  #callCount = 0;
  #begun = Promise.withResolvers<void>();
  #ended = Promise.withResolvers<ExecutorResult>();
  #preview = Promise.withResolvers<Receipt>();
  #lastEvent = 0;

  /** `stop` must end all of the UI's work, for a turn that is cancelled from outside. */
  constructor(
    app: App,
    start: (executor: Pick<Executor, 'run' | 'onPreview'>) => Promise<RunningTurn>,
    stop: () => Promise<void>,
  ) {
    this.#app = app;
    const run: Executor['run'] = async (input, host, signal) => {
      const ended = (this.#ended = Promise.withResolvers());
      this.round = { input, host };
      this.#begun.resolve();
      using _ = addAbortListener(
        signal,
        () => void stop().then(() => this.#finishRound({ stopped: 'cancelled' })),
      );
      return await ended.promise;
    };
    this.#running = start({ run, onPreview: (receipt) => this.#preview.resolve(receipt) });
    this.receipt = this.#running.then(({ receipt }) => receipt);
    this.receipt.catch(() => {});
  }

  /** Whether another round begins. If not, the turn has its receipt. */
  nextRound(): Promise<boolean> {
    return Promise.race([this.#begun.promise.then(() => true), this.receipt.then(() => false)]);
  }

  /** Its snapshot is taken, so writes no longer wait. */
  async recorded() {
    await this.#running;
  }

  /** No hook waits, so a failed verdict has no way back to the agent. */
  declineNextRound() {
    void this.#begun.promise.then(() => this.#finishRound({ stopped: 'cancelled' }));
  }

  async stopChecks() {
    this.#app.stopChecks((await this.#running).turnId);
  }

  notice(code: string, message: string) {
    this.round.host.emit({ event: 'notice', data: { code, message } });
  }

  report(call: ToolCall) {
    const { host } = this.round;
    const started = this.#calls.get(call.id);
    // An agent may use an id again once its call has ended.
    const numbered = { ...call, id: started?.id ?? String(++this.#callCount) };
    if (call.ok === null) this.#calls.set(call.id, numbered);
    else this.#calls.delete(call.id);
    if (!started && (call.kind === 'fetch' || MCP_TOOL.test(call.name)))
      host.taint({ kind: call.kind === 'fetch' ? 'web' : 'mcp', source: call.title });
    host.emit({ event: 'tool', data: numbered });
  }

  /**
   * Ends the round. `stored` is the receipt once its changes are on record, which is before the checks run. `soonest`
   * is that, or a preview of it.
   */
  end(ending: Ending) {
    this.#preview = Promise.withResolvers();
    this.#finishRound(ending);
    const stored = this.#withChanges();
    return { stored, soonest: Promise.race([stored, this.#preview.promise]) };
  }

  async #withChanges(): Promise<Receipt> {
    const { turnId } = await this.#running;
    const ended = new AbortController();
    const changesKnown = async () => {
      for await (const events of this.#app.events(turnId, { after: this.#lastEvent, signal: ended.signal })) {
        const changes = events.find(({ event }) => event === 'changes');
        if (!changes) continue;
        this.#lastEvent = changes.id;
        return this.#app.storedReceipt(turnId);
      }
      return this.receipt;
    };
    return Promise.race([this.receipt, changesKnown()]).finally(() => ended.abort());
  }

  #finishRound({ stopped, error, answer }: Ending) {
    const { host } = this.round;
    // An interrupted call has no event at its end. After an answer, one that is open may be running on.
    for (const call of stopped === 'end_turn' ? [] : this.#calls.values())
      host.emit({ event: 'tool', data: { ...call, status: 'failed', ok: false } });
    this.#calls.clear();
    if (answer) host.emit({ event: 'token', data: { text: answer } });
    this.#begun = Promise.withResolvers();
    this.#ended.resolve({ stopped, error, usage: { model: this.model } });
  }
}
