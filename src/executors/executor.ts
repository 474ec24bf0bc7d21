import type { AgentFeatures } from '../contract/agent.ts';
import type { ErrorInfo } from '../contract/error.ts';
import type { NewEvent } from '../contract/event.ts';
import type { Permission, TaintSource } from '../contract/permission.ts';
import type { Question } from '../contract/question.ts';
import type { Receipt, StoppedReason, Usage } from '../contract/receipt.ts';
import type { Guarantees } from '../sandbox/guarantees.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import type { ChildOptions } from '../sandbox/spawn.ts';
import type { WriteLog } from '../sandbox/write-log/write-log.ts';
import type { Settings } from '../platform/settings.ts';
import type { AgentPool } from './acp/pool.ts';

export interface Executor {
  /** The provider key of an outside agent, `custom` included. */
  readonly external: string | null;
  readonly guarantees: Guarantees;
  /** The write log of a child of its own that runs already. The turn takes it over. */
  readonly liveLog?: WriteLog;
  /** About how long a digest may be, where it cannot take one of the usual length. */
  readonly contextCharacters?: number;
  /**
   * Does the work. After `signal` aborts it returns within seconds, with nothing left running.
   * It may throw a ChimeraError: the turn still gets its receipt. With `--fix` it is called again.
   */
  run(input: TurnInput, host: TurnHost, signal: AbortSignal): Promise<ExecutorResult>;
  /** Gets the receipt as the write log foretells it, after `run` and before the snapshot, where there is one. */
  onPreview?(receipt: Receipt): void;
  /** Asks an outside agent what it declares, without a turn and without letting it write the workspace. */
  discover?(
    turn: Pick<TurnInput, 'policy' | 'settings' | 'agents'>,
    signal: AbortSignal,
  ): Promise<AgentFeatures | null>;
}

export type PromptPart =
  | { type: 'image'; mediaType: string; base64: string }
  | { type: 'file'; path: string; text: string };

export interface TurnInput {
  sessionId: string;
  /** Real, absolute paths. */
  workspace: string;
  cwd: string;
  message: string;
  /** Mentioned files are already read, under the file rules. */
  attachments: PromptPart[];
  settings: Settings;
  /** Dispatches `change` when `settings.permissions` has become stricter. */
  tightened?: EventTarget;
  /** The policy for this executor's children. */
  policy: ChildPolicy;
  agents: AgentPool;
  /** What this executor last gave to `host.saveState` in this conversation, in any process. */
  state: unknown;
  /** Goes before the message: what other agents did, and what was undone, since this executor's last turn. */
  catchUp: string | null;
  /** A bounded digest of the whole conversation, for an executor whose own context is lost. */
  fullDigest(): string | null;
}

export type ExecutorEvent = NewEvent<'token' | 'tool' | 'edit' | 'plan' | 'notice' | 'features'>;

/** Absolute paths, each with all that is below it. */
export type Grants = Record<'read' | 'write', string[]>;

export interface PermissionRequest extends Pick<Permission, 'title' | 'kind' | 'edits' | 'folder'> {
  /** Absolute. */
  paths?: string[];
  /** The command, URL or plan. An edit has `edits` in its place. */
  detail?: string;
  /** Why only a person may grant it, whatever the settings say: a shell command with no sandbox. */
  needsPerson?: string;
  /** Why the executor's own rules refuse it. It is recorded as denied. */
  refusal?: string;
  /** What the agent wants opened for its commands. */
  grants?: Grants;
  /** Aborted when the executor no longer wants an answer. */
  withdrawn?: AbortSignal;
}

export type QuestionRequest = Pick<Question, 'message' | 'fields'> &
  Pick<PermissionRequest, 'refusal' | 'withdrawn'>;

/**
 * The executor's only way to the user and the record. It outlives `run`: a write or a mention
 * that comes after the turn is recorded as late. Secrets are masked here, not by executors.
 */
export interface TurnHost {
  emit(event: ExecutorEvent): void;
  /** For an executor whose events can wait in a queue, which makes them older than they seem. */
  followBacklog(hasBacklog: () => boolean): void;
  /** The executor says that it changes this absolute path. An `edit` event implies it. */
  mention(path: string): void;
  /** Decides by settings, write region and taint, asks where needed, and records the answer. */
  authorize(request: PermissionRequest): Promise<Permission>;
  /** Puts a question to the user. It comes back declined where nobody can answer. */
  ask(request: QuestionRequest): Promise<Question>;
  /** The executor's own context holds the message now, so no later turn need tell it again. */
  tookMessage(): void;
  /** Absolute paths. `read` gives null for a missing file. Both record a refusal and throw it as a ChimeraError. */
  readFile(path: string): Promise<Buffer | null>;
  writeFile(path: string, content: Uint8Array): Promise<void>;
  /** Untrusted content has entered the conversation. */
  taint(source: TaintSource): void;
  /** The conversation's untrusted sources so far. */
  taintSources(): TaintSource[];
  /** To be passed to `spawnChild` for every child that works in the workspace. */
  readonly onLog: ChildOptions['onLog'];
  /** What the child that does the work was given. */
  recordChild(facts: Pick<Receipt, 'sandbox' | 'env_forwarded' | 'env_withheld'>): void;
  /** Output of its commands that no `tool` event holds. It is only searched for what the sandbox blocked. */
  observe(output: string): void;
  /** Stores JSON for this executor's next turn in the conversation. */
  saveState(state: unknown): void;
  /** The turn so far as a patch, from the disk. */
  diff(): Promise<string>;
  /** Hides the known secret values in a text for a model. */
  mask(text: string): string;
  /** The secrets that are plain words, each given once. */
  newPlainSecrets(): string[];
  /** From now on `mask` hides this one only where it stands as a password. Events still hide it everywhere. */
  markOrdinary(word: string): void;
}

export interface ExecutorResult {
  stopped: Exclude<StoppedReason, 'interrupted' | 'timeout'>;
  error?: ErrorInfo;
  /** The agent's name, if it ended without a word. What that means depends on whether it changed files. */
  silentAgent?: string;
  /** The total for the turn, earlier `--fix` rounds included. */
  usage?: Partial<Usage>;
}
