import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setImmediate as nextTick } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Receipt } from '../contract/receipt.ts';
import { ifPresent } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';
import type { App, TurnSeries } from '../runtime/app.ts';
import {
  type AgentUi,
  type Ending,
  fieldsOf,
  type HookEvent,
  type Origin,
  type Reply,
  UNPROMPTED,
} from './agents/agent-ui.ts';
import { type News, notifyDesktop } from './news.ts';
import { historyOnHost } from '../sandbox/confinement/task-view.ts';
import { TranscriptWatch } from './transcript-watch.ts';
import { runCommand } from './ui-commands.ts';
import type { UiProcess } from './ui-process.ts';
import { errorText, receiptText, STILL_AT_WORK, verdictText } from './ui-text.ts';
import type { UiTurn } from './ui-turn.ts';
import type { TurnStarter } from './turn-starter.ts';

/** What a command writes later than this joins its turn as late. */
const COMMAND_TURN_MS = 500;
const MAX_TYPED = 20;

interface Parts {
  app: App;
  ui: AgentUi;
  process: UiProcess;
  series: TurnSeries;
  turns: TurnStarter;
  news: News;
}

interface OpenTurn {
  turn: UiTurn;
  /** `prompt`: the user's. `agent`: it went on by itself. `command`: the UI wrote outside any prompt. */
  cause: 'prompt' | 'agent' | 'command';
  promptId?: string;
  /** Under `--fix`, the message that the agent was sent back with. Some agents report it as a prompt. */
  sentBack?: string;
  transcript?: TranscriptWatch;
}

type Event<Type> = Extract<HookEvent, { type: Type }>;

