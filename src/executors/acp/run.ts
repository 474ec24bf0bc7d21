import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import type * as acp from '@agentclientprotocol/sdk';
import type { Usage } from '../../contract/receipt.ts';
import { executorError, toChimeraError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import type { ExecutorResult, TurnHost, TurnInput } from '../executor.ts';
import { settlesWithin } from './agent-process.ts';
import { type AgentChoice, resolveLaunch, type Traits } from './catalogue.ts';
import { chooseMode, chooseModel, chooseOptions, restoreChoices } from './choices.ts';
import { type AgentSetup, LiveAgent } from './live-agent.ts';
import { seenPath } from '../../sandbox/policy.ts';
import { promptBlocks } from './prompt.ts';
import { type AgentState, savedState } from './saved-state.ts';
import { followTightening } from './stricter-permissions.ts';
import { TurnLink } from './turn-link.ts';
import { fitsMessage } from './wire.ts';

const CANCEL_GRACE_MS = 3000;

const STOP_REASONS: Record<acp.StopReason, ExecutorResult['stopped']> = {
  end_turn: 'end_turn',
  max_tokens: 'max_tokens',
  max_turn_requests: 'max_steps',
  refusal: 'refusal',
  cancelled: 'cancelled',
};

/** Errors after which the agent is as good as before. */
const HARMLESS = new Set(['agent_error', 'unknown_mode', 'prompt_too_large', 'unknown_model']);

export async function runAgentTurn(
  choice: AgentChoice,
  input: TurnInput,
  host: TurnHost,
  signal: AbortSignal,
): Promise<ExecutorResult> {
  const launch = resolveLaunch(choice);
  const allowing = input.settings.permissions === 'allow';
  if (!allowing) Object.assign(launch.env, launch.traits.askingEnv);
  const state = savedState(input.state);
  const setup = { launch, policy: input.policy, mcpServers: input.settings.mcp_servers };
  const agent = await agentFor(setup, state, input, host, signal).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (!agent) return { stopped: 'cancelled' };
  host.recordChild(agent.process.child.facts);
  host.followBacklog(agent.process.hasBacklog);

  let prompting: Promise<acp.PromptResponse> | undefined;
  let usdBefore = 0;
  const isNewProcess = agent.lastRun === undefined;
  const { child } = agent.process;
  let servers = child.servers();
  using _ = addAbortListener(signal, () => {
    // A stubborn agent is killed before its turn ends.
    servers = child.servers();
    void stop(agent, prompting);
  });
  let result: ExecutorResult;
  let response: acp.PromptResponse | undefined;
  try {
    const context = await prepare(agent, launch.traits, state, input);
    signal.throwIfAborted();
    usdBefore = agent.totalUsd ?? state.totalUsd ?? 0;
    agent.totalUsd = undefined;
    using _tightening = allowing ? followTightening(agent, launch.traits, state, input) : null;
    prompting = sendPrompt(agent, state, input, context);
    response = await prompting;
    result = { stopped: STOP_REASONS[response.stopReason] ?? 'end_turn' };
    const { answered, sawToolCall } = agent.link!;
    const unanswered = !answered && (launch.traits.hidesBlocks || !sawToolCall);
    if (result.stopped === 'end_turn' && unanswered && !isSlashCommand(input))
      result.silentAgent = launch.traits.label;
  } catch (error) {
    if (!prompting) agent.showFeatures();
    const { info } = toChimeraError(error);
    // Its last output may show what the sandbox kept from it.
    host.observe(info.message);
    result = { stopped: 'error', error: info };
  }

  // An agent's commands can outlive its own cancel, so a cancelled turn ends the whole tree.
  const keep =
    !signal.aborted && agent.sessionId !== '' && (!result.error || HARMLESS.has(result.error.code));
  if (keep) input.agents.keepIdle(input.sessionId, agent);
  else {
    for (const port of new Set([...servers, ...child.servers()].map((server) => server.port)))
      agent.link!.notice('server_ended', sentence`The server on port ${port} was ended with the agent.`);
    await agent.close();
  }
  if (agent.lostInLoading && !signal.aborted)
    return runAgentTurn(choice, { ...input, state: { ...state, unloadable: true } }, host, signal);
  agent.link!.settle(!keep);
  const usage = prompting && turnUsage(agent, launch.traits, { usdBefore, isNewProcess }, response);
  const { mode, model } = agent.declared.features;
  if (prompting)
    Object.assign(state, {
      mode,
      model,
      cursor: agent.process.cursor,
      totalUsd: (agent.totalUsd ??= usdBefore),
    });
  state.reportsToolCalls ||= agent.link!.sawToolCall;
  host.saveState(state);
  return { ...(signal.aborted ? { stopped: 'cancelled' } : result), usage };
}

/** The conversation's own agent where it still fits, else a new one. */
async function agentFor(
  setup: AgentSetup,
  state: AgentState,
  input: TurnInput,
  host: TurnHost,
  signal: AbortSignal,
): Promise<LiveAgent> {
  const kept = input.agents.takeIdle(input.sessionId);
  const isReused = kept && kept.lastRun === state.run && kept.suits(setup);
  const link = new TurnLink(input, host, signal, isReused ? kept.link : undefined);
  const limit = input.settings.max_agents;
  const waiting = sentence`${limit} agents are at work, which is the limit. This turn starts when one finishes.`;
  const wait = { limit, signal, onWait: () => link.notice('waiting_for_agent', waiting) };
  if (isReused) {
    kept.link = link;
    await input.agents.readmit(kept, wait).catch((error: unknown) => {
      input.agents.keepIdle(input.sessionId, kept);
      throw error;
    });
    return kept;
  }
  for (const { port } of kept?.process.child.servers() ?? [])
    link.notice(
      'server_ended',
      sentence`The server on port ${port} was ended, because this turn needs a new agent process.`,
    );
  await kept?.close();
  return input.agents.admit(() => LiveAgent.start(setup, signal, link), wait);
}

/** Gets the session ready, and gives what the agent must be told before the message. */
async function prepare(
  agent: LiveAgent,
  traits: Traits,
  state: AgentState,
  input: TurnInput,
): Promise<string | null> {
  if (!agent.sessionId) {
    const resumed = await agent.open({
      cwd: seenPath(input.policy, input.cwd),
      earlier: state.unloadable ? undefined : state.session,
      forkAt: state.forks ? state.cursor : undefined,
    });
    if (!resumed && state.session !== undefined) {
      const message = sentence`${traits.label} could not bring back its context. It goes on from a digest of the conversation.`;
      agent.link!.notice('context_lost', message);
      state.totalUsd = undefined;
    }
    if (resumed && state.forks)
      Object.assign(state, { session: agent.sessionId, cursor: undefined, forks: undefined });
    await restoreChoices(agent, state);
    agent.process.child.hasStarted();
  }
  if (input.settings.model !== undefined) await chooseModel(agent, input.settings.model);
  await chooseOptions(agent, input.settings.agent_options);
  state.displacedMode = await chooseMode(agent, input.settings, traits, state.displacedMode);
  agent.showFeatures();
  if (agent.sessionId !== state.session) return input.fullDigest();
  return [state.untold, input.catchUp].filter(Boolean).join('\n\n') || null;
}

const isSlashCommand = ({ message }: TurnInput) => /^\/[\w:-]+(\s|$)/.test(message);

function sendPrompt(
  agent: LiveAgent,
  state: AgentState,
  input: TurnInput,
  context: string | null,
): Promise<acp.PromptResponse> {
  // A slash command counts only at the very start of a prompt, so the context waits for the next one.
  const isCommand = isSlashCommand(input);
  const accepts = agent.declared.capabilities.promptCapabilities ?? {};
  const blocks = promptBlocks(input, isCommand ? null : context, accepts, (...notice) =>
    agent.link!.notice(...notice),
  );
  if (!fitsMessage(blocks))
    throw executorError(
      'prompt_too_large',
      'The message and its attachments are more than the 32 MiB that an agent takes at once.',
      'Attach fewer or smaller images.',
    );
  state.unloadable = state.cursor = state.forks = undefined;
  state.untold = (isCommand && context) || undefined;
  state.session = agent.sessionId;
  state.run = agent.lastRun = randomUUID();
  agent.link!.host.saveState(state);
  return agent.prompt(blocks);
}

async function stop(agent: LiveAgent, prompting: Promise<unknown> | undefined): Promise<void> {
  if (prompting) {
    await agent.process.cancel(agent.sessionId);
    if (await settlesWithin(CANCEL_GRACE_MS, prompting)) return;
  }
  await agent.process.close();
}

const TOKEN_COUNTS = {
  prompt: ['inputTokens', 'cachedReadTokens', 'cachedWriteTokens'],
  completion: ['outputTokens'],
};

/** Agents say 0 where they do not know. */
const known = (amount: unknown) => (typeof amount === 'number' && amount > 0 ? amount : null);

function turnUsage(
  agent: LiveAgent,
  traits: Traits,
  { usdBefore, isNewProcess }: { usdBefore: number; isNewProcess: boolean },
  response: unknown,
): Partial<Usage> {
  // Token counts are an extension that all four known agents send.
  const tokens = (response as { usage?: Record<string, unknown> } | undefined)?.usage;
  const { prompt, completion } = traits.tokenCounts ?? TOKEN_COUNTS;
  const sum = (keys: string[]) =>
    known(keys.reduce((total, key) => total + Math.round(known(tokens?.[key]) ?? 0), 0));
  const total = agent.totalUsd ?? usdBefore;
  // The figure is cumulative, but starts again if the last process could not save it. It then goes down, or stays
  // the same though tokens were used.
  const mustRise = isNewProcess && agent.totalUsd !== undefined && sum(completion) !== null;
  const usd = total < usdBefore || (mustRise && total === usdBefore) ? total : total - usdBefore;
  return {
    model: agent.servedBy ?? agent.declared.features.model,
    prompt_tokens: sum(prompt),
    completion_tokens: sum(completion),
    usd: known(Number(usd.toFixed(8))),
  };
}
