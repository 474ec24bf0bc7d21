import type * as acp from '@agentclientprotocol/sdk';
import type { McpServer } from '../../contract/config.ts';
import type { ChildPolicy } from '../../sandbox/policy.ts';
import { ChimeraError, errorMessage, executorError } from '../../platform/errors.ts';
import { version } from '../../platform/version.ts';
import { joinSentences, sentence } from '../../platform/sentence.ts';
import { AgentProcess, settlesWithin, START_FIX } from './agent-process.ts';
import type { Launch } from './catalogue.ts';
import { Declared, type OpenedSession, type Setting } from './declared-features.ts';
import { mcpServerList } from './prompt.ts';
import { lockStart } from './start-lock.ts';
import type { TurnLink } from './turn-link.ts';

const PROTOCOL_VERSION = 1;
const AUTH_REQUIRED = -32000;
/** Opening a session starts the agent's MCP servers and may replay a long history. */
const SETUP_LIMIT_MS = 120_000;
const SILENCE_MS = 30_000;
const SAVE_HISTORY_MS = 2000;
/** With `cursors`, an agent says where its session can be forked. */
const SESSION_CAPABILITIES = { notices: {}, cursors: {} };

/** All that is fixed when an agent starts. */
export interface AgentSetup {
  launch: Launch;
  policy: ChildPolicy;
  mcpServers: Record<string, McpServer>;
}

const fingerprint = ({ launch, policy, mcpServers }: AgentSetup) =>
  JSON.stringify([launch.argv, launch.env, policy.cwd, mcpServers]);

/** A running agent with its one session. It outlives a turn. */
export class LiveAgent {
  readonly declared = new Declared();
  process!: AgentProcess;
  /** The latest turn. Without one, the agent's updates are dropped and its requests refused. */
  link: TurnLink | undefined;
  /** The agent's own id of the session. */
  sessionId = '';
  /** The last run of the conversation that this process took part in. */
  lastRun: string | undefined;
  /** The session's cost so far, as the agent last stated it. */
  totalUsd: number | undefined;
  /** The model behind a choice such as "default", where the agent tells. */
  servedBy: string | undefined;
  /** It crashed or hung while it loaded an earlier session, and would do so again. */
  lostInLoading = false;
  readonly #setup: AgentSetup;
  readonly #unlockStart: () => void;
  #replaying = false;
  #shownFeatures: string | undefined;

  static async start(setup: AgentSetup, signal: AbortSignal, link?: TurnLink): Promise<LiveAgent> {
    const unlock = await lockStart(setup.launch.traits, signal);
    const agent = new LiveAgent(setup, unlock);
    agent.link = link;
    const turn = async () => agent.link ?? Promise.reject(new Error('No turn is running.'));
    agent.process = await AgentProcess.start(setup.launch, setup.policy, {
      onLog: link?.host.onLog,
      update: (update) => agent.#update(update),
      permission: async (request, withdrawn) => (await turn()).permission(request, withdrawn),
      question: async (request, withdrawn) => (await turn()).question(request, withdrawn),
      read: async (request) => (await turn()).read(request),
      write: async (request) => (await turn()).write(request),
    }).catch((error: unknown) => {
      unlock();
      throw error;
    });
    void agent.process.gone.then(unlock);
    return agent;
  }

  private constructor(setup: AgentSetup, unlockStart: () => void) {
    this.#setup = setup;
    this.#unlockStart = unlockStart;
  }

