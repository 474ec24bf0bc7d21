import type { ToolCall } from '../../contract/event.ts';
import type { Receipt } from '../../contract/receipt.ts';
import type { Guarantees } from '../../sandbox/guarantees.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import type { NewOperation } from '../../store/operations.ts';

/** Later calls get no number of their own, and their writes go with the last that did. */
const MAX_CALLS = 2000;
const ANNOUNCEMENT_MS = 1000;
const MAX_PATHS = 1000;
const ONLY_LOOKS = new Set<ToolCall['kind']>(['read', 'search', 'think', 'fetch']);

type Unfinished = Pick<ToolCall, 'status' | 'paths'> & { number: number };

/** Numbers a turn's tool calls as they are announced, and says which of them a write belongs to. */
export class ToolCalls {
  readonly #listed: Receipt['calls'];
  readonly #isObserved: boolean;
  readonly #numbers = new Map<string, number>();
  /** Those that may write, oldest first. */
  readonly #unfinished = new Map<string, Unfinished>();
  #lastFinished = 0;

  readonly #announcesLate: boolean;
  /** Set once a write has waited for the next call. */
  #next: PromiseWithResolvers<void> | undefined;

  constructor({ calls, attribution }: Receipt, { agent }: Guarantees) {
    this.#announcesLate = agent === 'codex';
    this.#listed = calls;
    this.#isObserved = attribution === 'observed';
  }

  /** Several calls may be writing, so the path decides. */
  get isAmbiguous() {
    return this.#unfinished.size > 1;
  }

  /** Takes a call as it is shown: clipped, with paths relative to the workspace. */
  note({ id, title, name, kind, status, paths }: ToolCall) {
    if (!this.#numbers.has(id)) {
      if (this.#listed.length >= MAX_CALLS) return;
      const number = this.#listed.length + 1;
      this.#listed.push({ number, id, title: '', paths: this.#isObserved ? [] : null });
      this.#numbers.set(id, number);
      this.#next?.resolve();
      this.#next = undefined;
    }
    const number = this.#numbers.get(id)!;
    this.#listed[number - 1]!.title = title || name;
    const isOver = status === 'completed' || status === 'failed';
    if (isOver) this.#lastFinished = Math.max(this.#lastFinished, number);
    if (isOver || ONLY_LOOKS.has(kind)) this.#unfinished.delete(id);
    else this.#unfinished.set(id, { number, status, paths });
  }

  /** Codex announces a command only after it has started it, so a write outside every call waits for that, once. */
  async announcement() {
    if (!this.#announcesLate || this.#next || this.#current.length > 0) return;
    const { promise, resolve } = (this.#next = Promise.withResolvers());
    const timer = setTimeout(resolve, ANNOUNCEMENT_MS);
    await promise;
    clearTimeout(timer);
  }

  /** A call that a later one has overtaken runs in the background, if at all. */
  get #current() {
    return [...this.#unfinished.values()].filter(({ number }) => number > this.#lastFinished);
  }

  /** A new agent process, as after `--fix`, may use the same ids again. */
  beginRound() {
    this.#numbers.clear();
    this.#unfinished.clear();
  }

  /**
   * 0 before the first call. Agents announce a batch of calls at once and run them in order, and some never say that
   * one has begun. What is written between two calls, as by a hook, goes with the one before.
   */
  numberFor(path: string): number {
    const all = [...this.#unfinished.values()];
    // An editing tool may write a temporary file that is named after its target.
    const naming = all.find(({ paths }) =>
      paths.some((named) => path === named || path.startsWith(`${named}.`)),
    );
    const current = this.#current;
    const running = naming ?? current.findLast(({ status }) => status === 'in_progress') ?? current[0];
    return running?.number ?? this.#lastFinished;
  }
}

/** Adds to each call the files that its operations changed. An ignored folder stands for all in it. */
export async function listCallPaths(
  snapshots: Snapshots,
  calls: Receipt['calls'],
  operations: NewOperation[],
) {
  for (const { call: number = 0, before, after } of operations) {
    const call = calls[number - 1];
    if (!call) continue;
    const changes = await snapshots.compare(before, after, { countsLines: false });
    const paths = changes.map(({ path, ignoredFolder }) => (ignoredFolder ? `${ignoredFolder}/` : path));
    call.paths = [...new Set([...(call.paths ?? []), ...paths])].sort().slice(0, MAX_PATHS);
  }
}
