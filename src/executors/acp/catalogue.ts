import { realpathSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import type { AgentStatus } from '../../contract/agent.ts';
import type { AgentKey } from '../../contract/options.ts';
import { splitCommand } from '../../platform/argv.ts';
import { executorError } from '../../platform/errors.ts';
import { expandHome } from '../../platform/paths.ts';
import { joinSentences, sentence } from '../../platform/sentence.ts';
import { isNodeScript, type Located, locateProgram, searchedFolders } from './locate.ts';

export type AgentChoice = { provider: AgentKey } | { provider: 'custom'; command: string };

/** What the protocol does not tell of an agent. */
export interface Traits {
  label: string;
  /** How to log in. Without it, the agent's own instructions are shown. */
  login?: string;
  /** The mode in which it asks before it acts. */
  askingMode?: string;
  /** A new mode takes effect only with its next prompt. */
  modeWaits?: true;
  /** The variables that make it ask, where no mode does. */
  askingEnv?: Record<string, string>;
  env?: Record<string, string>;
  /** It sets up its database as it starts, and fails if another of its processes does so too. */
  startsAlone?: true;
  /** When its model blocks a request, it ends the turn as usual, only with no answer, also after tool calls. */
  hidesBlocks?: boolean;
  /** Which of its counts add up to a turn's tokens, where it does not count as most do. */
  tokenCounts?: { prompt: string[]; completion: string[] };
}

interface KnownAgent extends Traits {
  argv: [string, ...string[]];
  /** The arguments with which the same program logs in at a terminal. */
  loginArgs: string[];
  npmPackage: string;
  notes?: string;
}

/** An agent is listed here only if the tests drive the real program through a turn. */
const CATALOGUE: Record<AgentKey, KnownAgent> = {
  claude: {
    label: 'Claude Code',
    argv: ['claude-agent-acp'],
    loginArgs: ['--cli', 'auth', 'login'],
    npmPackage: '@agentclientprotocol/claude-agent-acp',
    login: 'Run `claude-agent-acp --cli auth login` in a terminal, or set ANTHROPIC_API_KEY.',
    askingMode: 'default',
  },
  gemini: {
    label: 'Gemini CLI',
    argv: ['gemini', '--acp'],
    loginArgs: [],
    npmPackage: '@google/gemini-cli',
    notes: 'Its ACP mode is marked experimental upstream.',
    login: 'Run `gemini` in a terminal and choose how to sign in, or set GEMINI_API_KEY.',
    askingMode: 'default',
    hidesBlocks: true,
    // Its input already holds the cached tokens, and its output lacks the thoughts.
    tokenCounts: { prompt: ['inputTokens'], completion: ['outputTokens', 'thoughtTokens'] },
    env: {
      // Otherwise it starts itself a second time, which doubles its start-up.
      GEMINI_CLI_NO_RELAUNCH: 'true',
      // In a terminal that nobody can type into, a command that asks a question would hang the turn.
      GEMINI_PTY_INFO: 'child_process',
    },
  },
  codex: {
    label: 'Codex',
    argv: ['codex-acp'],
    loginArgs: ['cli', 'login'],
    npmPackage: '@agentclientprotocol/codex-acp',
    login:
      'Run `codex-acp cli login` in a terminal, or `printenv OPENAI_API_KEY | codex-acp cli login --with-api-key`.',
    askingMode: 'read-only',
    modeWaits: true,
  },
  opencode: {
    label: 'OpenCode',
    argv: ['opencode', 'acp'],
    loginArgs: ['auth', 'login'],
    npmPackage: 'opencode-ai',
    login: 'Run `opencode auth login` in a terminal.',
    askingEnv: { OPENCODE_PERMISSION: '{"edit":"ask","bash":"ask","webfetch":"ask"}' },
    startsAlone: true,
    // Its counts are those of its last model call, not of the turn.
    tokenCounts: { prompt: [], completion: [] },
  },
};

/** These may first download the agent. */
const PACKAGE_RUNNER = /^(npx|npm|pnpm|pnpx|yarn|bunx|uvx|uv|pipx|docker)(\.\w+)?$/;

export interface Launch {
  traits: Traits;
  argv: string[];
  env: Record<string, string>;
  /** How long it may take to answer `initialize`. */
  startLimitMs: number;
}

const installHint = ({ npmPackage }: KnownAgent) => `npm i -g ${npmPackage}`;
const pathEnv = ({ widenedPath }: Located): Launch['env'] => (widenedPath ? { PATH: widenedPath } : {});

export function resolveLaunch(choice: AgentChoice): Launch {
  if (choice.provider === 'custom') return customLaunch(choice.command);
  const agent = CATALOGUE[choice.provider];
  const [program, ...args] = agent.argv;
  const found = locateProgram(program);
  if (!found) {
    const message = sentence`${agent.label} is not available: \`${program}\` was not found in ${searchedFolders()}.`;
    throw executorError('agent_not_found', message, installHint(agent));
  }
  // The Node on PATH may be too old for the agent, and its commands must still get that one.
  const start = isNodeScript(found.path) ? [process.execPath, realpathSync(found.path)] : [found.path];
  return {
    traits: agent,
    argv: [...start, ...args],
    env: { ...agent.env, ...pathEnv(found) },
    startLimitMs: 60_000,
  };
}

/** null for anything but a known agent. */
export function loginLaunch(provider: string) {
  if (!Object.hasOwn(CATALOGUE, provider)) return null;
  const { label, argv: usual, loginArgs } = CATALOGUE[provider as AgentKey];
  const { argv, env } = resolveLaunch({ provider: provider as AgentKey });
  const start = argv.slice(0, argv.length - usual.length + 1);
  return { label, argv: [...start, ...loginArgs], env: env.PATH ? { PATH: env.PATH } : {} };
}

function customLaunch(command: string): Launch {
  const [typed = '', ...args] = splitCommand(command);
  const program = expandHome(typed);
  const name = basename(program);
  // A relative path depends on the turn's folder, so only starting it can tell.
  const found = name !== program && !isAbsolute(program) ? { path: program } : locateProgram(program);
  if (!found) {
    throw executorError(
      'agent_not_found',
      name === program
        ? sentence`The agent's program \`${program}\` was not found in ${searchedFolders()}.`
        : sentence`The agent's program \`${program}\` was not found.`,
      'Install it, or give its full path in the agent command.',
    );
  }
  return {
    traits: { label: sentence`The agent` },
    argv: [found.path, ...args],
    env: pathEnv(found),
    startLimitMs: PACKAGE_RUNNER.test(name) ? 300_000 : 15_000,
  };
}

/** Throws, before any turn, when the agent is missing or its command is malformed. */
export const checkAgent = (choice: AgentChoice): void => void resolveLaunch(choice);

export async function agentStatuses(): Promise<AgentStatus[]> {
  return Object.entries(CATALOGUE).map(([key, agent]) => {
    const found = locateProgram(agent.argv[0]);
    const where = found
      ? found.widenedPath && sentence`Found outside PATH, at ${found.path}.`
      : sentence`Looked in ${searchedFolders()}.`;
    return {
      key,
      label: agent.label,
      available: found !== null,
      command: agent.argv.join(' '),
      install_hint: found ? null : installHint(agent),
      notes: joinSentences(agent.notes, where) || null,
    };
  });
}
