// Finds an agent's API keys, and the provider of each, in the user's own variables and files.
import { dirname, join } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import type { AgentKey } from '../../contract/options.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { agentSettingsFiles } from '../confinement/agents/agent-settings.ts';
import { AGENTS } from '../confinement/agents/known-agents.ts';
import { inHome } from '../confinement/home-folders.ts';
import { keysOf } from '../confinement/variables.ts';
import { PROVIDER_HOSTS } from '../network/known-hosts.ts';

export interface FoundKey {
  /** The key, or with `isCommand` the command that prints it. */
  value: unknown;
  isCommand?: true;
  /** Where it may be sent. */
  urls: unknown[];
}

type Variables = Record<string, string | undefined>;
/** Settings are whatever the user wrote. */
type Loose = Record<string, unknown>;

const usual = (name: string) => (PROVIDER_HOSTS[name] ?? []).map((host) => `https://${host}`);
const tables = (value: unknown): [string, Loose][] =>
  Object.entries(Object(value)).map(([id, each]) => [id, Object(each)]);

/** The agent's files that can hold a key. */
export function keyFiles(agent: AgentKey): string[] {
  const login = AGENTS[agent].keyFile();
  const more = {
    claude: [],
    gemini: [join(dirname(login), '.env'), inHome('.env')],
    codex: [login],
    opencode: [login],
  };
  return [...agentSettingsFiles(agent), ...more[agent]];
}

function claudeKeys(env: Variables, texts: string[]): FoundKey[] {
  const [settings, ...states] = texts.map((text): Loose => Object(parseJsonc(text))) as [Loose, ...Loose[]];
  const all: Variables = { ...env, ...Object(settings.env) };
  // A client certificate cannot be shown to the provider on the agent's behalf.
  if (all.CLAUDE_CODE_CLIENT_CERT) return [];
  const direct = [...usual('CLAUDE_CODE_OAUTH_TOKEN'), all.ANTHROPIC_BASE_URL];
  const bedrock = `https://bedrock-runtime.${all.AWS_REGION ?? 'us-east-1'}.amazonaws.com`;
  const urls = {
    ANTHROPIC_API_KEY: direct,
    ANTHROPIC_AUTH_TOKEN: [...direct, all.ANTHROPIC_BEDROCK_BASE_URL, all.ANTHROPIC_VERTEX_BASE_URL],
    CLAUDE_CODE_OAUTH_TOKEN: direct,
    AWS_BEARER_TOKEN_BEDROCK: [bedrock, bedrock.replace('-runtime', ''), all.ANTHROPIC_BEDROCK_BASE_URL],
    ANTHROPIC_FOUNDRY_API_KEY: [
      all.ANTHROPIC_FOUNDRY_BASE_URL ?? `https://${all.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com`,
    ],
  };
  return [
    ...Object.entries(urls).flatMap(([name, to]) =>
      [env[name], all[name]].map((value) => ({ value, urls: to })),
    ),
    ...states.map(({ primaryApiKey }) => ({ value: primaryApiKey, urls: direct })),
    { value: settings.apiKeyHelper, isCommand: true, urls: urls.ANTHROPIC_AUTH_TOKEN },
  ];
}

function geminiKeys(env: Variables, [, ...dotenvs]: string[]): FoundKey[] {
  const layers: Variables[] = [env, ...dotenvs.map(parseEnv)];
  const bases = layers.flatMap((layer) => [
    layer.GOOGLE_GEMINI_BASE_URL,
    layer.GOOGLE_VERTEX_BASE_URL,
    layer.GOOGLE_CLOUD_LOCATION && `https://${layer.GOOGLE_CLOUD_LOCATION}-aiplatform.googleapis.com`,
  ]);
  const urls = [...usual('GOOGLE_API_KEY'), ...bases];
  return layers.flatMap((layer) =>
    [layer.GEMINI_API_KEY, layer.GOOGLE_API_KEY].map((value) => ({ value, urls })),
  );
}

function codexKeys(env: Variables, [settings, login]: string[]): FoundKey[] {
  const config: Loose = ifPresent(() => parseToml(settings!)) ?? {};
  const providers = tables(config.model_providers).map(([, provider]) => provider);
  const sharing = providers.filter(
    ({ env_key, requires_openai_auth }) =>
      requires_openai_auth || /^(OPENAI|CODEX)_API_KEY$/.test(String(env_key)),
  );
  const urls = [
    ...usual('OPENAI_API_KEY'),
    env.OPENAI_BASE_URL,
    config.openai_base_url,
    ...sharing.map(({ base_url }) => base_url),
  ];
  return [
    ...[env.OPENAI_API_KEY, env.CODEX_API_KEY, parseJsonc(login!)?.OPENAI_API_KEY].map((value) => ({
      value,
      urls,
    })),
    ...providers.map(({ experimental_bearer_token, base_url }) => ({
      value: experimental_bearer_token,
      urls: [base_url],
    })),
  ];
}

function openCodeKeys(env: Variables, texts: string[]): FoundKey[] {
  const expand = (text: unknown) =>
    String(text ?? '').replace(/\{env:(\w+)\}/g, (_, name: string) => env[name] ?? '');
  const configs = [...texts.slice(0, -1), env.OPENCODE_CONFIG_CONTENT ?? ''];
  const providers = configs.flatMap((text) => tables(parseJsonc(text)?.provider));
  const urlsOf = (id: string) => [
    ...keysOf(id).flatMap(usual),
    ...providers.flatMap(([other, { options, api }]) =>
      other === id ? [expand(Object(options).baseURL ?? api)] : [],
    ),
    env[`${id.toUpperCase()}_BASE_URL`],
  ];
  const logins = tables(parseJsonc(texts.at(-1)!));
  // The file cannot then be read-only, since OpenCode refreshes such a login in it.
  const refreshes = logins.some(([, { type }]) => type !== 'api');
  return [
    ...Object.keys(PROVIDER_HOSTS).map((name) => ({
      value: env[name],
      urls: [...usual(name), env[name.replace('API_KEY', 'BASE_URL')]],
    })),
    ...providers.flatMap(([id, { options }]) =>
      [
        expand(Object(options).apiKey).replace(/.*\{file:.*/, ''),
        ...keysOf(id).map((name) => name.endsWith('_API_KEY') && env[name]),
      ].map((value) => ({ value, urls: urlsOf(id) })),
    ),
    ...(refreshes ? [] : logins.map(([id, { key }]) => ({ value: key, urls: urlsOf(id) }))),
  ];
}

const FINDERS = { claude: claudeKeys, gemini: geminiKeys, codex: codexKeys, opencode: openCodeKeys };

/** `texts` are those of `keyFiles`, and `variables` those that the agent would get. */
export const findKeys = (agent: AgentKey, texts: string[], variables: Variables): FoundKey[] =>
  FINDERS[agent](variables, texts);
