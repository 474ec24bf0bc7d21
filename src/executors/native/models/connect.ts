import type { LanguageModelV4, SharedV4ProviderOptions } from '@ai-sdk/provider';
import { httpFetch } from '../http-fetch.ts';
import { baseUrl, PROVIDERS, variable } from '../providers.ts';
import type { Model } from './choice.ts';
import { collectReasoningDetails } from './reasoning-details.ts';

/** Loads the one provider package that this model needs. */
export async function connect({ provider, name }: Model): Promise<LanguageModelV4> {
  const server = { baseURL: baseUrl(provider), fetch: httpFetch };
  const keys = provider === 'local' ? ['CHIMERA_LOCAL_API_KEY'] : PROVIDERS[provider].variables;
  const apiKey = keys.map(variable).find(Boolean);
  switch (provider) {
    case 'anthropic': {
      const login = variable('ANTHROPIC_API_KEY') ? { apiKey } : { authToken: apiKey };
      return (await import('@ai-sdk/anthropic')).createAnthropic({ ...server, ...login })(name);
    }
    case 'openai':
      return (await import('@ai-sdk/openai')).createOpenAI({ ...server, apiKey }).responses(name);
    case 'google':
      return (await import('@ai-sdk/google')).createGoogle({ ...server, apiKey })(name);
    case 'openrouter':
    case 'local': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      const metadataExtractor = provider === 'openrouter' ? collectReasoningDetails : undefined;
      return createOpenAICompatible({
        name: provider,
        ...server,
        apiKey,
        includeUsage: true,
        metadataExtractor,
      }).chatModel(name);
    }
  }
}

/** On a message: Anthropic caches the prompt up to here. Other providers cache prefixes unasked. */
export const CACHE_POINT = { anthropic: { cacheControl: { type: 'ephemeral' } } };

export function requestOptions({ provider, name }: Model, sessionId: string): SharedV4ProviderOptions {
  // The history is Chimera's to keep, so OpenAI is asked to store none of it.
  if (provider === 'openai') return { openai: { store: false, promptCacheKey: sessionId } };
  if (provider === 'openrouter' && name.startsWith('anthropic/'))
    return { openrouter: { cache_control: { type: 'ephemeral' } } };
  return {};
}
