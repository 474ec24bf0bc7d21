import type { ModelProviderStatus } from '../../contract/doctor.ts';
import { usageError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';

export type ProviderKey = 'anthropic' | 'openai' | 'google' | 'openrouter' | 'local';
export type Tier = 'fast' | 'standard' | 'strong';

interface ModelProvider {
  label: string;
  /** Any one of these variables makes it ready. */
  variables: string[];
  url: { variable: string; fallback: string; version: string };
  /** The models that profiles and the default choose from. Only its owner knows a local server's. */
  tiers: Record<Tier, string> | null;
}

export const PROVIDERS: Record<ProviderKey, ModelProvider> = {
  anthropic: {
    label: 'Anthropic',
    variables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    url: { variable: 'ANTHROPIC_BASE_URL', fallback: 'https://api.anthropic.com', version: 'v1' },
    tiers: { fast: 'claude-haiku-5-5', standard: 'claude-sonnet-5-5', strong: 'claude-opus-5-5' },
  },
  openai: {
    label: 'OpenAI',
    variables: ['OPENAI_API_KEY'],
    url: { variable: 'OPENAI_BASE_URL', fallback: 'https://api.openai.com', version: 'v1' },
    tiers: { fast: 'gpt-6-luna', standard: 'gpt-6.1-sol', strong: 'gpt-6-astra' },
  },
  google: {
    label: 'Google',
    variables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    url: {
      variable: 'GOOGLE_GEMINI_BASE_URL',
      fallback: 'https://generativelanguage.googleapis.com',
      version: 'v1beta',
    },
    tiers: { fast: 'gemini-3.5-flash-lite', standard: 'gemini-3.8-flash', strong: 'gemini-4-argon' },
  },
  openrouter: {
    label: 'OpenRouter',
    variables: ['OPENROUTER_API_KEY'],
    url: { variable: 'OPENROUTER_BASE_URL', fallback: 'https://openrouter.ai', version: 'api/v1' },
    tiers: {
      fast: 'anthropic/claude-haiku-5.5',
      standard: 'anthropic/claude-sonnet-5.5',
      strong: 'anthropic/claude-opus-5.5',
    },
  },
  local: {
    label: sentence`Local server`,
    variables: ['CHIMERA_LOCAL_URL'],
    url: { variable: 'CHIMERA_LOCAL_URL', fallback: 'http://localhost:11434', version: 'v1' },
    tiers: null,
  },
};

export const PROVIDER_KEYS = Object.keys(PROVIDERS) as ProviderKey[];

/** A variable's value, without the spaces that come along when a key is pasted. */
export const variable = (name: string) => process.env[name]?.trim() || undefined;

export const isReady = (key: ProviderKey) => PROVIDERS[key].variables.some(variable);

/** With the API's version at its end, whether or not the variable has it. */
export function baseUrl(key: ProviderKey): string {
  const { variable: name, fallback, version } = PROVIDERS[key].url;
  const url = URL.parse(variable(name) ?? fallback);
  if (!url || !/^https?:$/.test(url.protocol))
    throw usageError(
      'bad_base_url',
      sentence`${name} is not an http or https URL.`,
      sentence`Write it like ${fallback}/${version}.`,
    );
  const base = url.href.replace(/\/+$/, '');
  // Anthropic's and Google's own tools add the version to any path. OpenAI's take a path as it is.
  const complete = key === 'anthropic' || key === 'google' ? /\/v\d\w*$/.test(base) : url.pathname !== '/';
  return complete ? base : `${base}/${version}`;
}

export const setupHint = (key: ProviderKey) =>
  key === 'local'
    ? sentence`Pass --model local/NAME, and set CHIMERA_LOCAL_URL unless the server is at ${PROVIDERS.local.url.fallback}.`
    : sentence`Set ${PROVIDERS[key].variables[0]}.`;

/** From the environment alone: no provider is contacted. */
export const modelProviderStatuses = (): ModelProviderStatus[] =>
  PROVIDER_KEYS.map((key) => ({
    key,
    label: PROVIDERS[key].label,
    ready: isReady(key),
    fix: isReady(key) ? null : setupHint(key),
  }));
