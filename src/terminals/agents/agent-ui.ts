import type { ErrorInfo } from '../../contract/error.ts';
import type { ToolCall } from '../../contract/event.ts';
import type { ChildPolicy } from '../../sandbox/policy.ts';

/** How a prompt ended. */
export interface Ending {
  stopped: 'end_turn' | 'cancelled' | 'error';
  answer?: string;
  error?: ErrorInfo;
}

/** Where in the agent's own records an event belongs, as far as it says. */
export interface Origin {
  promptId?: string;
  session?: string;
  transcript?: string;
  model?: string;
}

/** A hook's message, in words that are the same for every agent. Nothing in it can be trusted. */
export type HookEvent = Origin &
  (
    | { type: 'ready' }
    | { type: 'prompt'; text: string }
    /** One of Chimera's own, as `/undo --dry-run`. */
    | { type: 'command'; text: string }
    | { type: 'tool'; call: ToolCall }
    /** `isUnread`: the agent shows no reply to this one. */
    | ({ type: 'end'; isUnread?: boolean } & Ending)
    /** Asks for what there is to show. With `waits`, the reply comes once there is something. */
    | { type: 'news'; waits?: boolean }
  );

export interface Reply {
  /** For the user. */
  show?: string;
  /** For the model, along with the prompt. */
  context?: string;
  /** The prompt or the tool call must not run, and the user reads this in its place. */
  refuse?: string;
  /** The agent is to go on with this message. */
  sendBack?: string;
}

/** What adds Chimera's hooks to one launch. */
export interface HookSetup extends Pick<ChildPolicy, 'addedFolders'> {
  /** By their paths in the hook folder. */
  files?: Record<string, string>;
  args?: string[];
  env?: Record<string, string>;
}

export type Message = Record<string, unknown>;

/** All that differs between the agents' terminal UIs. */
export interface AgentUi {
  label: string;
  npmPackage: string;
  /** What the user types for one of Chimera's commands. */
  spell(command: 'undo' | 'redo'): string;
  /** `command` is a shell command that passes a hook's input to Chimera, and prints the reply. */
  hooks(place: { folder: string; command: string }): HookSetup;
  /** The arguments that reopen one of its own sessions. */
  resume(session: string): string[];
  read(message: Message): HookEvent | null;
  write(reply: Reply, message: Message, folder: string): object;
  /** About how much context a hook can give the model. */
  contextCharacters?: number;
  /** A file in the hook folder whose change makes it ask for news. */
  newsFile?: string;
  /** It can show something between prompts, when no hook of its own is due. */
  asksForNews?: true;
  /** A prompt typed during another runs afterwards, with no event at its start. */
  queuesSilently?: true;
  /** For an end that fires no hook: its folder of transcripts, and what a new entry in one says. */
  transcripts?: { folder(): string; ending(entry: Message): Ending | null };
}

export const COMMANDS = {
  undo: 'Take back all that the last prompt changed',
  redo: 'Take the last undo back',
};

/** The message of a turn that the user did not ask for. */
export const UNPROMPTED = '(The agent went on by itself)';

export const textOf = (value: unknown) => (typeof value === 'string' && value ? value : undefined);

export const fieldsOf = (value: unknown): Message =>
  typeof value === 'object' && value !== null ? (value as Message) : {};
