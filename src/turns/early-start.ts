// Under the write log an executor need not wait for the snapshot, since its writes do. It starts before its turn is on
// record, so what it says is kept here until there is a host to hear it.
import { addAbortListener } from 'node:events';
import { fstatSync } from 'node:fs';
import type { ExecutorResult, TurnHost } from '../executors/executor.ts';
import { isInside } from '../platform/paths.ts';
import { ifPresent } from '../platform/real-path.ts';
import { linkTarget } from '../sandbox/write-log/places.ts';
import type { TurnWrites } from './authorship/turn-writes.ts';
import type { TurnPlan } from './plan.ts';

/** Of a program's error output, only the end is searched for what the sandbox blocked. */
const OBSERVED_CHARACTERS = 1 << 20;

/** `openFiles` are those that the conversation's agent has open for writing. A write to them cannot be held. */
export function canStartEarly(
  { executor: { guarantees }, policy, replaces }: TurnPlan,
  openFiles: string[],
): boolean {
  // An edited message rewinds the agent's context as its turn goes on record.
  if (replaces) return false;
  // The native loop needs the snapshot's secrets before it tells a model anything.
  if (guarantees.mediatesEverything || guarantees.logsOwnChanges || openFiles.length > 0) return false;
  const isInWorkspace = (output: number) =>
    ifPresent(
      () => fstatSync(output).isFile() && isInside(policy.workspace, linkTarget(`/proc/self/fd/${output}`)),
    );
  return guarantees.kind !== 'command' || ![1, 2].some(isInWorkspace);
}

export class EarlyStart {
  readonly result: Promise<ExecutorResult>;
  /** Settles once a child runs, or none will. */
  readonly started: Promise<unknown>;
  /** It has ended, or one of its writes is held, so nothing but the snapshot is at work. */
  waitsForSnapshot = false;
  readonly #stop = new AbortController();
  readonly #host = Promise.withResolvers<TurnHost>();
  #heard: ((host: TurnHost) => void)[] = [];
  #observed = '';
  #attached: TurnHost | undefined;

  constructor(writes: TurnWrites, run: (host: TurnHost, signal: AbortSignal) => Promise<ExecutorResult>) {
    const started = Promise.withResolvers<void>();
    const now = (tell: (host: TurnHost) => void) =>
      void (this.#attached ? tell(this.#attached) : this.#heard.push(tell));
    const later = <T>(ask: (host: TurnHost) => Promise<T>) =>
      this.#attached ? ask(this.#attached) : this.#host.promise.then(ask);
    // Only the native loop calls those that need an answer at once.
    const attached = () => this.#attached!;
    this.#host.promise.catch(() => {});
    const host: TurnHost = {
      emit: (event) => now((real) => real.emit(event)),
      followBacklog: (hasBacklog) => now((real) => real.followBacklog(hasBacklog)),
      mention: (path) => now((real) => real.mention(path)),
      tookMessage: () => now((real) => real.tookMessage()),
      taint: (source) => now((real) => real.taint(source)),
      saveState: (state) => now((real) => real.saveState(state)),
      recordChild: (facts) => {
        started.resolve();
        now((real) => real.recordChild(facts));
      },
      observe: (output) => {
        if (this.#attached) this.#attached.observe(output);
        else this.#observed = (this.#observed + output).slice(-OBSERVED_CHARACTERS);
      },
      onLog: (log) => {
        log.once('waiting', () => (this.waitsForSnapshot = true));
        writes.watch(log);
      },
      authorize: (request) => later((real) => real.authorize(request)),
      ask: (request) => later((real) => real.ask(request)),
      readFile: (path) => later((real) => real.readFile(path)),
      writeFile: (path, content) => later((real) => real.writeFile(path, content)),
      diff: () => later((real) => real.diff()),
      taintSources: () => attached().taintSources(),
      mask: (text) => attached().mask(text),
      newPlainSecrets: () => attached().newPlainSecrets(),
      markOrdinary: (word) => attached().markOrdinary(word),
    };
    this.result = run(host, this.#stop.signal).finally(() => (this.waitsForSnapshot = true));
    this.started = Promise.race([started.promise, this.result]);
  }

  /** Hands all that it has said, and all that it will, to the turn's host. `signal` stops it from now on. */
  async attach(host: TurnHost, signal: AbortSignal): Promise<ExecutorResult> {
    for (const tell of this.#heard.splice(0)) tell(host);
    host.observe(this.#observed);
    this.#observed = '';
    this.#attached = host;
    this.#host.resolve(host);
    // Node keeps a combined signal alive for as long as it has a listener, and with it the whole turn.
    using _ = addAbortListener(signal, () => this.#stop.abort(signal.reason));
    return await this.result;
  }

  /** There will be no turn. The executor has ended on return. */
  async abandon(cause: unknown) {
    this.#host.reject(cause);
    this.#stop.abort(cause);
    await this.result;
  }
}
