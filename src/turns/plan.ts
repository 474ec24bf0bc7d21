import { randomBytes } from 'node:crypto';
import { join, relative } from 'node:path';
import { findCheckout, taskAt } from '../checkouts/checkout.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import type { McpServer } from '../contract/config.ts';
import type { ErrorInfo } from '../contract/error.ts';
import type { Notice } from '../contract/event.ts';
import type { TurnRequest } from '../contract/options.ts';
import type { Executor } from '../executors/executor.ts';
import { withVariables } from '../platform/config/mcp-servers.ts';
import { filterOf } from '../sandbox/network/policy-filter.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import { loadSettings } from '../platform/config/load.ts';
import { usageError } from '../platform/errors.ts';
import { realFolder } from '../platform/find-workspace.ts';
import { isInside } from '../platform/paths.ts';
import type { Settings } from '../platform/settings.ts';
import { sentence } from '../platform/sentence.ts';
import type { Runner } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';
import { normalizeRegion } from '../sandbox/write-region.ts';
import { chooseExecutor } from './choose-executor.ts';
import { findSession } from './queries/find-turn.ts';
import { chooseTask, type PlannedTask } from './queries/find-task.ts';

/** What the interface knows beyond the request. */
export interface TurnContext {
  /** Where the executor starts; by default, the workspace. */
  cwd?: string;
  /** Cancels the turn. */
  signal?: AbortSignal;
  /** Waiting for the workspace, and a long snapshot: both come before the first event. */
  onProgress?(notice: Notice): void;
  /** Just before the executor starts, which may then have the terminal to itself. */
  onPosture?(line: string): void;
  /** Added to those of the config. */
  mcpServers?: Record<string, McpServer>;
  agentOptions?: Settings['agent_options'];
  /** The id for a new conversation, where the caller needs it before the first turn. */
  newSessionId?: string;
  /** Told of a missing agent or key, in place of a throw. */
  onProblem?(problem: ErrorInfo): void;
  /** Runs in place of an agent. */
  executor?: Executor;
  /** For a race's attempt: the race, and the snapshot that its task starts from. */
  attempt?: { id: string; snapshot: string };
}

/** Everything about a turn that is settled before anything runs. */
export interface TurnPlan {
  workspace: string;
  task: PlannedTask | null;
  sessionId: string;
  settings: Settings;
  /** Dispatches `change` when the user has made `settings.permissions` stricter in mid-turn. */
  tightened: EventTarget;
  runner: Runner;
  executor: Executor;
  /** For the executor's children. Its `workspace` is where the files are. */
  policy: ChildPolicy;
  /** Someone answers permission requests, and someone answers questions. */
  interactive: boolean;
  questions: boolean;
  /** The id of the turn whose message this one's is an edit of. */
  replaces?: string;
  onConflict?: TurnRequest['on_conflict'];
  notices: Notice[];
}

export type PlanRequest = Omit<TurnRequest, 'message' | 'attachments'>;

/** An agent's own UI goes from one conversation to the next, and a process runs only one such UI. */
const THE_TERMINAL = 'terminal';

export const newId = () => randomBytes(8).toString('hex');

export async function planTurn(
  store: Store,
  defaultWorkspace: string,
  request: PlanRequest,
  context: TurnContext,
): Promise<TurnPlan> {
  const {
    session_id,
    workspace: named,
    provider,
    provider_command,
    interactive,
    questions = false,
    replaces,
    on_conflict,
    stream,
    ...options
  } = request;
  // A conversation follows its folder, if that is the one named and has been renamed.
  if (named) findCheckout(store, realFolder(named, defaultWorkspace));
  const replaced = replaces ? (await import('./replace.ts')).replaceableTurn(store, replaces) : undefined;
  if (on_conflict && !replaced)
    throw usageError(
      'bad_usage',
      'A choice for conflicts is only for an edited message.',
      'Leave it out, or name the turn to edit.',
    );
  const conversation = session_id ?? replaced?.session_id;
  const session = conversation ? findSession(store, conversation) : null;
  if (replaced && replaced.session_id !== session!.id)
    throw usageError(
      'wrong_session',
      sentence`Turn ${replaced.id} is not in conversation ${session!.id}.`,
      'Leave the conversation out: the turn names it.',
    );
  const given = realFolder(named ?? session?.workspace ?? defaultWorkspace, defaultWorkspace);
  const inTask = taskAt(store, given);
  const workspace = inTask?.workspace ?? given;
  if (session && session.workspace !== workspace) {
    const message = sentence`Conversation ${session.id} belongs to ${session.workspace}, not to ${workspace}.`;
    throw usageError('wrong_workspace', message, 'Go on with it in its own workspace, or start a new one.');
  }

  const start = context.cwd && inTask ? join(workspace, relative(rootOf(inTask), context.cwd)) : context.cwd;
  const cwd = start && isInside(workspace, start) ? start : workspace;
  const { settings, project } = await loadSettings(workspace, options, cwd);
  settings.write_region = normalizeRegion(workspace, settings.write_region);
  // A program starts no server, so it needs none of their variables.
  if (!context.executor) settings.mcp_servers = withVariables(settings.mcp_servers);
  Object.assign(settings.mcp_servers, context.mcpServers);
  settings.agent_options = context.agentOptions;

  const { runner, executor, problem } = context.executor
    ? {
        runner: { provider: context.executor.external ?? 'command', provider_command: null },
        executor: context.executor,
        problem: null,
      }
    : await chooseExecutor(store, { provider, provider_command }, { workspace, session, settings });

  if (problem && !context.onProblem) throw problem;
  if (problem) context.onProblem?.(problem.info);

  const bound = session ? store.checkouts.get(store.turns.lastInSession(session.id)!.checkout_id) : inTask;
  const { folder, task, view } = await chooseTask(store, { workspace, bound, options, settings });
  const { pass_env, allow_read, allow_write, allow_socket, allow_host } = settings;
  const sessionId = session?.id ?? context.newSessionId ?? newId();
  const waiting = project?.waiting ?? [];
  const untrusted = sentence`${project?.path} is not trusted, so these settings are not used: ${waiting.join(', ')}. Read it, then run \`chimera trust\`.`;
  return {
    workspace,
    task,
    sessionId,
    settings,
    tightened: new EventTarget(),
    runner,
    executor,
    policy: {
      workspace: folder,
      cwd: join(folder, relative(workspace, cwd)),
      ...(view && { task: view }),
      sandbox: settings.sandbox,
      agent: executor.guarantees.agent,
      allow: { pass_env, allow_read, allow_write, allow_socket, allow_host },
      network: true,
      filter: filterOf(
        settings,
        workspace,
        executor.guarantees.kind === 'terminal' ? THE_TERMINAL : sessionId,
      ),
    },
    // A caller that waits for the receipt alone never sees a request.
    interactive: interactive ?? (settings.permissions === 'ask' && stream !== false),
    questions,
    replaces: replaced?.id,
    onConflict: on_conflict,
    notices: waiting.length > 0 ? [{ code: 'untrusted_config', message: untrusted }] : [],
  };
}
