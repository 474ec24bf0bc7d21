// An agent expands variables in the settings of its MCP servers. For a withheld one the server gets the bare name,
// and nothing says why it then fails.
import { join } from 'node:path';
import type { Blocked } from '../contract/sandbox.ts';
import { NEVER_FORWARDED } from '../platform/environment.ts';
import { smallFileText } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';
import { agentSettingsFiles } from './confinement/agents/agent-settings.ts';
import { policyEnvironment } from './confinement/variables.ts';
import type { ChildPolicy } from './policy.ts';

const IN_PROJECT = {
  claude: ['.mcp.json'],
  gemini: ['.gemini/settings.json'],
  codex: ['.codex/config.toml'],
  opencode: ['opencode.json', 'opencode.jsonc'],
};
const REFERENCE = /(?:\$\{?|\{env:|_env_var\s*=\s*["'])(\w+)|env_vars\s*=\s*\[([^\]]*)/g;

/** The withheld variables that the agent's settings name. */
export function missedByMcpServers(policy: ChildPolicy): Blocked[] {
  const { agent, workspace } = policy;
  const inProject = (agent ? IN_PROJECT[agent] : ['.mcp.json']).map((name) => join(workspace, name));
  const texts = [...inProject, ...agentSettingsFiles(agent)]
    .map(smallFileText)
    .filter((text) => /"?mcp/.test(text));
  const named = texts.flatMap((text) =>
    [...text.matchAll(REFERENCE)].flatMap((match) => match[1] ?? match[2]!.match(/\w+/g) ?? []),
  );
  if (named.length === 0) return [];
  return policyEnvironment(policy)
    .withheld.filter((name) => name !== NEVER_FORWARDED && named.includes(name))
    .map((name) => ({
      reason: sentence`An MCP server's settings use ${name}, which was withheld, as its name looks secret.`,
      allow: `--pass-env ${name}`,
    }));
}
