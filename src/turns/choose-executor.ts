import type { Provider, TurnSetup } from '../contract/options.ts';
import type { Session } from '../contract/session.ts';
import type { Executor } from '../executors/executor.ts';
import { NATIVE_GUARANTEES } from '../executors/native/guarantees.ts';
import { ChimeraError, usageError } from '../platform/errors.ts';
import type { Settings } from '../platform/settings.ts';
import { sentence } from '../platform/sentence.ts';
import type { Runner } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';

type Named = Pick<TurnSetup, 'provider' | 'provider_command'>;

interface Place {
  workspace: string;
  session: Session | null;
  settings: Settings;
}

/** Names an executor within a conversation. */
export const runnerKey = ({ provider, provider_command }: Runner) =>
  provider_command ? `${provider} ${provider_command}` : provider;

/** The named agent, else the conversation's, the configured one, the last used, or the only one available. */
export async function chooseExecutor(
  store: Store,
  named: Named,
  place: Place,
): Promise<{ runner: Runner; executor: Executor; problem: ChimeraError | null }> {
  const { session, settings } = place;
  const runner =
    namedRunner(named, place) ??
    (session?.provider === 'command' ? null : session) ??
    namedRunner({ provider: settings.agent }, place) ??
    store.sessions.latestWithAgent(place.workspace) ??
    lastUsedElsewhere(store) ??
    (await onlyAvailable());
  const { provider_command } = runner;
  const provider = runner.provider as Provider;

  if (provider === 'native') {
    const { nativeExecutor } = await import('../executors/native/executor.ts');
    let executor: Executor = {
      external: null,
      guarantees: NATIVE_GUARANTEES,
      run: () => Promise.reject(problem),
    };
    const problem = missingFrom(() => (executor = nativeExecutor(settings)));
    return { runner: { provider, provider_command }, executor, problem };
  }
  const [{ checkAgent }, { acpExecutor }] = await Promise.all([
    import('../executors/acp/catalogue.ts'),
    import('../executors/acp/executor.ts'),
  ]);
  const choice = provider === 'custom' ? { provider, command: provider_command! } : { provider };
  const problem = missingFrom(() => checkAgent(choice));
  const state = session && store.contexts.state(session.id, runnerKey(runner));
  return { runner: { provider, provider_command }, executor: acpExecutor(choice, state), problem };
}

/** A missing program or key stops a turn, but does not change what would hold for it. */
function missingFrom(check: () => unknown) {
  try {
    check();
    return null;
  } catch (error) {
    if (error instanceof ChimeraError && ['agent_not_found', 'missing_key', 'no_model'].includes(error.code))
      return error;
    throw error;
  }
}

function namedRunner({ provider, provider_command }: Named, { session, settings }: Place): Runner | null {
  if (provider_command && provider && provider !== 'custom') {
    const message = sentence`Both the agent "${provider}" and a custom command were given.`;
    throw usageError('two_agents', message, 'Give one of them. A command goes with the provider "custom".');
  }
  if (provider_command || provider === 'custom') {
    const command = provider_command ?? session?.provider_command ?? settings.agent_command;
    if (command) return { provider: 'custom', provider_command: command };
    const fix =
      'Give it with --agent-command "CMD", "provider_command" over HTTP, or "agent_command" in the config.';
    throw usageError('missing_command', 'A custom agent needs the command that starts it.', fix);
  }
  return provider === undefined ? null : { provider: provider ?? 'native', provider_command: null };
}

// A custom command belongs to its workspace: it may name that project's files, or be the demo's agent.
function lastUsedElsewhere(store: Store) {
  const session = store.sessions.latestWithAgent(null);
  return session?.provider === 'custom' ? null : session;
}

async function onlyAvailable(): Promise<Runner> {
  const [{ agentStatuses }, { modelProviderStatuses }] = await Promise.all([
    import('../executors/acp/catalogue.ts'),
    import('../executors/native/providers.ts'),
  ]);
  const agents = await agentStatuses();
  const keys = agents.filter(({ available }) => available).map(({ key }) => key);
  if (keys.length === 0 && modelProviderStatuses().some(({ ready }) => ready)) keys.push('native');
  if (keys.length === 1) return { provider: keys[0]!, provider_command: null };
  if (keys.length > 1) {
    const fix = sentence`Choose one, for instance with --agent ${keys[0]}. It is remembered for the next turn.`;
    throw usageError('choose_agent', sentence`Several agents are available: ${keys.join(', ')}.`, fix);
  }
  const fix = sentence`Install one (${agents[0]?.install_hint}), or see \`chimera doctor\`. \`chimera demo\` needs none.`;
  throw usageError('no_agent', 'No ACP agent is installed, and no model key is set.', fix);
}
