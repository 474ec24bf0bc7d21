import { addAbortListener } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Receipt } from '../contract/receipt.ts';
import type { App, TurnSeries } from '../runtime/app.ts';
import { TurnWrites } from '../turns/authorship/turn-writes.ts';
import { newId, type TurnPlan } from '../turns/plan.ts';
import type { UiProcess } from './ui-process.ts';
import { hasOwnChanges } from './ui-text.ts';
import { UiTurn } from './ui-turn.ts';

const FIRST_LOOK_MS = 20;
const LONGEST_LOOK_MS = 2000;
const A_DAY_IN_SECONDS = 86_400;
/** Claude Code lets a hook send it back no more often. */
const MAX_FIX_ROUNDS = 8;

/** Starts a UI's turns, and passes its write log from one to the next. */
export class TurnStarter {
  /** The ids of the command turns that changed something. */
  readonly commandTurns: string[] = [];
  /** The latest turn's receipt, or why it could not start. */
  latest: Promise<Receipt> | undefined;
  /** A turn was stopped from outside, and the UI with it. */
  wasStopped = false;
  readonly #app: App;
  readonly #series: TurnSeries;
  readonly #process: UiProcess;
  readonly #commandLine: string;
  readonly #withoutVerdict = new Set<UiTurn>();

  constructor(app: App, series: TurnSeries, process: UiProcess, commandLine: string) {
    this.#app = app;
    this.#series = series;
    this.#process = process;
    this.#commandLine = commandLine;
  }

  /** `gone` ends the wait for a busy workspace, and nothing after that. */
  async startPrompt(message: string, gone: AbortSignal) {
    const { settings } = this.#series.plan;
    const fix = Math.min(settings.fix, MAX_FIX_ROUNDS);
    // What the UI was refused at its start, such as a desktop entry for itself, is not the first prompt's doing.
    if (!this.latest) this.#process.child?.log?.findings?.take();
    const waiting = new AbortController();
    using _ = addAbortListener(gone, () => waiting.abort());
    return await this.#start(message, { settings: { ...settings, fix } }, waiting.signal);
  }

  /** Its conversation is its own, as that of `chimera exec` is, so that it never counts as a prompt's work. */
  startCommand({ isBetweenPrompts }: { isBetweenPrompts: boolean }) {
    const { settings, executor } = this.#series.plan;
    const guarantees = { ...executor.guarantees, kind: 'command' as const, reportsToolCalls: false };
    return this.#start(this.#commandLine + (isBetweenPrompts ? ' (between prompts)' : ''), {
      sessionId: newId(),
      runner: { provider: 'command', provider_command: null },
      executor: { ...executor, external: null, guarantees },
      settings: {
        ...settings,
        ...(isBetweenPrompts && { verify: false }),
        // A held write cannot be refused.
        ...(this.#process.child && { wait: A_DAY_IN_SECONDS }),
      },
    });
  }

  /** A command turn that changed something gets all that the UI writes until the next prompt. Any other is dropped. */
  async settleCommand(receipt: Receipt) {
    const matters = (now: Receipt) => now.error !== null || hasOwnChanges(now);
    if (
      matters(receipt) ||
      !(await this.releaseWrites()) ||
      matters(this.#app.storedReceipt(receipt.turn_id))
    )
      this.commandTurns.push(receipt.turn_id);
    else await this.#app.deleteSession(receipt.session_id);
  }

  /** Says true once nothing runs that the turn started, and false if another turn comes first. */
  async becomesIdle(turn: UiTurn): Promise<boolean> {
    for (let pauseMs = FIRST_LOOK_MS; this.#process.child?.log?.isFinished === false; pauseMs *= 2) {
      await delay(Math.min(pauseMs, LONGEST_LOOK_MS), undefined, { ref: false });
      if (this.latest !== turn.receipt) break;
      if (!this.#process.hasProcessesSince(turn.startedAt)) return true;
    }
    return false;
  }

  /** Says whether all that the UI has written is logged. */
  async releaseWrites() {
    const log = this.#process.child?.log;
    return !log || TurnWrites.release(log);
  }

  async stop() {
    this.wasStopped = true;
    await this.#process.child?.kill();
  }

  stopChecks = () => Promise.allSettled(this.#withoutVerdict.values().map((turn) => turn.stopChecks()));

  async #start(message: string, own: Partial<TurnPlan>, signal?: AbortSignal): Promise<UiTurn> {
    const { child } = this.#process;
    const executor = { ...(own.executor ?? this.#series.plan.executor), liveLog: child?.log ?? undefined };
    const turn = new UiTurn(
      this.#app,
      (work) => this.#series.start(message, { ...own, executor: { ...executor, ...work } }, signal),
      () => this.stop(),
    );
    try {
      if (!(await turn.nextRound())) throw new Error((await turn.receipt).error?.message);
    } catch (error) {
      await this.releaseWrites();
      throw error;
    }
    this.latest = turn.receipt;
    this.#withoutVerdict.add(turn);
    void turn.receipt.catch(() => {}).then(() => this.#withoutVerdict.delete(turn));
    if (child) turn.round.host.recordChild(child.facts);
    return turn;
  }
}
