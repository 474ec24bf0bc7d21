import type { TurnRequest, TurnSetup } from '../contract/options.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { TurnPosture } from '../contract/session.ts';
import type { UndoRequest } from '../contract/undo.ts';
import { commandExecutor, type CommandOutput } from '../executors/command/executor.ts';
import { describePosture } from '../sandbox/posture.ts';
import { removeAbandonedCopies } from '../checkouts/copies/scratch.ts';
import { quoteArgument } from '../platform/argv.ts';
import { loadSettings } from '../platform/config/load.ts';
import { ChimeraError, notFound, usageError } from '../platform/errors.ts';
import type { SessionQuery } from '../store/sessions.ts';
import { Store } from '../store/store.ts';
import { type SessionActivity, watchSessions } from './session-activity.ts';
import { runnerKey } from '../turns/choose-executor.ts';
import { findSession, findTurn, latestTurn, turnByToken } from '../turns/find.ts';
import { currentReceipt, followEvents, oneByOne, recoverAbandoned, sessionDetail } from '../turns/history.ts';
import { LiveTurns } from '../turns/live-turns.ts';
import { type PlanRequest, planTurn, type TurnContext } from '../turns/plan.ts';
import type { Races } from '../tasks/race/races.ts';
import { keptSpans, type ReverseContext, reverseTurn } from '../turns/undo.ts';
import { maskedDiffs } from '../turns/diffs.ts';
import type { RunningTurn } from '../turns/start-turn.ts';
import { collectGarbage } from '../snapshots/gc/gc.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';

export type { RunningTurn, SessionActivity, TurnContext };
export type App = ReturnType<typeof createApp>;

