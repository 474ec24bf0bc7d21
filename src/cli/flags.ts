import { type Command, Option } from 'commander';
import type { Provider, TurnOptions, TurnSetup } from '../contract/options.ts';
import { usageError } from '../platform/errors.ts';
import {
  each,
  hostPattern,
  integer,
  oneOf,
  positive,
  role,
  seconds,
  text,
  timeLimit,
  variableName,
} from './flag-values.ts';

/** What every command gets. */
export interface Flags {
  C?: string;
  json?: boolean;
  /** For a command that starts no turn: the task to look at, in place of the workspace. */
  inTask?: string;
}

export interface TurnFlags extends Flags {
  remember?: boolean;
}

export interface AgentFlags extends TurnFlags {
  agent?: Provider;
  agentCommand?: string;
}

export const AGENTS = ['claude', 'gemini', 'codex', 'opencode', 'native'] as const;

/** A list gives the choices. */
type Value = readonly string[] | ((value: string, earlier: never) => unknown);

export function flag(syntax: string, description: string, value?: Value) {
  const option = new Option(syntax, description);
  if (typeof value === 'function') return option.argParser(value as (value: string) => unknown);
  return value ? option.choices(value) : option;
}

export const agentFlag = ({ repeatable = false } = {}) => {
  const option = flag(
    '--agent <key>',
    repeatable ? 'the agent of one attempt (repeatable)' : 'the agent to run',
    AGENTS,
  );
  return repeatable ? option.argParser(each(oneOf(AGENTS))) : option.conflicts('agentCommand');
};

/** `key` is where the value goes in the turn's options; by default, the flag's own name. */
type TurnFlag = [syntax: string, description: string, value?: Value, key?: string];

const texts = each(text);

const ALLOWANCES: TurnFlag[] = [
  ['--pass-env <name>', 'forward a variable that looks secret', each(variableName)],
  ['--allow-read <path>', 'make a hidden path readable', texts],
  ['--allow-write <path>', 'make a path outside the workspace writable', texts],
  ['--allow-socket <path>', 'make a host socket reachable', texts],
  ['--allow-host <host>', 'make a host reachable: name, *.name or address, and :port', each(hostPattern)],
];

const TURN_FLAGS = {
  'Turn options:': [
    ['--task <name>', "work in that task's own copy of the workspace, made on first use", text],
    ['--task-from <branch>', 'make the task from this branch', text],
    ['--no-task', 'work in the workspace, whatever the config says'],
    ['--verify <command>', "a check to run instead of the project's own (repeatable)", texts],
    ['--no-verify', 'run no checks'],
    ['--verify-timeout <seconds>', 'time limit for the checks (default: 600)', timeLimit],
    ['--verify-in-place', 'run the checks in the workspace, and not in a copy'],
    ['--write-region <glob>', 'what the turn may write (repeatable; default: the workspace)', texts],
    ['--sandbox <mode>', 'confine what the turn starts; default: auto', ['auto', 'require', 'off']],
    ['--network <mode>', 'which hosts it may reach; default: listed', ['listed', 'open']],
    ['--timeout <seconds>', 'time limit for the executor', timeLimit],
    ['--wait <seconds>', 'how long to wait for a busy workspace (default: 30)', seconds],
    ['--fix <n>', 'send a failed verdict back to the agent up to n times', integer(0, 20)],
    ['--permissions <mode>', 'the answer to its requests; default: allow', ['allow', 'ask', 'deny']],
    ['--approval <mode>', 'when to ask first; default: suspicious', ['always', 'suspicious', 'never']],
    ['--model <model>', "the agent's model; PROVIDER/NAME for the native loop", text],
    ['--mode <mode>', "the agent's mode", text],
  ],
  'Allowances (each repeatable):': [
    ...ALLOWANCES,
    ...ALLOWANCES.map(([syntax, , value]): TurnFlag => [
      syntax.replace('--', '--verifier-'),
      `${syntax.split(' ')[0]} for the checks`,
      value,
      `verifier.${keyOf(syntax)}`,
    ]),
  ],
  'Native loop:': [
    [
      '--reach <reach>',
      'what it may do; default: workspace_shell',
      ['read_only', 'workspace', 'workspace_shell'],
      'posture.reach',
    ],
    ['--max-steps <n>', 'stop after this many model calls (default: 200)', integer(1)],
    ['--max-usd <amount>', 'stop at this cost, in US dollars', positive],
    ['--context-budget <tokens>', 'compact the history at this size', integer(1000)],
    ['--allow-tools <name>', 'offer only the named tools (repeatable)', texts],
    ['--deny-tools <name>', 'withhold a tool (repeatable)', texts],
    ['--allow-network', 'let the shell use the network'],
    ['--allow-fetch <host>', 'a private host that fetch_url may reach (repeatable)', texts],
    ['--repo-map', 'give the model a map of the project (default)'],
    ['--no-repo-map', 'give it none'],
    ['--profile <name>', 'a set of models for the roles', ['economy', 'balanced', 'max']],
    ['--role <role=model>', 'the model for explore, plan, edit or review (repeatable)', role, 'roles'],
    ['--fuse', 'let a panel of models reason first'],
    ['--no-fuse', 'use no panel'],
    ['--panel <model>', 'a member of the panel (2 to 8); implies --fuse', texts, 'fuse'],
  ],
} satisfies Record<string, TurnFlag[]>;