/** Makes turns of a UI's hook events, which do not always pair. It takes them one at a time. */
export class HookHandler {
  turnCount = 0;
  /** Why the UI was ended, if a write of its could get no turn. */
  failure: unknown;
  readonly #parts: Parts;
  readonly #id = randomUUID();
  /** One for each prompt whose verdict is not among the news yet. */
  readonly #unshown = new Set<Promise<void>>();
  readonly #queue = pLimit(1);
  #open: OpenTurn | undefined;
  /** The last turn's snapshot, which its hook does not wait for. */
  #recording: Promise<unknown> | undefined;
  #endedPromptId: string | undefined;
  /** Prompts typed while a turn ran, which the agent has not read yet. */
  #typed: string[] = [];
  /** What the agent has missed. Only a prompt's hook can carry it. */
  #untold: string | undefined;
  #hasHeardHooks = false;
  #saidNoChecks = false;
  #saidOutdated = false;
  #isOver = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Starts the UI. Without the write log nothing holds its writes, so a command turn covers it until a hook is heard. */
  start() {
    const { process, series, turns } = this.#parts;
    const isLogged = series.posture.attribution === 'observed';
    return this.#inOrder(async () => {
      if (!isLogged) await this.#beginCommand();
      const child = await process.start(series.plan.policy, { isLogged });
      this.#open?.turn.round.host.recordChild(child.facts);
      child.log?.on('waiting', (isReleased) => isReleased && this.#later(() => this.#coverWrite()));
      await turns.releaseWrites();
      return child;
    });
  }

  /** Ends what is open, once the UI is gone. */
  finish(ending: Ending | undefined) {
    this.#isOver = true;
    return this.#inOrder(() => this.#closeUnheard(ending));
  }

  /** Resolves once every prompt's checks have ended, and their verdicts are news. */
  verdicts = () => Promise.all(this.#unshown);

  async hear(event: HookEvent, gone: AbortSignal): Promise<Reply> {
    const { news } = this.#parts;
    if (event.type === 'news') {
      if (event.waits) await news.arrival(gone);
      return { show: news.glimpse() };
    }
    const mayRefuse = event.type !== 'end' && !(event.type === 'tool' && event.call.ok !== null);
    const reply = await this.#inOrder(() => this.#handle(event, gone)).catch((error): Reply =>
      gone.aborted ? {} : { [mayRefuse ? 'refuse' : 'show']: errorText(error) },
    );
    if (gone.aborted || (event.type === 'end' && event.isUnread)) {
      news.add(reply.show);
      return {};
    }
    if (event.type === 'ready') return reply;
    return { ...reply, show: [news.take(), reply.show].filter(Boolean).join('\n') || undefined };
  }

  async #handle(event: Exclude<HookEvent, { type: 'news' }>, gone: AbortSignal): Promise<Reply> {
    if (this.#isOver) return {};
    this.#hasHeardHooks = true;
    if (this.#open?.cause === 'command') await this.#closeUnheard();
    switch (event.type) {
      case 'ready':
        return {};
      case 'prompt':
        return this.#onPrompt(event, gone);
      case 'tool':
        return this.#onTool(event, gone);
      case 'end':
        return this.#onEnd(event, gone);
      case 'command':
        if (this.#open?.promptId !== undefined && !this.#isAnother(event)) return { refuse: STILL_AT_WORK };
        await this.#closeUnheard();
        return { refuse: await runCommand(this.#parts.app, this.#parts.series.plan, event.text) };
    }
  }

  async #onPrompt({ text, ...origin }: Event<'prompt'>, gone: AbortSignal): Promise<Reply> {
    const open = this.#open;
    if (open?.sentBack && text.includes(open.sentBack.split('\n', 1)[0]!)) {
      Object.assign(open, { sentBack: undefined, promptId: origin.promptId });
      return {};
    }
    if (open && origin.promptId !== undefined && origin.promptId === open.promptId) {
      if (text !== UNPROMPTED) this.#typed = [...this.#typed, text].slice(-MAX_TYPED);
      return {};
    }
    await this.#closeUnheard();
    this.#typed = [];
    await this.#begin('prompt', text, origin, gone);
    // Esc has ended the hook, and the prompt with it.
    if (gone.aborted) return this.#close({ stopped: 'cancelled' });
    const context = this.#untold;
    this.#untold = undefined;
    return { context };
  }

  async #onTool({ call, ...origin }: Event<'tool'>, gone: AbortSignal): Promise<Reply> {
    // The end of an interrupted call can come after that of its turn.
    if (call.ok !== null && (!this.#open || this.#isAnother(origin))) return {};
    if (this.#isAnother(origin)) await this.#closeUnheard();
    if (!this.#open) await this.#beginUnannounced(origin, gone);
    this.#open!.turn.report(call);
    // The agent reads what was typed meanwhile along with the result of a call of its own.
    if (call.ok !== null && origin.promptId !== undefined) this.#noteTyped();
    return {};
  }

  async #onEnd(event: Event<'end'>, gone: AbortSignal): Promise<Reply> {
    const isRepeat = event.promptId === this.#endedPromptId;
    if (this.#isAnother(event)) {
      if (isRepeat) return {};
      await this.#closeUnheard();
    }
    if (!this.#open && this.#typed.length > 0 && !isRepeat) await this.#beginUnannounced(event, gone);
    return this.#open ? this.#close(event, event.isUnread ? undefined : gone) : {};
  }

  #isAnother({ promptId }: Origin) {
    const current = this.#open?.promptId;
    return promptId !== undefined && current !== undefined && promptId !== current;
  }

  #noteTyped() {
    for (const text of this.#typed.splice(0))
      this.#open!.turn.notice('prompt_added', sentence`You added this while it worked: ${text}`);
  }

  #beginUnannounced(origin: Origin, gone: AbortSignal) {
    const typed = origin.promptId && origin.promptId !== this.#endedPromptId ? this.#typed.splice(0) : [];
    return this.#begin(typed.length > 0 ? 'prompt' : 'agent', typed.join('\n') || UNPROMPTED, origin, gone);
  }

  async #begin(cause: 'prompt' | 'agent', message: string, origin: Origin, gone: AbortSignal) {
    const { ui, turns } = this.#parts;
    const turn = await turns.startPrompt(message, gone);
    const open: OpenTurn = (this.#open = { turn, cause, promptId: origin.promptId });
    this.turnCount++;
    turn.model = origin.model ?? null;
    this.#catchUp(turn, origin);
    const { transcripts } = ui;
    const onHost = (path: string) => historyOnHost(this.#parts.series.plan.policy, path);
    if (transcripts && origin.transcript)
      open.transcript = new TranscriptWatch(
        { ...transcripts, folder: () => onHost(transcripts.folder()) },
        onHost(origin.transcript),
        (ending) => this.#later(() => this.#open === open && this.#closeUnheard(ending)),
      );
    const shown = turn.receipt.then((receipt) => this.#showVerdict(receipt)).catch(() => {});
    this.#unshown.add(shown);
    void shown.then(() => this.#unshown.delete(shown));
    // After the reply, which the prompt waits for.
    setImmediate(() => this.#open === open && this.#checkSandbox(turn));
  }

  /** The saved state says which UI, or which of its own sessions, has followed the conversation so far. */
  #catchUp({ round: { input, host } }: UiTurn, { session }: Origin) {
    const earlier = fieldsOf(input.state);
    const remembers = earlier.uiRun === this.#id || (!!session && earlier.uiSession === session);
    const missed = remembers ? input.catchUp : input.fullDigest();
    this.#untold = [this.#untold, missed].filter(Boolean).join('\n\n') || undefined;
    host.saveState({ uiRun: this.#id, uiSession: session ?? earlier.uiSession });
    host.tookMessage();
  }

  #checkSandbox(turn: UiTurn) {
    const { ui, process, series, news } = this.#parts;
    if (process.suits(series.plan.policy)) return;
    const message = sentence`A file that the sandbox protects was added or replaced since ${ui.label} started. Start it again to protect that file too.`;
    turn.notice('sandbox_outdated', message);
    if (!this.#saidOutdated) news.add(`Chimera: ${message}`, { lasts: true });
    this.#saidOutdated = true;
  }

  /** Until a hook is heard they may all be off, and it stays open. */
  async #beginCommand() {
    const isBetweenPrompts = this.#hasHeardHooks;
    const open = {
      turn: await this.#parts.turns.startCommand({ isBetweenPrompts }),
      cause: 'command' as const,
    };
    this.#open = open;
    await open.turn.recorded();
    const close = () => this.#later(() => this.#open === open && this.#closeUnheard());
    if (isBetweenPrompts) setTimeout(close, COMMAND_TURN_MS).unref();
  }

  /** The UI is about to write, and no turn would record it. */
  async #coverWrite() {
    if (this.#open || this.#isOver) return;
    await this.#beginCommand().catch((error) => {
      this.failure = error;
      return this.#parts.turns.stop();
    });
  }

  /** Ends a turn for which no hook waits. A prompt that gives way to another was interrupted. */
  async #closeUnheard(ending?: Ending) {
    const open = this.#open;
    if (!open) return;
    const stopped = open.cause === 'prompt' ? 'cancelled' : 'end_turn';
    this.#parts.news.add((await this.#close(ending ?? open.transcript?.look() ?? { stopped })).show);
  }

  /** `hook` is given while one waits that could send the agent back. */
  async #close(ending: Ending, hook?: AbortSignal): Promise<Reply> {
    const { ui, series, turns } = this.#parts;
    const open = this.#open!;
    const { turn } = open;
    if (!ui.queuesSilently) this.#noteTyped();
    this.#open = undefined;
    const { soonest, stored } = turn.end(ending);
    const receipt = await soonest;
    if (open.cause === 'command') {
      await turns.settleCommand(await turn.receipt);
      return {};
    }
    const textOf = (each: Receipt) => receiptText(each, ui.spell('undo'));
    const show = textOf(receipt);
    this.#recording = stored.then(
      (whole) => textOf(whole) !== show && this.#parts.news.add(textOf(whole)),
      () => {},
    );
    // Only `--fix` makes the agent wait for the checks.
    const waits = series.plan.settings.fix > 0 && hook && !hook.aborted;
    if (waits && (await Promise.race([turn.nextRound(), once(hook, 'abort').then(() => false)]))) {
      open.sentBack = turn.round.input.message;
      this.#open = open;
      return { sendBack: open.sentBack };
    }
    turn.declineNextRound();
    open.transcript?.stop();
    this.#endedPromptId = open.promptId;
    // What a turn left running writes in its name. Once none of that runs, a write is no longer that turn's.
    void turns
      .becomesIdle(turn)
      .then((isIdle) => isIdle && this.#later(() => turns.latest === turn.receipt && turns.releaseWrites()));
    return { show };
  }

  async #showVerdict(receipt: Receipt) {
    const { state, command } = receipt.verdict;
    if (state === 'none' || receipt.stopped_reason === 'cancelled' || (!command && this.#saidNoChecks))
      return;
    this.#saidNoChecks ||= !command;
    const { app, ui, news } = this.#parts;
    // The conversation may have been deleted since.
    const isMoot = () => ifPresent(() => app.storedReceipt(receipt.turn_id).undone) ?? false;
    if (state === 'failed' && !ui.asksForNews && !isMoot()) notifyDesktop(verdictText(receipt));
    const lasts = state === 'failed' || receipt.verdict.passes_only_changed_tests;
    // After the turn's receipt, which may still be on its way.
    await this.#inOrder(async () => {});
    await nextTick();
    news.add(verdictText(receipt), { lasts, isMoot });
  }

  #later(work: () => Promise<unknown> | false) {
    this.#inOrder(async () => work()).catch((error) => this.#parts.news.add(errorText(error)));
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    return this.#queue(async () => {
      await this.#recording;
      return work();
    });
  }
}
