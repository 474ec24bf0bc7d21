import type * as acp from '@agentclientprotocol/sdk';
import type { App, TurnContext } from '../runtime/app.ts';
import type { AgentFeatures } from '../contract/agent.ts';
import type { TurnSetup } from '../contract/options.ts';
import type { Permission } from '../contract/permission.ts';
import type { Question, QuestionValues } from '../contract/question.ts';
import type { Receipt, StoppedReason } from '../contract/receipt.ts';
import type { SessionDetail } from '../contract/session.ts';
import { toSchema } from '../executors/acp/elicitation.ts';
import { ChimeraError, usageError } from '../platform/errors.ts';
import { commandsUpdate, featureUpdates, optionsOf, type Setting, SETTINGS } from './session-settings.ts';
import { readCommand, readPrompt } from './message.ts';
import { slashReply } from './slash-replies.ts';
import { aside, textUpdates, Transcript } from './transcript.ts';

const STOP_REASONS: Partial<Record<StoppedReason, acp.StopReason>> = {
  cancelled: 'cancelled',
  refusal: 'refusal',
  max_tokens: 'max_tokens',
  max_steps: 'max_turn_requests',
  budget: 'max_turn_requests',
};

const OPTIONS: acp.PermissionOption[] = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];
/** A yes to a host is remembered. */
const HOST_OPTIONS = OPTIONS.with(0, {
  optionId: 'allow',
  name: 'Allow in this workspace',
  kind: 'allow_always',
});

export interface Opening {
  id: string;
  /** Whether the conversation has had a turn, and so is in the store. */
  stored: boolean;
  setup: TurnSetup & { workspace: string; interactive: true; questions: boolean };
  context: Required<Pick<TurnContext, 'cwd' | 'mcpServers'>>;
  features: AgentFeatures | null;
}

/** One of the editor's sessions. Each prompt is an ordinary turn. */
export class Conversation {
  readonly #app: App;
  readonly #editor: acp.AgentContext;
  readonly #state: Opening;
  /** Picked in the editor, and not yet given to a turn. */
  #picked: Partial<Record<Setting, string>> = {};
  /** The agent's other options, as picked. Every turn gets them, since its process may be a new one. */
  #options: Record<string, string> = {};
  #running: AbortController | undefined;
  #shownPosture: string | undefined;

  constructor(app: App, editor: acp.AgentContext, opening: Opening) {
    this.#app = app;
    this.#editor = editor;
    this.#state = opening;
  }

  get features(): AgentFeatures | null {
    return this.#state.features;
  }

  announceCommands(): Promise<void> {
    return this.#send([commandsUpdate(this.features)]);
  }

