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

/** OpenCode names the project in this file as it starts, before any call. */
const WRITTEN_AT_START = /\.git\/opencode$/;

type Unfinished = Pick<ToolCall, 'kind' | 'status' | 'paths'> & { number: number };

/** An editing tool may write a temporary file that is named after its target. */
const names = ({ paths }: Unfinished, path: string) =>
  paths.some((named) => path === named || path.startsWith(`${named}.`));

type Explains = (call: Unfinished, path: string) => boolean;

/** The agents whose report of a call can arrive after its first write, with what a running call of theirs may write. */
const ANNOUNCE_LATE = new Map<Guarantees['agent'], Explains>([
  // Its edits are commands, for which its own sandbox makes mount points in the workspace.
  ['codex', () => true],
  [
    'opencode',
    (call, path) =>
      call.kind !== 'edit' || names(call, path) || call.paths.some((named) => named.startsWith(`${path}/`)),
  ],
]);

/** Numbers a turn's tool calls as they are announced, and says which of them a write belongs to. */
export class ToolCalls {
  readonly #listed: Receipt['calls'];
  readonly #isObserved: boolean;
  readonly #numbers = new Map<string, number>();
  /** Those that may write, oldest first. */
  readonly #unfinished = new Map<string, Unfinished>();
  #lastFinished = 0;

  /** Set for an agent that announces late. */
  readonly #explains: Explains | undefined;
  #news = Promise.withResolvers<void>();
  /** A write has waited in vain since the last new call. */
  #hasWaited = false;

  constructor({ calls, attribution }: Receipt, { agent, kind }: Guarantees) {
    // A hook, unlike a report, comes before its call.
    this.#explains = kind === 'acp' ? ANNOUNCE_LATE.get(agent) : undefined;
    this.#listed = calls;
    this.#isObserved = attribution === 'observed';
  }

  /** Several calls may be writing, perhaps one that is not announced yet, so the path decides. */
  get isAmbiguous() {
    const isEditing = !!this.#explains && this.#current.some(({ kind }) => kind === 'edit');
    return this.#unfinished.size > 1 || isEditing;
  }

  /** Takes a call as it is shown: clipped, with paths relative to the workspace. */
  note({ id, title, name, kind, status, paths }: ToolCall) {
    if (!this.#numbers.has(id)) {
      if (this.#listed.length >= MAX_CALLS) return;
      const number = this.#listed.length + 1;
      this.#listed.push({ number, id, title: '', paths: this.#isObserved ? [] : null });
      this.#numbers.set(id, number);
      this.#hasWaited = false;
    }
    const number = this.#numbers.get(id)!;
    this.#listed[number - 1]!.title = title || name;
    const isOver = status === 'completed' || status === 'failed';
    if (isOver) this.#lastFinished = Math.max(this.#lastFinished, number);
    if (isOver || ONLY_LOOKS.has(kind)) this.#unfinished.delete(id);
    else this.#unfinished.set(id, { number, kind, status, paths });
    this.#tellNews();
  }

  #tellNews() {
    this.#news.resolve();
    this.#news = Promise.withResolvers();
  }

  /** With an agent that announces late, a write that no running call explains waits for one that does. */
  async announcement(path: string) {
    const isUnexplained = () =>
      !this.#hasWaited && !this.#current.some((call) => this.#explains!(call, path));
    if (!this.#explains || WRITTEN_AT_START.test(path) || !isUnexplained()) return;
    using _ = setTimeout(() => {
      this.#hasWaited = true;
      this.#tellNews();
    }, ANNOUNCEMENT_MS);
    while (isUnexplained()) await this.#news.promise;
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
    const naming = this.#unfinished.values().find((call) => names(call, path));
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