function keyOf(syntax: string) {
  return syntax
    .split(' ')[0]!
    .replace(/^--(no-)?/, '')
    .replaceAll('-', '_');
}

/** A program has no use for these. It takes them all the same, so that a script can share its options. */
const FOR_AGENTS = ['fix', 'permissions', 'approval', 'model', 'mode'];

/** Those of a turn's flags that bear on its checks. */
export function addCheckFlags(command: Command) {
  for (const [syntax, description, value] of Object.values<TurnFlag[]>(TURN_FLAGS).flat())
    if (/^--(verif|sandbox|network|allow-host|wait)/.test(syntax))
      command.addOption(flag(syntax, description, value));
  return command;
}

export function addTurnFlags(command: Command, { agent = true, task = true, shown = [] as string[] } = {}) {
  for (const [heading, flags] of Object.entries<TurnFlag[]>(TURN_FLAGS)) {
    if (heading === 'Native loop:' && !agent) continue;
    command.optionsGroup(heading);
    for (const [syntax, description, value] of flags.filter(([name]) => task || !name.includes('task')))
      command.addOption(
        flag(syntax, description, value).hideHelp(
          !agent && FOR_AGENTS.includes(keyOf(syntax)) && !shown.includes(keyOf(syntax)),
        ),
      );
    if (heading.startsWith('Allowances')) command.option('--remember', 'keep these for this workspace');
  }
  return command;
}

/** Only what the user gave, so that config fills in the rest. */
export function turnOptions(flags: TurnFlags): TurnOptions {
  const options: Record<string, unknown> = {};
  for (const [syntax, , , key = keyOf(syntax)] of Object.values<TurnFlag[]>(TURN_FLAGS).flat()) {
    const value = flags[new Option(syntax).attributeName() as keyof TurnFlags] as unknown;
    if (value === undefined) continue;
    const [outer, inner] = key.split('.') as [string, string?];
    options[outer] = inner ? { ...(options[outer] as object), [inner]: value } : value;
  }
  const { fuse } = options as TurnOptions;
  if (Array.isArray(fuse) && (fuse.length < 2 || fuse.length > 8))
    throw usageError('bad_usage', 'A panel has 2 to 8 models.', 'Give --panel once for each.');
  return options;
}

/** The turn's options and who runs it. With no agent named, the app chooses. */
export function turnSetup(flags: AgentFlags): TurnSetup {
  const { agent, agentCommand } = flags;
  return {
    ...turnOptions(flags),
    ...(agent && { provider: agent }),
    ...(agentCommand && { provider: 'custom', provider_command: agentCommand }),
  };
}
