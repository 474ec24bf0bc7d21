import type * as acp from '@agentclientprotocol/sdk';
import type { AgentFeatures } from '../contract/agent.ts';
import { SLASH_COMMANDS } from '../turns/slash-commands.ts';

export const SETTINGS = ['mode', 'model'] as const;
export type Setting = (typeof SETTINGS)[number];

/** A session's modes and options in both of the protocol's forms, since editors differ in which they read. */
export function sessionState(features: AgentFeatures | null): acp.LoadSessionResponse {
  if (!features) return {};
  const { mode, modes } = features;
  return {
    modes: mode === null ? null : { currentModeId: mode, availableModes: modes },
    configOptions: configOptions(features),
  };
}

type AgentOption = NonNullable<AgentFeatures['options']>[number];

/** The mode, the model and the agent's other options, in one shape. */
export const optionsOf = (features: AgentFeatures): AgentOption[] => [
  ...SETTINGS.flatMap((id) => {
    const value = features[id];
    const name = id === 'mode' ? 'Mode' : 'Model';
    return value === null
      ? []
      : { id, name, description: null, category: id, value, choices: features[`${id}s`] };
  }),
  ...(features.options ?? []),
];

export const configOptions = (features: AgentFeatures): acp.SessionConfigOption[] =>
  optionsOf(features).map(({ value, choices, ...rest }) => ({
    ...rest,
    type: 'select',
    currentValue: value,
    options: choices.map(({ id, ...named }) => ({ value: id, ...named })),
  }));

export function commandsUpdate(features: AgentFeatures | null): acp.SessionUpdate {
  const agents = (features?.commands ?? []).filter(
    ({ name }) => !SLASH_COMMANDS.some((own) => own.name === name),
  );
  return {
    sessionUpdate: 'available_commands_update',
    availableCommands: [...SLASH_COMMANDS, ...agents].map(({ name, description, hint }) => ({
      name,
      description,
      input: hint === null ? null : { hint },
    })),
  };
}

/** What the editor must be told when the agent's features go from `before` to `after`. */
export function featureUpdates(before: AgentFeatures | null, after: AgentFeatures): acp.SessionUpdate[] {
  const changed = (...keys: (keyof AgentFeatures)[]) =>
    keys.some((key) => JSON.stringify(before?.[key]) !== JSON.stringify(after[key]));
  const updates: acp.SessionUpdate[] = [];
  if (changed('commands')) updates.push(commandsUpdate(after));
  if (changed('mode') && after.mode)
    updates.push({ sessionUpdate: 'current_mode_update', currentModeId: after.mode });
  if (changed('mode', 'modes', 'model', 'models', 'options'))
    updates.push({ sessionUpdate: 'config_option_update', configOptions: configOptions(after) });
  return updates;
}