  async replay({ turns }: SessionDetail): Promise<void> {
    for (const { turn_id, message, receipt } of turns) {
      if (receipt?.replaced_by) continue;
      await this.#send(textUpdates(message, 'user_message_chunk'));
      if (!receipt) continue;
      const transcript = new Transcript(turn_id, this.#state.setup.workspace);
      for await (const events of this.#app.events(turn_id)) {
        // The stored receipt knows of later undos.
        const current = events.map((event) => (event.event === 'done' ? { ...event, data: receipt } : event));
        await this.#send(current.flatMap((event) => transcript.updates(event)));
      }
    }
  }

  /** Takes effect with the next prompt. */
  async choose(id: string, value: string): Promise<void> {
    const { features } = this;
    const setting = SETTINGS.find((name) => name === id);
    const choices = setting
      ? features?.[`${setting}s`]
      : features?.options?.find((option) => option.id === id)?.choices;
    if (!setting && !choices) {
      const known = features ? optionsOf(features).map((option) => option.id) : SETTINGS;
      throw usageError('unknown_option', `There is no option "${id}".`, `Set one of: ${known.join(', ')}.`);
    }
    const ids = choices?.map((choice) => choice.id);
    if (ids && !ids.includes(value))
      throw usageError(
        `unknown_${setting ?? 'option'}`,
        `The agent has no ${id} "${value}".`,
        ids.length > 0 ? `Choose one of: ${ids.join(', ')}.` : 'It offers no choice.',
      );
    if (setting) this.#picked[setting] = value;
    else this.#options[id] = value;
    if (features) await this.#showFeatures(features, setting ? {} : { [id]: value });
  }

  cancel(): void {
    this.#running?.abort();
  }

  /** Ends a running turn, or else the idle agent with all that it started. */
  async close(): Promise<void> {
    this.cancel();
    await this.#app.releaseAgent(this.#state.id);
  }

  async prompt(blocks: acp.ContentBlock[], requestSignal: AbortSignal): Promise<acp.PromptResponse> {
    if (this.#running)
      throw usageError('turn_running', 'A turn is running in this session.', 'Wait, or cancel it.');
    const { id, stored, setup, context } = this.#state;
    const command = readCommand(blocks, setup.workspace);
    this.#running = new AbortController();
    const signal = AbortSignal.any([this.#running.signal, requestSignal]);
    try {
      if (!command) return promptResponse(await this.#runTurn(readPrompt(blocks, context.cwd), signal));
      if (command.unused > 0)
        await this.#send(
          aside(
            `/${command.name} does not use what was attached. To undo or redo one file, put it after --path.`,
          ),
        );
      const turns = stored ? (await this.#app.session(id)).turns : [];
      const receipts = turns.flatMap(({ receipt }) => receipt ?? []);
      await this.#send(
        textUpdates(
          await slashReply(command, { app: this.#app, workspace: setup.workspace, receipts, signal }),
        ),
      );
      return { stopReason: signal.aborted ? 'cancelled' : 'end_turn' };
    } catch (error) {
      if (signal.aborted) return { stopReason: 'cancelled' };
      throw error;
    } finally {
      this.#running = undefined;
    }
  }

  async #runTurn(prompt: ReturnType<typeof readPrompt>, signal: AbortSignal): Promise<Receipt> {
    const { id, stored, setup, context } = this.#state;
    Object.assign(setup, this.#picked);
    this.#picked = {};
    const { turnId, receipt } = await this.#app.startTurn(
      { ...setup, ...prompt, session_id: stored ? id : undefined },
      {
        ...context,
        agentOptions: { ...this.#options },
        signal,
        newSessionId: id,
        onProgress: this.#progress(),
      },
    );
    this.#state.stored = true;

    const transcript = new Transcript(turnId, setup.workspace);
    const asking = new Map<string, (answer: Permission['answer']) => void>();
    const forms = new Map<string, AbortController>();
    // A turn that could not be recorded ends without the answers.
    using unanswered = new DisposableStack();
    unanswered.defer(() => asking.forEach((settle) => settle('denied')));
    unanswered.defer(() => forms.forEach((form) => form.abort()));
    for await (const events of this.#app.events(turnId)) {
      for (const event of events) {
        await this.#send(transcript.updates(event));
        if (event.event === 'session') await this.#showPosture(event.data.posture);
        if (event.event === 'features') await this.#followAgent(event.data);
        if (event.event === 'question') {
          if (event.data.status === 'pending') forms.set(event.data.id, this.#showForm(turnId, event.data));
          else forms.get(event.data.id)?.abort();
        }
        if (event.event !== 'permission') continue;
        // It may be answered elsewhere: on the Code screen, or by a cancel.
        asking.get(event.data.id)?.(event.data.answer);
        asking.delete(event.data.id);
        if (event.data.answer !== 'pending') continue;
        asking.set(event.data.id, await this.#ask(turnId, event.data, transcript));
      }
    }
    return receipt;
  }

  /** Puts a request to the editor. The result is called once it is settled, there or elsewhere. */
  async #ask(turnId: string, permission: Permission, transcript: Transcript) {
    const { toolCall, announced } = transcript.permissionSubject(permission);
    // The native loop asks before it reports a call, so the request stands as a call of its own.
    if (!announced) await this.#send([{ sessionUpdate: 'tool_call', ...toolCall }]);
    const question = new AbortController();
    void this.#editor
      .request(
        'session/request_permission',
        { sessionId: this.#state.id, toolCall, options: permission.host ? HOST_OPTIONS : OPTIONS },
        { cancellationSignal: question.signal },
      )
      .then(({ outcome }) => outcome.outcome === 'selected' && outcome.optionId === 'allow')
      .catch(() => false)
      .then((allow) => this.#app.answer(turnId, permission.id, allow))
      // It was answered elsewhere meanwhile.
      .catch(() => {});
    return (answer: Permission['answer']) => {
      question.abort();
      // An editor need not heed the withdrawal of a request, so it is also told that the call has moved on.
      const status = answer !== 'allowed' ? 'failed' : announced ? 'in_progress' : 'completed';
      void this.#send([{ sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status }]);
    };
  }

  /** Puts a question to the editor. Aborting the result withdraws it. */
  #showForm(turnId: string, { id, message, fields }: Question) {
    const form = new AbortController();
    const request = {
      mode: 'form',
      sessionId: this.#state.id,
      message,
      requestedSchema: toSchema(fields),
    } as const;
    void this.#editor
      .request<acp.CreateElicitationResponse>('elicitation/create', request, {
        cancellationSignal: form.signal,
      })
      .then((response) =>
        this.#app.reply(
          turnId,
          id,
          response.action === 'accept' ? ((response.content ?? {}) as QuestionValues) : null,
        ),
      )
      // The turn must not wait for an editor that failed, or whose answer does not fit.
      .catch(() => this.#app.reply(turnId, id, null))
      // It was answered elsewhere meanwhile.
      .catch(() => {});
    return form;
  }

  /** Says each kind of wait once: a chat has no line to redraw. */
  #progress(): TurnContext['onProgress'] {
    const said = new Set<string>();
    return ({ code, message }) => {
      if (!said.has(code)) void this.#send(aside(message));
      said.add(code);
    };
  }

  async #showPosture(line: string): Promise<void> {
    if (line !== this.#shownPosture) await this.#send(aside(line));
    this.#shownPosture = line;
  }

  /** When the agent moves on by itself, as on leaving plan mode, the next turn must not put it back. */
  #followAgent(features: AgentFeatures): Promise<void> {
    const { setup } = this.#state;
    for (const setting of SETTINGS)
      if (setup[setting] !== undefined) setup[setting] = features[setting] ?? setup[setting];
    return this.#showFeatures(features);
  }

  #showFeatures(features: AgentFeatures, picked: Record<string, string> = {}): Promise<void> {
    const before = this.#state.features;
    const options = features.options?.map((option) => ({
      ...option,
      value: picked[option.id] ?? option.value,
    }));
    this.#state.features = { ...features, ...this.#picked, options };
    return this.#send(featureUpdates(before, this.#state.features));
  }

  /** An editor that has gone hears nothing; the end of its connection cancels the turn. */
  async #send(updates: acp.SessionUpdate[]): Promise<void> {
    for (const update of updates)
      await this.#editor.notify('session/update', { sessionId: this.#state.id, update }).catch(() => {});
  }
}

function promptResponse({ error, stopped_reason, turn_id, verdict }: Receipt): acp.PromptResponse {
  if (error) throw new ChimeraError('executor', error);
  return {
    stopReason: STOP_REASONS[stopped_reason] ?? 'end_turn',
    _meta: { chimera: { turn_id, verdict: verdict.state } },
  };
}
