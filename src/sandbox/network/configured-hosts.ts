// The hosts that the user's own settings name. A project's files have no say, nor has any file that a turn can write.
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { parseProxy, PROXY_VARIABLE } from '../../platform/proxy.ts';
import { agentSettingsFiles, ownText } from '../confinement/agent-settings.ts';
import { toolSettingsFiles } from '../confinement/credentials.ts';
import { inXdg } from '../confinement/home-folders.ts';
import { type ChildPolicy, seenPath } from '../policy.ts';
import { hostsIn } from './filter-of.ts';

const REGISTRY_VARIABLE =
  /REGISTR(Y|IES)|MIRROR|INDEX|^GO(PROXY|SUMDB)$|^PIP_FIND_LINKS$|^RUSTUP_|^CONDA_CHANNEL|DOWNLOAD_(HOST|BASE_URL)$/i;
const PROVIDER_VARIABLE =
  /_(BASE_URL|API_BASE)$|^(AZURE_OPENAI_ENDPOINT|AWS_ENDPOINT_URL_BEDROCK\w*|OLLAMA_HOST)$/;
const PROXY_LINE = /^[ \t]*"?(?:https?[-_]?)?proxy"?[ \t]*[=: ][ \t]*["']?([^\s"']+)/gim;
const COMMENT = /^[ \t]*[#;].*|<!--[^]*?-->|\b(xmlns(:\w+)?|xsi:schemaLocation)="[^"]*"/gm;

const toolSettings = (policy: ChildPolicy) =>
  [...toolSettingsFiles(), '/etc/pip.conf', '/etc/npmrc', join(inXdg('CONFIG'), 'go/env')]
    .map((path) => ownText(path, policy))
    .join('\n')
    .replace(COMMENT, '');

const variablesLike = (pattern: RegExp) =>
  Object.entries(process.env).flatMap(([name, value]) => (pattern.test(name) && value) || []);

/** Of an agent's settings, the parts about its provider and its MCP servers. */
function agentSettings(policy: ChildPolicy): string[] {
  const texts = agentSettingsFiles(policy.agent).map((path) => ownText(path, policy));
  if (policy.agent === 'codex') return texts.map((text) => text.replace(COMMENT, ''));
  if (policy.agent === 'opencode') texts.push(process.env.OPENCODE_CONFIG_CONTENT ?? '');
  return texts.map((text) => {
    const { env, provider, mcp, mcpServers, projects } = parse(text) ?? {};
    const bases = Object.keys(env ?? {}).flatMap((name) => (PROVIDER_VARIABLE.test(name) ? env[name] : []));
    return JSON.stringify([
      bases,
      provider,
      mcp,
      mcpServers,
      projects?.[seenPath(policy, policy.workspace)]?.mcpServers,
    ]);
  });
}

/** As patterns: the user's registries, model endpoints and MCP servers. */
export const configuredHosts = (policy: ChildPolicy): string[] =>
  [
    toolSettings(policy).replace(PROXY_LINE, ''),
    ...variablesLike(REGISTRY_VARIABLE),
    ...variablesLike(PROVIDER_VARIABLE),
    ...agentSettings(policy),
  ].flatMap(hostsIn);

/** Those of the environment, and those that a package manager or git is set to use. */
export const userProxies = (policy: ChildPolicy): URL[] =>
  [
    ...variablesLike(PROXY_VARIABLE),
    ...variablesLike(/^npm_config_(https?_)?proxy$/i),
    ...[...toolSettings(policy).matchAll(PROXY_LINE)].map((match) => match[1]!),
  ].flatMap((given) => parseProxy(given.trim()) ?? []);
