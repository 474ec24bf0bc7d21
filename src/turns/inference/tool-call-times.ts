import type { ToolCall } from '../../contract/event.ts';

/** A time during which a tool call ran, in milliseconds. `to` is null while it still does. */
export interface ToolWindow {
  from: number;
  to: number | null;
  /** The call may write files that it does not name. */
  blind: boolean;
}

const BLIND_KINDS: ToolCall['kind'][] = ['execute', 'delete', 'move', 'other'];
/** A command can start writing before its announcement gets here. */
const ANNOUNCEMENT_MS = 100;
/** File times come from a coarser clock than ours. */
export const FILE_CLOCK_MS = 10;

export const wasRunning = (windows: ToolWindow[], atMs: number) =>
  windows.some(({ from, to }) => from - FILE_CLOCK_MS <= atMs && atMs <= (to ?? Infinity) + 1);

/** Notes when an executor's tool calls run. */
export class ToolClock {
  readonly windows: ToolWindow[] = [];
  readonly #open = new Map<string, { window: ToolWindow; started: boolean }>();
  readonly #finished = new Set<string>();
  #lastHeardAt = Date.now();
  #hasAnswered = false;

  /** `lagMs` is how long this process may have been too busy to hear it. */
  note({ id, kind, status }: ToolCall, lagMs: number) {
    const now = Date.now();
    const blind = BLIND_KINDS.includes(kind);
    const ended = status === 'completed' || status === 'failed';
    if (ended && this.#finished.has(id)) return;
    // A call that is first heard of when it has ended ran at some time since the executor last spoke.
    const from = (ended ? this.#lastHeardAt : now) - lagMs - (blind ? ANNOUNCEMENT_MS : 0);
    const call = this.#open.get(id) ?? { window: this.#begin(from, blind), started: false };
    call.started ||= status === 'in_progress';
    call.window.blind ||= blind;
    this.#open.set(id, call);
    if (ended) {
      call.window.to = now;
      this.#open.delete(id);
      this.#finished.add(id);
    }
    this.#lastHeardAt = now;
    this.#hasAnswered = false;
  }

  /** The executor has sent some of its answer. */
  heard() {
    this.#lastHeardAt = Date.now();
    this.#hasAnswered = true;
  }

  /** Between its last word and the end of its turn, an agent runs its hooks, which it does not report. */
  endTurn() {
    // No margin, since the user may well have saved just before.
    if (this.#hasAnswered)
      this.windows.push({ from: this.#lastHeardAt + FILE_CLOCK_MS + 1, to: Date.now(), blind: false });
    this.#hasAnswered = false;
  }

  /** While the user is asked, a call that has not started is not running. Gives the function that ends the wait. */
  pause(): () => void {
    const waiting = [...this.#open].filter(([, { started }]) => !started);
    for (const [, { window }] of waiting) window.to = Date.now();
    return () => {
      for (const [id, call] of waiting) {
        if (this.#open.has(id) && call.window.to !== null)
          call.window = this.#begin(Date.now(), call.window.blind);
      }
    };
  }

  #begin(from: number, blind: boolean) {
    const window: ToolWindow = { from, to: null, blind };
    this.windows.push(window);
    return window;
  }
}
