import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { childEnvironment, type ChildEnvironment } from '../../platform/environment.ts';
import { smallFileText } from '../../platform/real-path.ts';
import type { ChildPolicy } from '../policy.ts';
import { AGENTS } from './agents/known-agents.ts';
import { cloudLogin } from './agents/cloud-logins.ts';
import { inXdg } from './home-folders.ts';

/** OpenCode's providers whose variables are not just `NAME_API_KEY`. */
const PROVIDER_KEYS = new Map([
  ['google', ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY', 'GOOGLE_API_KEY']],
  ['google-vertex', ['GOOGLE_APPLICATION_CREDENTIALS']],
  ['amazon-bedrock', ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN', 'AWS_BEARER_TOKEN_BEDROCK']],
  ['huggingface', ['HF_TOKEN']],
  ['togetherai', ['TOGETHER_API_KEY']],
  ['fireworks-ai', ['FIREWORKS_API_KEY']],
]);
const MODEL_VENDORS = ['anthropic', 'openai', 'google', 'openrouter', 'groq', 'mistral', 'deepseek', 'xai'];

export const keysOf = (provider: string) =>
  PROVIDER_KEYS.get(provider) ?? [`${provider.toUpperCase().replace(/\W/g, '_')}_API_KEY`];

function readOpenCodeConfig(text: string): { providers: string[]; named: string[] } {
  const { provider, model, small_model, enabled_providers } = parse(text.trim()) ?? {};
  const chosen = [model, small_model, enabled_providers].flat().filter((id) => typeof id === 'string');
  const references = JSON.stringify(provider ?? {}).matchAll(/\{env:(\w+)\}/g);
  return {
    providers: [...Object.keys(provider ?? {}), ...chosen.map((id) => id.split('/')[0]!)],
    named: [...references].map((match) => match[1]!),
  };
}

function openCodeKeys(workspace: string): string[] {
  const configsIn = (folder: string) =>
    ['opencode.json', 'opencode.jsonc'].map((name) => smallFileText(join(folder, name)));
  const { OPENCODE_CONFIG = '', OPENCODE_CONFIG_CONTENT = '' } = process.env;
  const own = [
    ...configsIn(inXdg('CONFIG', 'opencode')),
    smallFileText(OPENCODE_CONFIG),
    OPENCODE_CONFIG_CONTENT,
  ]
    .map(readOpenCodeConfig)
    .flatMap(({ providers, named }) => [...providers.flatMap(keysOf), ...named]);
  // A cloned project may choose a model vendor, but not name any variable that it likes.
  const vendors = configsIn(workspace)
    .flatMap((text) => readOpenCodeConfig(text).providers)
    .filter((provider) => MODEL_VENDORS.includes(provider));
  return [...own, ...vendors.flatMap(keysOf)];
}

/** No secrets, but for those that the agent declares and those that the user passes. */
export function policyEnvironment(policy: ChildPolicy): ChildEnvironment {
  const { agent, allow, workspace } = policy;
  const declared = agent === 'opencode' ? openCodeKeys(workspace) : agent ? AGENTS[agent].variables : [];
  return childEnvironment([...declared, ...(agent ? cloudLogin(policy).variables : []), ...allow.pass_env]);
}