  get #label() {
    return this.#setup.launch.traits.label;
  }

  /** It is a task's, and runs a server that the user may be looking at. */
  get servesTask() {
    return this.#setup.policy.task !== undefined && this.process.child.servers().length > 0;
  }

  suits(setup: AgentSetup): boolean {
    return (
      this.process.usable &&
      fingerprint(setup) === fingerprint(this.#setup) &&
      this.process.child.suits(setup.policy)
    );
  }

  /** Opens the agent's session, and says whether it is the `earlier` one with its context, or its fork at `forkAt`. */
  async open({ cwd, earlier, forkAt }: { cwd: string; earlier?: string; forkAt?: string }): Promise<boolean> {
    await this.#initialize().finally(this.#unlockStart);
    const { mcpCapabilities, sessionCapabilities, loadSession } = this.declared.capabilities;
    const params = {
      cwd,
      mcpServers: mcpServerList(this.#setup.mcpServers, mcpCapabilities ?? {}, (...notice) =>
        this.link?.notice(...notice),
      ),
    };
    const reopen = sessionCapabilities?.resume ? 'session/resume' : loadSession && 'session/load';
    if (earlier !== undefined && forkAt !== undefined)
      earlier = await this.#fork({ ...params, sessionId: earlier, cursorId: forkAt });
    if (earlier !== undefined && reopen && (await this.#reopen(reopen, { ...params, sessionId: earlier }))) {
      this.sessionId = earlier;
      return true;
    }
    const opened = await this.#setUp<acp.NewSessionResponse>('session/new', params);
    if (!opened.sessionId || typeof opened.sessionId !== 'string')
      throw this.process.failure(
        'agent_start_failed',
        sentence`${this.#label} opened a session without an id.`,
        START_FIX,
      );
    this.sessionId = opened.sessionId;
    this.declared.opened(opened);
    return false;
  }

  async change(setting: Setting, value: string): Promise<void> {
    if (this.declared.features[setting] === value) return;
    const { method, params } = this.declared.changeRequest(setting, value);
    const response = await this.#setUp<OpenedSession>(method, { sessionId: this.sessionId, ...params });
    this.declared.features[setting] = value;
    this.declared.opened(response);
  }

  async changeOption(configId: string, value: string): Promise<void> {
    const params = { sessionId: this.sessionId, configId, value };
    this.declared.opened(await this.#setUp<OpenedSession>('session/set_config_option', params));
  }

  prompt(prompt: acp.ContentBlock[]): Promise<acp.PromptResponse> {
    const silent = sentence`${this.#label} has said nothing for ${SILENCE_MS / 1000} s. If its key is wrong or its model cannot be reached, it may retry for minutes.`;
    this.process.hasWorked = this.#replaying = false;
    this.process.cursor = undefined;
    const timer = setTimeout(
      () => this.process.hasWorked || this.link?.notice('agent_silent', silent),
      SILENCE_MS,
    );
    return this.process
      .request('session/prompt', { sessionId: this.sessionId, prompt })
      .catch((error: unknown) => Promise.reject(this.#explain(error)))
      .finally(() => clearTimeout(timer));
  }

  /** Tells the turn what the agent declares. From then on, every change is told too. */
  showFeatures(): void {
    const data = structuredClone(this.declared.features);
    this.#shownFeatures = JSON.stringify(data);
    const declaresAny = Object.values(data).some((value) =>
      Array.isArray(value) ? value.length > 0 : value,
    );
    if (declaresAny) this.link?.host.emit({ event: 'features', data });
  }

  close(): Promise<void> {
    const { loadSession, sessionCapabilities } = this.declared.capabilities;
    // Agents write their history lazily, and a later turn may load it.
    const hasHistory = this.lastRun !== undefined && (loadSession || sessionCapabilities?.resume);
    return this.process.close(hasHistory ? SAVE_HISTORY_MS : 0);
  }

  #update(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === 'usage_update') {
      if (update.cost?.currency === 'USD') this.totalUsd = update.cost.amount;
      const model = update._meta?.['_claude/model'];
      if (typeof model === 'string') this.servedBy = model;
    } else if (this.declared.absorb(update)) {
      if (this.#shownFeatures && this.#shownFeatures !== JSON.stringify(this.declared.features))
        this.showFeatures();
    } else if (!this.#replaying) {
      this.link?.update(update);
    }
  }

  async #initialize(): Promise<void> {
    const response = await this.#setUp<acp.InitializeResponse>(
      'initialize',
      {
        protocolVersion: PROTOCOL_VERSION,
        clientInfo: { name: 'chimera', title: 'Chimera', version: version() },
        clientCapabilities: {
          fs: { readTextFile: true, writeTextFile: true },
          terminal: false,
          elicitation: { form: {} },
          session: SESSION_CAPABILITIES,
        },
      } satisfies acp.InitializeRequest,
      this.#setup.launch.startLimitMs,
    );
    if (response.protocolVersion !== PROTOCOL_VERSION) {
      throw this.process.failure(
        'agent_protocol_version',
        sentence`${this.#label} speaks ACP version ${response.protocolVersion}, and Chimera speaks version ${PROTOCOL_VERSION}.`,
        sentence`Use a release of the agent that supports version ${PROTOCOL_VERSION}.`,
      );
    }
    this.declared.initialized(response);
  }

  /** The id of the fork, if the agent could make one. */
  async #fork(params: acp.LoadSessionRequest & { cursorId: string }): Promise<string | undefined> {
    const { sessionId } = (await this.#restore<{ sessionId?: unknown }>('session/fork', params)) ?? {};
    return typeof sessionId === 'string' ? sessionId : undefined;
  }

  async #reopen(method: string, params: acp.LoadSessionRequest): Promise<boolean> {
    const opened = await this.#restore<OpenedSession>(method, params);
    if (opened) this.declared.opened(opened);
    return opened !== null;
  }

  /** A request about an earlier session. null if the agent refuses it. */
  async #restore<Response>(method: string, params: object): Promise<Response | null> {
    // Loading replays the history as updates, which are on record already. Some agents answer first,
    // so all is dropped up to the prompt.
    this.#replaying = true;
    try {
      return await this.#setUp<Response>(method, params);
    } catch (error) {
      if (error instanceof ChimeraError && error.code === 'agent_error') return null;
      this.lostInLoading = !this.process.usable;
      throw error;
    }
  }

  async #setUp<Response>(method: string, params: object, limitMs = SETUP_LIMIT_MS): Promise<Response> {
    const response = this.process.request(method, params) as Promise<Response>;
    if (await settlesWithin(limitMs, response))
      return response.catch((error: unknown) => Promise.reject(this.#explain(error)));
    await this.process.close();
    throw this.process.failure(
      'agent_unresponsive',
      sentence`${this.#label} did not answer \`${method}\` in ${limitMs / 1000} s.`,
      START_FIX,
    );
  }

  #explain(error: unknown): ChimeraError {
    if (error instanceof ChimeraError) return error;
    const { label, login } = this.#setup.launch.traits;
    const { code, data } = error as acp.RequestError;
    const { details, message } = Object(data) as { details?: unknown; message?: unknown };
    const said = [...new Set([errorMessage(error), details, message, data])]
      .filter((part) => typeof part === 'string')
      .join(': ');
    if (code !== AUTH_REQUIRED) {
      const fix = 'Try again, or go on with another agent: `chimera run --continue --agent KEY`.';
      return executorError('agent_error', sentence`${label} failed: ${said}`, fix);
    }
    const ways = this.declared.features.login
      .map(({ name, description }) => description ?? name)
      .join('; or ');
    const fix =
      login ??
      joinSentences(
        ways ? sentence`Log in to the agent (${ways}).` : 'Log in to the agent.',
        'If it takes a key, forward that with --pass-env NAME.',
      );
    return executorError('agent_not_logged_in', sentence`${label} is not logged in: ${said}`, fix);
  }
}
