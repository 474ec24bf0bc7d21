import { usageError } from '../../../platform/errors.ts';
import type { Settings } from '../../../platform/settings.ts';
import { sentence } from '../../../platform/sentence.ts';
import {
  baseUrl,
  isReady,
  PROVIDER_KEYS,
  PROVIDERS,
  type ProviderKey,
  setupHint,
  type Tier,
} from '../providers.ts';
import { hasPrice } from './prices.ts';

export interface Model {
  /** `PROVIDER/NAME` */
  id: string;
  provider: ProviderKey;
  name: string;
}

/** Who does what in a turn. With no model for `plan` or `review`, that step is left out. */
export interface Cast {
  edit: Model;
  explore: Model;
  plan: Model | null;
  review: Model | null;
  /** Empty without fusion. */
  panel: Model[];
}

type Role = 'explore' | 'plan' | 'edit' | 'review';

const PROFILES: Record<NonNullable<Settings['profile']>, Partial<Record<Role, Tier>>> = {
  economy: { explore: 'fast', edit: 'fast' },
  balanced: { explore: 'fast', plan: 'strong', edit: 'standard', review: 'standard' },
  max: { explore: 'standard', plan: 'strong', edit: 'strong', review: 'strong' },
};

/** Throws a usage error for anything that would stop the first request. */
export function chooseCast({ model, roles = {}, profile, fuse, max_usd }: Settings): Cast {
  const named = roles.edit ?? model;
  const tiers = profile ? PROFILES[profile] : {};
  const edit = named ? parseModel(named) : defaultModel(tiers.edit ?? 'standard');
  // Code goes to no other provider than those that the user named.
  const ofTier = (tier: Tier) => tierModel(edit.provider, tier) ?? edit;
  const forRole = (role: Role) => {
    const [id, tier] = [roles[role], tiers[role]];
    if (id) return parseModel(id);
    return tier ? ofTier(tier) : null;
  };
  const cast = {
    edit,
    explore: forRole('explore') ?? edit,
    plan: forRole('plan'),
    review: forRole('review'),
    panel:
      fuse === true ? (['strong', 'standard', 'fast'] as const).map(ofTier) : (fuse || []).map(parseModel),
  };
  const members = Object.values(cast).flatMap((member) => member ?? []);
  for (const { provider } of members) baseUrl(provider);
  const unpriced = max_usd && members.find((member) => !hasPrice(member));
  if (unpriced) {
    throw usageError(
      'unknown_price',
      sentence`The price of ${unpriced.id} is unknown, so max_usd cannot be enforced.`,
      'Leave max_usd out and bound the turn with max_steps, or choose another model.',
    );
  }
  return cast;
}

function tierModel(provider: ProviderKey, tier: Tier): Model | null {
  const name = PROVIDERS[provider].tiers?.[tier];
  return name ? { id: `${provider}/${name}`, provider, name } : null;
}

function defaultModel(tier: Tier): Model {
  const provider = PROVIDER_KEYS.find(isReady);
  const model = provider && tierModel(provider, tier);
  if (model) return model;
  if (provider)
    throw usageError('no_model', 'The local server needs a model name.', 'Pass --model local/NAME.');
  throw usageError(
    'missing_key',
    'The native loop has no model provider: no API key is set.',
    'Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, or pass --model local/NAME.',
  );
}

function parseModel(id: string): Model {
  const provider = PROVIDER_KEYS.find((key) => id.startsWith(`${key}/`));
  const name = id.slice(id.indexOf('/') + 1);
  if (!provider || !name) {
    throw usageError(
      'bad_model',
      sentence`"${id}" does not name a model of the native loop.`,
      sentence`Write PROVIDER/NAME, where PROVIDER is one of ${PROVIDER_KEYS.join(', ')}.`,
    );
  }
  if (provider !== 'local' && !isReady(provider))
    throw usageError('missing_key', sentence`${id} needs an API key, and none is set.`, setupHint(provider));
  return { id, provider, name };
}
