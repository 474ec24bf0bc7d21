import type { Readable, Writable } from 'node:stream';
import type * as acp from '@agentclientprotocol/sdk';
import type { ChildPolicy } from '../../sandbox/policy.ts';
import { type Child, type ChildOptions, spawnChild } from '../../sandbox/spawn.ts';
import { type ChimeraError, executorError } from '../../platform/errors.ts';
import { joinSentences, sentence } from '../../platform/sentence.ts';
import type { Launch } from './catalogue.ts';
import { messageStream, MessageTooLarge } from './wire.ts';

const TAIL_CHARACTERS = 16_000;
const TAIL_LINES = 12;
const EXIT_WAIT_MS = 500;

/** Thoughts and replayed user messages are dropped, like updates that this version does not know. */
const HANDLED_UPDATES = new Set<unknown>([
  'agent_message_chunk',
  'tool_call',
  'tool_call_update',
  'plan',
  'available_commands_update',
  'current_mode_update',
  'config_option_update',
  'usage_update',
  'notice',
] satisfies acp.SessionUpdate['sessionUpdate'][]);

const SIGNS_OF_WORK = new Set<unknown>(['agent_message_chunk', 'agent_thought_chunk', 'tool_call', 'plan']);

/** Cursors are not yet in the stable protocol, so the SDK would drop them. */
interface RawUpdate {
  sessionUpdate?: unknown;
  cursorId?: unknown;
  capabilities?: { fork?: unknown } | null;
}

/** What an agent may tell or ask of Chimera. There is no terminal: it would bypass the sandbox. */
export interface AgentHandlers extends Pick<ChildOptions, 'onLog'> {
  update(update: acp.SessionUpdate): void;
  permission(
    request: acp.RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<acp.RequestPermissionResponse>;
  question(
    request: acp.CreateElicitationRequest,
    withdrawn: AbortSignal,
  ): Promise<acp.CreateElicitationResponse>;
  read(request: acp.ReadTextFileRequest): Promise<acp.ReadTextFileResponse>;
  write(request: acp.WriteTextFileRequest): Promise<void>;
}

/** Whether `work` settles within the time. */
export async function settlesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const timer = setTimeout(resolve, ms, false);
  void Promise.allSettled([work]).then(() => resolve(true));
  return promise.finally(() => clearTimeout(timer));
}

/** An agent's process and the protocol connection to it. */
export class AgentProcess {
  readonly child: Child;
  /** Settles once the whole tree is gone. */
  readonly gone: Promise<void>;
  /** Set whenever its model says, thinks or does something. */
  hasWorked = false;
  /** Its latest mark at which its session can be forked, unless it has worked on since. */
  cursor: string | undefined;
  readonly hasBacklog: () => boolean;
  readonly #label: string;
  readonly #connection: Promise<acp.ClientConnection>;
  #tail = '';
  #exit: Awaited<Child['exited']> | undefined;
  #ending = false;

  static async start(launch: Launch, policy: ChildPolicy, handlers: AgentHandlers) {
    const child = await spawnChild(launch.argv, policy, {
      stdio: 'pipe',
      env: launch.env,
      onLog: handlers.onLog,
    });
    return new AgentProcess(child, launch.traits.label, handlers);
  }