/** All that the CLI, the server and the bridge can do. `workspace` is the default for every call. */
export function createApp({ workspace }: { workspace: string }) {
  const store = new Store();
  const live = new LiveTurns(store);
  let races: Promise<Races> | undefined;
  const plan = (request: PlanRequest, context: TurnContext = {}) =>
    planTurn(store, workspace, request, context);
  /** A turn, with its record finished first if its host has died. */
  const settled = async (turnId: string) => {
    const turn = findTurn(store, turnId);
    if (turn.phase !== 'done' && !live.has(turn.id)) await recoverAbandoned(store, [turn]);
    return findTurn(store, turn.id);
  };
  const recover = async () => {
    for (const turn of store.turns.unfinished())
      if (!live.has(turn.id)) await recoverAbandoned(store, [turn]).catch(() => {});
  };
  const diffs = async (turnId: string) => {
    const turn = await settled(turnId);
    return maskedDiffs(store, turn, keptSpans(store, turn));
  };
  const stillRunning = (message: string) =>
    new ChimeraError('busy', { code: 'turn_running', message, fix: 'Wait for the turn, or cancel it.' });

  async function startTurn({ message, attachments, ...setup }: TurnRequest, context: TurnContext = {}) {
    return live.start(await plan(setup, context), { message, attachments }, context);
  }

  async function readSession(id: string) {
    await recover();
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
    races: () =>
      (races ??= import('../tasks/race/races.ts').then(({ Races }) => new Races(store, live, workspace))),
    /** With `hypothetical`, a missing agent or key is given as `problem` instead of thrown. */
    async posture(setup: PlanRequest, { hypothetical = false } = {}): Promise<TurnPosture> {
      let problem: TurnPosture['problem'] = null;
      const context: TurnContext = hypothetical ? { onProblem: (found) => (problem = found) } : {};
      const { runner, executor, settings, interactive, workspace: folder } = await plan(setup, context);
      return {
        ...(await describePosture(executor.guarantees, settings, folder, { interactive })),
        ...runner,
        problem,
      };
    },
    /** Starts the agent to ask what it declares. null for the native loop. */
    async discoverFeatures(setup: PlanRequest, context: TurnContext = {}) {
      const planned = await plan(setup, context);
      return (await planned.executor.discover?.(planned, live.untilClosed(context.signal))) ?? null;
    },
    /** What an agent declared when it last ran. */
    features: (provider: string, command: string | null = null) =>
      store.sessions.agentFeatures(runnerKey({ provider, provider_command: command })),

    /** Batches of events, history first, up to `done`. */
    events: (turnId: string, { after = 0, signal }: { after?: number; signal?: AbortSignal } = {}) =>
      followEvents(store, findTurn(store, turnId), after, signal),
    /** Does nothing for a turn that has ended. */
    cancel(turnId: string) {
      const { seq, phase } = findTurn(store, turnId);
      if (phase !== 'done') store.turns.signal(seq, { type: 'cancel' });
    },
    answer(turnId: string, permission: string, allow: boolean) {
      const { seq } = findTurn(store, turnId);
      if (store.events.permission(seq, permission)?.answer !== 'pending') {
        throw notFound(
          'no_pending_permission',
          `No request "${permission}" is waiting in that turn.`,
          "It may be answered already: see the turn's events.",
        );
      }
      store.turns.signal(seq, { type: 'answer', permission, allow });
    },

    /** The id of the turn with this prefix, or of the workspace's latest. */
    findTurn: (prefix: string | undefined, folder = workspace) =>
      (prefix === undefined ? latestTurn(store, folder) : findTurn(store, prefix)).id,
    turnByToken: (token: string) => turnByToken(store, token).id,
    async receipt(turnId: string): Promise<Receipt> {
      const turn = await settled(turnId);
      if (turn.phase !== 'done')
        throw stillRunning(`Turn ${turn.id} is still running, so it has no receipt yet.`);
      return currentReceipt(store, turn);
    },
    /** Receipts, newest first, each read when it is asked for. */
    async log(folder = workspace, { limit }: { limit?: number } = {}) {
      await recover();
      const finished = store.turns
        .inWorkspace(folder, { limit: limit && limit + 1 })
        .filter(({ phase }) => phase === 'done');
      return oneByOne(store, finished.slice(0, limit)).map((turn) => currentReceipt(store, turn));
    },
    patch: async (turnId: string, options: { includeIgnored?: boolean; includeSecrets?: boolean } = {}) =>
      (await diffs(turnId)).patch(options),
    fileDiff: async (turnId: string, path: string) => (await diffs(turnId)).fileDiff(path),
    fileSide: async (turnId: string, path: string, side: 'before' | 'after') =>
      (await diffs(turnId)).fileSide(path, side),
    undo: async (turnId: string, request: UndoRequest = {}, context?: ReverseContext) =>
      reverseTurn(store, 'undo', await settled(turnId), request, context),
    redo: async (turnId: string, request: UndoRequest = {}, context?: ReverseContext) =>
      reverseTurn(store, 'redo', await settled(turnId), request, context),
    async verify(turnId: string, { signal }: { signal?: AbortSignal } = {}) {
      const { verifyAgain } = await import('../turns/verify-again.ts');
      return verifyAgain(store, await settled(turnId), live.untilClosed(signal));
    },

    async sessions(query: SessionQuery = {}) {
      await recover();
      return store.sessions.list(query);
    },
    readSession,
    async session(id: string) {
      const detail = await readSession(id);
      return { ...detail, turns: detail.turns.toArray() };
    },
    /** The workspace's latest conversation with an agent. */
    latestSession: (folder = workspace) => store.sessions.latestWithAgent(folder) ?? null,
    /** Those that have conversations, the latest first. */
    workspaces: () => store.sessions.workspaces(),
    renameSession(id: string, title: string) {
      if (!title.trim()) throw usageError('empty_title', 'A conversation needs a title.', 'Give some text.');
      store.sessions.rename(findSession(store, id).id, title.trim());
    },
    /** Its turns go with it, and can no longer be undone. */
    async deleteSession(id: string) {
      await recover();
      const session = findSession(store, id);
      await live.closeConversation(session.id, () => {
        const turns = store.turns.inSession(session.id);
        if (turns.some(({ phase }) => phase !== 'done'))
          throw stillRunning('That conversation has a turn running.');
        return turns;
      });
    },
    /** Ends a conversation's idle agent. Its next turn starts another. */
    releaseAgent: (sessionId: string) => live.releaseAgent(sessionId),
    onActivity: (listener: (activity: SessionActivity) => void) => watchSessions(store, listener),

    /** Takes a snapshot ahead of the first turn. A failure is left for that turn to report. */
    async warm(folder = workspace) {
      try {
        const { settings } = await loadSettings(folder);
        await openSnapshots(folder).snapshot({ limits: settings.snapshot, signal: live.untilClosed() });
      } catch {}
    },
    doctor: async () => (await import('./doctor.ts')).doctor(workspace),
    async gc() {
      await recover();
      await removeAbandonedCopies();
      const result = await collectGarbage((await loadSettings(workspace)).settings.store);
      store.compact();
      return result;
    },

    /** Cancels this process's turns, waits for their receipts, and ends its agents. */
    async close() {
      await live.close();
      await (await races)?.ended();
    },
  };
}
