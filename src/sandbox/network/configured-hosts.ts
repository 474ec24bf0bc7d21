// The hosts that the user's own settings name. A project's files have no say, nor has any file that a turn can write.
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { parseProxy, TOOL_PROXY_VARIABLE } from '../../platform/proxy.ts';
import { agentSettingsFiles, ownText } from '../confinement/agents/agent-settings.ts';
import { downloaderSettingsFiles, toolSettingsFiles } from '../confinement/credentials.ts';
import { inXdg } from '../confinement/home-folders.ts';
import { type ChildPolicy, seenPath } from '../policy.ts';
import { hostsIn } from './policy-filter.ts';

const REGISTRY_VARIABLE =
  /REGISTR(Y|IES)|MIRROR|INDEX|^GO(PROXY|SUMDB)$|^PIP_FIND_LINKS$|^RUSTUP_|^CONDA_CHANNEL|DOWNLOAD_(HOST|BASE_URL)$/i;
const PROVIDER_VARIABLE =
  /_(BASE_URL|API_BASE)$|^(AZURE_OPENAI_ENDPOINT|AWS_ENDPOINT_URL_BEDROCK\w*|OLLAMA_HOST)$/;
const PROXY_LINE = /^[ \t]*"?(?:https?[-_]?)?proxy"?[ \t]*[=: ][ \t]*["']?([^\s"']+)/gim;
/** Java's tools name a proxy's host and port apart. */
const JAVA_PROXY = [
  /\b(https?)\.proxyHost\s*=\s*(?<host>\S+)(?=[^]*?\1\.proxyPort\s*=\s*(?<port>\d+))/g,
  /<proxy>(?=[^]*?<host>(?<host>[^<]+))(?=[^]*?<port>(?<port>\d+))/g,
];
const COMMENT = /^[ \t]*[#;].*|<!--[^]*?-->|\b(xmlns(:\w+)?|xsi:schemaLocation)="[^"]*"/gm;

const toolSettings = (policy: ChildPolicy) =>
  [...toolSettingsFiles(), '/etc/pip.conf', '/etc/npmrc', join(inXdg('CONFIG'), 'go/env')]
    .map((path) => ownText(path, policy))
    .join('\n')
    .replace(COMMENT, '');

const variablesLike = (pattern: RegExp, variables: unknown = process.env): string[] =>
  Object.entries(Object(variables)).flatMap(([name, value]) =>
    pattern.test(name) && value ? String(value) : [],
  );

/** Of an agent's settings, the parts about its provider and its MCP servers. */
function agentSettings(policy: ChildPolicy): string[] {
  const texts = agentSettingsFiles(policy.agent).map((path) => ownText(path, policy));
  if (policy.agent === 'codex') return texts.map((text) => text.replace(COMMENT, ''));
  if (policy.agent === 'opencode') texts.push(process.env.OPENCODE_CONFIG_CONTENT ?? '');
  return texts.map((text) => {
    const { env, provider, mcp, mcpServers, projects } = parse(text) ?? {};
    return JSON.stringify([
      variablesLike(PROVIDER_VARIABLE, env ?? {}),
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

/** Those of the environment, and those that the agent, a package manager, git or curl is set to use. */
export function userProxies(policy: ChildPolicy): URL[] {
  const others = downloaderSettingsFiles().map((path) => ownText(path, policy));
  const text = [toolSettings(policy), ...others, ...variablesLike(/^(JAVA_TOOL_OPTIONS|\w+_OPTS)$/)].join(
    '\n',
  );
  const [ofAgent = ''] = agentSettingsFiles(policy.agent).map((path) => ownText(path, policy));
  return [
    ...variablesLike(TOOL_PROXY_VARIABLE),
    ...variablesLike(TOOL_PROXY_VARIABLE, parse(ofAgent)?.env ?? {}),
    ...[...text.matchAll(PROXY_LINE)].map((match) => match[1]!),
    ...JAVA_PROXY.flatMap((pattern) => [...text.matchAll(pattern)]).map(
      ({ groups }) => `${groups!.host}:${groups!.port}`,
    ),
  ].flatMap((given) => parseProxy(given.trim()) ?? []);
}
