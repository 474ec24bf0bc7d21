import { existsSync } from 'node:fs';
import { enterCheckout, findCheckout, snapshotsOf, taskAt } from '../checkouts/checkout.ts';
import type { TurnRequest, TurnSetup } from '../contract/options.ts';
import type { QuestionValues } from '../contract/question.ts';
import type { TurnPosture } from '../contract/session.ts';
import { commandExecutor, type CommandOutput } from '../executors/command/executor.ts';
import { describePosture } from '../sandbox/posture.ts';
import { quoteArgument } from '../platform/argv.ts';
import { loadSettings } from '../platform/config/load.ts';
import { notFound, usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { SessionQuery } from '../store/sessions.ts';
import { Store } from '../store/store.ts';
import { followEvents, followEventTexts } from '../turns/queries/follow-events.ts';
import { replyToQuestion } from '../turns/host/questions.ts';
import { sessionDetail } from '../turns/queries/receipts.ts';
import { commitCalls } from './commits.ts';
import { historyCalls } from './history.ts';
import { Runtime } from './runtime.ts';
import { type SessionActivity, watchSessions } from './session-activity.ts';
import { runnerKey } from '../turns/choose-executor.ts';
import { findSession, findTurn } from '../turns/queries/find-turn.ts';
import { type PlanRequest, planTurn, type TurnContext, type TurnPlan } from '../turns/plan.ts';
import type { Races } from '../tasks/race/races.ts';
import type { RunningTurn } from '../turns/start-turn.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import type { Tasks } from '../tasks/tasks.ts';
import { findTask, originOf } from '../turns/queries/find-task.ts';

export type { RunningTurn, SessionActivity, TurnContext };
export type App = ReturnType<typeof createApp>;
export type TurnSeries = Awaited<ReturnType<App['planSeries']>>;

/** All that the CLI, the server and the bridge can do. `workspace` is the default for every call. */
export function createApp({ workspace, onWait }: { workspace: string; onWait?(): void }) {
  const store = new Store(onWait);
  const runtime = new Runtime(store);
  // Its turns may be asked for by id, and must by then know where the folder is.
  findCheckout(store, workspace);
  let races: Promise<Races> | undefined;
  let opened: Promise<Tasks> | undefined;
  const tasks = () =>
    (opened ??= import('../tasks/tasks.ts').then(({ Tasks }) => new Tasks(runtime, workspace)));
  const plan = (request: PlanRequest, context: TurnContext = {}) =>
    planTurn(store, workspace, request, context);

  /** Also makes the turn's task, if it has one that is not there yet. */
  async function planToRun(setup: PlanRequest, context: TurnContext) {
    const planned = await plan(setup, context);
    return planned.task ? (await tasks()).plan(setup, context, planned) : planned;
  }

  async function startTurn({ message, attachments, ...setup }: TurnRequest, context: TurnContext = {}) {
    return runtime.startTurn(await planToRun(setup, context), { message, attachments }, context);
  }

  async function readSession(id: string) {
    await runtime.recoverAll();
    return sessionDetail(store, id);
  }

  return {
    workspace,

    /** Resolves once the snapshot is taken. If it throws, nothing has run. */
    startTurn,
    startCommand: (argv: string[], setup: TurnSetup, context: TurnContext & { output: CommandOutput }) =>
      startTurn(
        { ...setup, message: argv.map(quoteArgument).join(' ') },
        { ...context, executor: commandExecutor(argv, context.output) },
      ),
    /** For turns that share one child, and so the settings and the sandbox that it started with. */
    async planSeries(setup: PlanRequest, context: TurnContext) {
      const shared = await planToRun(setup, context);
      const { executor, settings, interactive, sessionId, runner } = shared;
      return {
        plan: shared,
        posture: await describePosture(executor.guarantees, settings, shared.policy.workspace, {
          interactive,
        }),
        /** What the executor last saved in the conversation. */
        state: store.contexts.state(sessionId, runnerKey(runner)),
        start: (message: string, own: Partial<TurnPlan>, signal?: AbortSignal) =>
          runtime.startTurn({ ...shared, ...own }, { message }, { signal }),
      };
    },
    races: () =>
      (races ??= import('../tasks/race/races.ts').then(
        async ({ Races }) => new Races(runtime, await tasks(), workspace),
      )),
    tasks,
    /** The name of the task that such a turn would work in. */
    plannedTask: async (setup: PlanRequest) =>
      (await plan(setup, { executor: commandExecutor([], 'stderr') })).task?.name,
    /** What stands for a task, by its name or by a folder in it, where a call takes a workspace. */
    taskFolder(folder: string, name?: string) {
      const task =
        name === undefined ? taskAt(store, folder) : findTask(store, originOf(store, folder), name);
      return task && rootOf(task);
    },
    /** With `hypothetical`, a missing agent or key is given as `problem` instead of thrown. */
    async posture(setup: PlanRequest, { hypothetical = false } = {}): Promise<TurnPosture> {
      let problem: TurnPosture['problem'] = null;
      const context: TurnContext = hypothetical ? { onProblem: (found) => (problem = found) } : {};
      const {
        runner,
        executor,
        settings,
        interactive,
        policy,
        workspace: folder,
      } = await plan(setup, context);
      return {
        ...(await describePosture(executor.guarantees, settings, policy.workspace, { interactive })),
        workspace: folder,
        ...runner,
        problem,
      };
    },
    /** Starts the agent to ask what it declares. null for the native loop. */
    async discoverFeatures(setup: PlanRequest, context: TurnContext = {}) {
      let planned = await plan(setup, context);
      // Asking makes no task.
      if (planned.task && !existsSync(planned.policy.workspace))
        planned = await plan(
          { ...setup, session_id: null, workspace: planned.workspace, task: false, task_from: undefined },
          context,
        );
      return (
        (await planned.executor.discover?.(
          { ...planned, agents: runtime.agents },
          runtime.untilClosed(context.signal),
        )) ?? null
      );
    },
    /** What an agent declared when it last ran. */
    features: (provider: string, command: string | null = null) =>
      store.sessions.agentFeatures(runnerKey({ provider, provider_command: command })),

    /** Batches of events, history first, up to `done`. */
    events: (turnId: string, { after = 0, signal }: { after?: number; signal?: AbortSignal } = {}) =>
      followEvents(store, findTurn(store, turnId), after, signal),
    /** The same, with most data left as JSON text. */
    eventTexts: (turnId: string, after: number, signal: AbortSignal) =>
      followEventTexts(store, findTurn(store, turnId), after, signal),
    /** Does nothing for a turn that has ended. */
    cancel(turnId: string) {
      const { seq, phase } = findTurn(store, turnId);
      if (phase !== 'done') store.turns.signal(seq, { type: 'cancel' });
    },
    /** Unlike a cancelled turn, it keeps the way that its executor ended. */
    stopChecks(turnId: string) {
      const { seq, phase } = findTurn(store, turnId);
      if (phase !== 'done')
        store.turns.signal(seq, { type: 'stop_checks', reason: 'The checks were stopped.' });
    },
    /** Cancels a turn, in whichever process it runs, and gives its receipt. */
    async cancelAndWait(turnId: string) {
      const turn = findTurn(store, turnId);
      this.cancel(turn.id);
      for await (const _ of followEvents(store, turn, store.events.count(turn.seq)));
      return this.receipt(turn.id);
    },
    answer(turnId: string, permission: string, allow: boolean) {
      const { seq } = findTurn(store, turnId);
      if (store.events.request(seq, 'permission', permission)?.answer !== 'pending') {
        throw notFound(
          'no_pending_permission',
          sentence`No request "${permission}" is waiting in that turn.`,
          "It may be answered already: see the turn's events.",
        );
      }
      store.turns.signal(seq, { type: 'answer', permission, allow });
    },
    /** Answers one of the agent's questions. null declines it. */
    reply: (turnId: string, question: string, values: QuestionValues | null) =>
      replyToQuestion(store, findTurn(store, turnId), question, values),
    /** Does nothing for a turn that has ended, or whose permissions are as strict already. */
    tighten(turnId: string, permissions: 'ask' | 'deny') {
      const { seq, phase } = findTurn(store, turnId);
      if (phase !== 'done') store.turns.signal(seq, { type: 'tighten', permissions });
    },
    attachedImage(turnId: string, position: number) {
      const image = store.attachments.image(findTurn(store, turnId).seq, position);
      if (image) return image;
      throw notFound('no_attachment', 'That image is not kept.', 'Images are freed when their turn expires.');
    },

    ...historyCalls(runtime, workspace),
    ...commitCalls(runtime, workspace),

    async sessions(query: SessionQuery = {}) {
      await runtime.recoverAll();
      const checkout = query.workspace ? findCheckout(store, query.workspace) : undefined;
      if (checkout?.kind !== 'copy') return store.sessions.list(query);
      const around = store.sessions.list({ ...query, workspace: checkout.workspace, limit: undefined });
      return around.filter(({ task }) => task === checkout.name).slice(0, query.limit);
    },
    readSession,
    /** By id or unique prefix. */
    findSession(prefix: string) {
      const session = findSession(store, prefix);
      return { ...session, last_turn_id: store.turns.lastInSession(session.id)!.id };
    },
    async session(id: string) {
      const detail = await readSession(id);
      return { ...detail, turns: detail.turns.toArray() };
    },
    /** The latest conversation with an agent, in a workspace or in a task's folder. */
    latestSession(folder = workspace) {
      const task = taskAt(store, folder);
      return (
        (task
          ? store.sessions.latestIn(task.id).find(({ provider }) => provider !== 'command')
          : store.sessions.latestWithAgent(folder)) ?? null
      );
    },
    /** Those that have conversations, the latest first. */
    workspaces: () => store.sessions.workspaces(),
    renameSession(id: string, title: string) {
      if (!title.trim()) throw usageError('empty_title', 'A conversation needs a title.', 'Give some text.');
      store.sessions.rename(findSession(store, id).id, title.trim());
    },
    /** Its turns go with it, and can no longer be undone. */
    async deleteSession(id: string) {
      await runtime.recoverAll();
      await runtime.deleteConversation(findSession(store, id).id);
    },
    /** Ends a conversation's idle agent. Its next turn starts another. */
    releaseAgent: (sessionId: string) => runtime.agents.close(sessionId),
    /** Those that closing would end. */
    servers: () => runtime.agents.servers(),
    onActivity: (listener: (activity: SessionActivity) => void) => watchSessions(runtime, listener),

    /** Takes a snapshot ahead of the first turn. A failure is left for that turn to report. */
    async warm(folder = workspace) {
      try {
        const { settings } = await loadSettings(originOf(store, folder));
        await snapshotsOf(enterCheckout(store, folder)).snapshot({
          limits: settings.snapshot,
          signal: runtime.untilClosed(),
        });
      } catch {}
    },
    doctor: async () => (await import('./doctor.ts')).doctor(workspace),
    gc: async () => runtime.collect((await loadSettings(workspace)).settings.store),
    close: () => runtime.close(),
  };
}
