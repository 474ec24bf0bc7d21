import type * as acp from '@agentclientprotocol/sdk';
import type { AgentFeatures } from '../../contract/agent.ts';

type Choice = AgentFeatures['modes'][number];
export type Setting = 'mode' | 'model';

/** `models` left the protocol in favour of config options, but Gemini CLI still speaks it. */
export type OpenedSession = acp.LoadSessionResponse & {
  models?: {
    currentModelId: string;
    availableModels: { modelId: string; name: string; description?: string | null }[];
  } | null;
};

// The SDK validates no response, and agents send null for an empty list or leave a name out.
const entries = <T>(list: T[] | null | undefined) => (Array.isArray(list) ? list.filter(Boolean) : []);
const text = (value: unknown) => (typeof value === 'string' ? value : null);

const choices = <Key extends string>(
  list: (Record<Key, string> & { name: string; description?: string | null })[] | undefined,
  idKey: Key,
): Choice[] =>
  entries(list).flatMap((entry) => {
    const id = text(entry[idKey]);
    return id === null ? [] : { id, name: text(entry.name) ?? id, description: text(entry.description) };
  });

const selectChoices = ({ options }: acp.SessionConfigSelect) =>
  choices(
    entries<acp.SessionConfigSelectOption | acp.SessionConfigSelectGroup>(options).flatMap(
      (entry) => (entry as acp.SessionConfigSelectGroup).options ?? entry,
    ),
    'value',
  );

/** What an agent has declared about itself so far, whichever of the protocol's forms it used. */
export class Declared {
  capabilities: acp.AgentCapabilities = {};
  readonly features: AgentFeatures = {
    modes: [],
    mode: null,
    models: [],
    model: null,
    commands: [],
    images: false,
    login: [],
  };
  /** The ids of the config options that stand for these settings. */
  readonly #optionIds: Partial<Record<Setting, string>> = {};

  initialized({ agentCapabilities, authMethods }: acp.InitializeResponse): void {
    this.capabilities = agentCapabilities ?? {};
    this.features.images = this.capabilities.promptCapabilities?.image === true;
    this.features.login = choices(authMethods, 'id');
  }

  opened({ modes, models, configOptions }: OpenedSession): void {
    if (modes) {
      this.features.modes = choices(modes.availableModes, 'id');
      this.features.mode = text(modes.currentModeId);
    }
    if (models) {
      this.features.models = choices(models.availableModels, 'modelId');
      this.features.model = text(models.currentModelId);
    }
    const selects = entries(configOptions).flatMap((option) => (option.type === 'select' ? option : []));
    for (const setting of ['mode', 'model'] as const) {
      const option = selects.find(({ id, category }) => (category ?? id) === setting);
      if (!option) continue;
      this.#optionIds[setting] = option.id;
      this.features[setting] = text(option.currentValue);
      this.features[`${setting}s`] = selectChoices(option);
    }
    if (!configOptions) return;
    const taken = ['mode', 'model', ...Object.values(this.#optionIds)];
    const others = selects.flatMap((option) => {
      const [named] = choices([option], 'id');
      const value = text(option.currentValue);
      if (!named || value === null || taken.includes(named.id)) return [];
      return { ...named, category: text(option.category), value, choices: selectChoices(option) };
    });
    this.features.options = others.length > 0 ? others : undefined;
  }

  /** Takes in an update that declares something, and says whether it was one. */
  absorb(update: acp.SessionUpdate): boolean {
    switch (update.sessionUpdate) {
      case 'config_option_update':
        this.opened(update);
        return true;
      case 'current_mode_update':
        this.features.mode = update.currentModeId;
        return true;
      case 'available_commands_update':
        this.features.commands = update.availableCommands.map(({ name, description, input }) => ({
          name,
          description,
          hint: input?.hint ?? null,
        }));
        return true;
      case 'agent_message_chunk': {
        // Gemini CLI announces a new mode as if it were part of its answer.
        const mode =
          update.content.type === 'text' && /^\[MODE_UPDATE\] (\w+)$/.exec(update.content.text)?.[1];
        if (mode) this.features.mode = mode;
        return Boolean(mode);
      }
      default:
        return false;
    }
  }

  /** The request that changes a setting. */
  changeRequest(setting: Setting, value: string): { method: string; params: object } {
    const configId = this.#optionIds[setting];
    return configId === undefined
      ? { method: `session/set_${setting}`, params: { [`${setting}Id`]: value } }
      : { method: 'session/set_config_option', params: { configId, value } };
  }
}
