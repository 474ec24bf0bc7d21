import type { AgentFeatures } from '../../contract/agent.ts';
import { ChimeraError, usageError } from '../../platform/errors.ts';
import type { Settings } from '../../platform/settings.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Traits } from './catalogue.ts';
import type { Setting } from './declared-features.ts';
import type { LiveAgent } from './live-agent.ts';
import type { AgentState } from './saved-state.ts';

/** The ids that adapters usually give the mode that asks, best first. */
const ASKING_MODES = ['default', 'ask', 'manual', 'approve', 'read-only'];

export const askingModes = ({ askingMode }: Traits) => (askingMode ? [askingMode] : []).concat(ASKING_MODES);

function unknownChoice(setting: Setting, value: string, features: AgentFeatures): ChimeraError {
  const ids = features[`${setting}s`].map(({ id }) => id);
  const fix =
    ids.length > 0
      ? sentence`Choose one of: ${ids.join(', ')}.`
      : sentence`It offers no choice: leave out --${setting}.`;
  return usageError(
    `unknown_${setting}`,
    setting === 'mode'
      ? sentence`The agent has no mode "${value}".`
      : sentence`The agent has no model "${value}".`,
    fix,
  );
}

/** Puts a new process back where the conversation stood, so that plan mode, for one, survives a restart. */
export async function restoreChoices(agent: LiveAgent, state: AgentState): Promise<void> {
  for (const setting of ['model', 'mode'] as const) {
    const choice = agent.declared.features[`${setting}s`].find(({ id }) => id === state[setting]);
    // A refusal leaves the agent's own choice, which the `features` event then shows.
    if (choice) await agent.change(setting, choice.id).catch(() => {});
  }
}

export async function chooseModel(agent: LiveAgent, model: string): Promise<void> {
  const { features } = agent.declared;
  if (features.models.length === 0) throw unknownChoice('model', model, features);
  // Agents accept more names than they list, so the agent decides.
  await agent.change('model', model).catch((error: unknown) => {
    const refused = error instanceof ChimeraError && error.code === 'agent_error';
    throw refused && !features.models.some(({ id }) => id === model)
      ? unknownChoice('model', model, features)
      : error;
  });
}

/** Options come and go with the model, so one that is not offered now is passed over. */
export async function chooseOptions(agent: LiveAgent, wanted: Record<string, string> = {}): Promise<void> {
  for (const [id, value] of Object.entries(wanted)) {
    const option = agent.declared.features.options?.find((offered) => offered.id === id);
    if (option?.value !== value && option?.choices.some((choice) => choice.id === value))
      await agent.changeOption(id, value);
  }
}

/**
 * Leaves the mode as the user has it, except that `ask` and `deny` need one that asks.
 * `displaced` is the user's mode that an earlier turn set aside; the result is that for the next turn.
 */
export async function chooseMode(
  agent: LiveAgent,
  { mode, permissions }: Settings,
  traits: Traits,
  displaced: string | undefined,
): Promise<string | undefined> {
  const { features } = agent.declared;
  const offered = (id: string | undefined) => features.modes.some((choice) => choice.id === id);
  if (mode !== undefined && !offered(mode)) throw unknownChoice('mode', mode, features);
  const asking = askingModes(traits).find(offered);
  const stillSetAside = offered(displaced) && features.mode === asking;
  const own = mode ?? (stillSetAside ? displaced : features.mode) ?? undefined;
  // Plan mode changes nothing until the user lets the agent leave it.
  const mayNotAsk = permissions !== 'allow' && !traits.askingEnv && own !== 'plan' && own !== asking;
  const overrides = mayNotAsk && asking !== undefined && (mode === undefined || permissions === 'deny');
  if (mayNotAsk && !overrides && own !== undefined)
    agent.link?.notice(
      'mode_may_not_ask',
      sentence`The agent is in its mode "${own}", where it may act without asking.`,
    );
  const chosen = overrides ? asking : own;
  if (chosen !== undefined) await agent.change('mode', chosen);
  return overrides ? own : undefined;
}