  private constructor(child: Child, label: string, handlers: AgentHandlers) {
    this.child = child;
    this.#label = label;
    const remember = (text: string) => (this.#tail = (this.#tail + text).slice(-TAIL_CHARACTERS));
    child.stderr!.setEncoding('utf8').on('data', remember);
    const stream = messageStream(child.stdin as Writable, child.stdout as Readable, {
      wanted: (message) => this.#screen(message),
      onStrayLine: (line) => line && remember(`${line}\n`),
    });
    this.hasBacklog = stream.hasBacklog;
    if (child.log) child.log.hasBacklog = stream.hasBacklog;
    // The SDK loads while the agent starts.
    this.#connection = import('./connect.ts').then(({ connect }) => connect(stream, handlers));
    const closed = this.#connection.then((connection) => connection.closed);
    const exited = child.exited.then((exit) => {
      if (!this.#ending) this.#exit = exit;
    });
    this.gone = Promise.race([exited, closed.then(() => settlesWithin(EXIT_WAIT_MS, exited))]).then(() =>
      this.#kill(),
    );
  }

  get usable(): boolean {
    return !this.#ending && !this.#exit;
  }

  /** Rejects with the agent's own error, or with a ChimeraError when the agent is lost. */
  async request<Method extends acp.AgentRequestMethod>(
    method: Method,
    params: acp.AgentRequestParamsByMethod[Method],
  ): Promise<acp.AgentRequestResponsesByMethod[Method]>;
  async request(method: string, params: object): Promise<unknown>;
  async request(method: string, params: object): Promise<unknown> {
    const { agent, signal } = await this.#connection;
    try {
      return (await agent.request(method, params)) ?? {};
    } catch (error) {
      if (!signal.aborted) throw error;
      await this.gone;
      throw this.#lost(error, method);
    }
  }

  async cancel(sessionId: string): Promise<void> {
    const { agent } = await this.#connection;
    await agent.notify('session/cancel', { sessionId }).catch(() => {});
  }

  /** Lets it exit by itself for `graceMs`, then kills whatever is left. */
  async close(graceMs = 0): Promise<void> {
    this.#ending = true;
    this.child.stdin!.end();
    if (graceMs > 0) await settlesWithin(graceMs, this.child.exited);
    await this.#kill();
    await this.gone;
  }

  /** An error that carries the last lines that the agent printed. */
  failure(code: string, message: string, fix: string): ChimeraError {
    const lines = this.#tail.trimEnd().split('\n');
    // The first line may have been cut, and half a secret would escape the mask.
    if (this.#tail.length === TAIL_CHARACTERS) lines.shift();
    const tail = lines.slice(-TAIL_LINES).join('\n');
    return executorError(code, joinSentences(message, tail && sentence`Its last output:\n${tail}`), fix);
  }

  #screen(message: acp.AnyMessage): boolean {
    if (!('method' in message)) return typeof message.id === 'number';
    const update = (message.params as { update?: RawUpdate } | null | undefined)?.update;
    const kind = update?.sessionUpdate;
    if (SIGNS_OF_WORK.has(kind)) this.cursor = undefined;
    if (kind === 'cursor_update' && update!.capabilities?.fork && typeof update!.cursorId === 'string')
      this.cursor = update!.cursorId;
    this.hasWorked ||= 'id' in message || SIGNS_OF_WORK.has(kind);
    if (message.method === '$/cancel_request') return true;
    return 'id' in message || (message.method === 'session/update' && HANDLED_UPDATES.has(kind));
  }

  async #kill(): Promise<void> {
    this.#ending = true;
    await this.child.kill();
  }

  #lost(cause: unknown, method: string): ChimeraError {
    if (cause instanceof MessageTooLarge) {
      return this.failure(
        'agent_message_too_large',
        sentence`${this.#label} sent a line with ${cause.message}, and was stopped.`,
        'Check that the command starts an ACP agent, and have it print less at a time.',
      );
    }
    const { code, signal } = this.#exit ?? {};
    const how = this.#exit
      ? signal
        ? sentence`was ended by ${signal}`
        : sentence`exited with code ${code}`
      : sentence`stopped talking`;
    return method === 'session/prompt'
      ? this.failure(
          'agent_crashed',
          sentence`${this.#label} ${how} in mid-turn.`,
          'Send the message again: a new agent will start.',
        )
      : this.failure('agent_start_failed', sentence`${this.#label} ${how} at its start.`, START_FIX);
  }
}

export const START_FIX = 'Run its command in a terminal, and check that it starts an ACP agent on stdio.';
