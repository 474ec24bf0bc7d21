import { resolve } from 'node:path';
import { followRename, overlaps, taskAt } from '../checkouts/checkout.ts';
import type { RunningTurnInfo } from '../contract/history.ts';
import type { TurnOptions } from '../contract/options.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { UndoRequest } from '../contract/undo.ts';
import type { PatchOptions } from '../history/patch.ts';
import { hasReceipt } from '../store/turns.ts';
import {
  findSession,
  findTurn,
  latestTurn,
  latestUndone,
  turnByToken,
  turnsChanging,
  turnsIn,
} from '../turns/queries/find-turn.ts';
import { currentReceipt, oneByOne, receiptSoFar } from '../turns/queries/receipts.ts';
import { whoRan } from '../turns/report/receipt.ts';
import { checkoutOf } from '../turns/turn-state.ts';
import { type ReverseContext, reverseTurn } from '../turns/undo.ts';
import { sentence } from '../platform/sentence.ts';
import { type Runtime, stillRunning } from './runtime.ts';

/** A turn, a conversation, or the turns from one to another, each by its id or the start of it. */
export type DiffRequest = string | { session: string } | { from: string; to: string };

/** Looking back and going back. None of the reading waits for a running turn. */
export function historyCalls(runtime: Runtime, workspace: string) {
  const { store } = runtime;
  /** A turn, with its record finished first if its process has died. */
  const settled = async (turnId: string) => {
    followRename(store, checkoutOf(store, findTurn(store, turnId)));
    await runtime.recover([findTurn(store, turnId)]);
    return findTurn(store, turnId);
  };

  async function diffs(request: DiffRequest) {
    const { diffReader } = await import('../turns/queries/diffs.ts');
    if (typeof request === 'string') return diffReader(store, { turn: await settled(request) });
    await runtime.recoverAll();
    if ('session' in request) return diffReader(store, { session: findSession(store, request.session) });
    return diffReader(store, { from: findTurn(store, request.from), to: findTurn(store, request.to) });
  }

  return {
    /** The id of the turn with this prefix, or of the workspace's latest. */
    findTurn: (prefix: string | undefined, folder = workspace) =>
      (prefix === undefined ? latestTurn(store, folder) : findTurn(store, prefix)).id,
    latestUndone: (folder = workspace) => latestUndone(store, folder).id,
    turnByToken: (token: string) => turnByToken(store, token).id,
    async receipt(turnId: string): Promise<Receipt> {
      const turn = await settled(turnId);
      if (!hasReceipt(turn))
        throw stillRunning(sentence`Turn ${turn.id} is still running, so it has no receipt yet.`);
      return currentReceipt(store, turn);
    },
    /** As far as it is stored, for a turn that may still run. */
    storedReceipt: (turnId: string) => currentReceipt(store, findTurn(store, turnId)),
    /** The same for a conversation's turns, oldest first. */
    storedReceipts: (sessionId: string) =>
      store.turns.inSession(sessionId).map((turn) => currentReceipt(store, turn)),
    /** Receipts, newest first, each read when it is asked for. With `path`, of the turns that changed it. */
    async log(folder = workspace, { limit, path }: { limit?: number; path?: string } = {}) {
      await runtime.recoverAll();
      const turns =
        path === undefined
          ? turnsIn(store, folder, { limit })
          : turnsChanging(store, folder, resolve(folder, path)).slice(0, limit);
      const running = new Map<string, Receipt>();
      for (const turn of turns.filter((each) => !hasReceipt(each)))
        running.set(
          turn.id,
          await receiptSoFar(store, turn).catch(() => ({
            ...currentReceipt(store, turn),
            running: true as const,
          })),
        );
      return oneByOne(store, turns).map((turn) => running.get(turn.id) ?? currentReceipt(store, turn));
    },
    /** The turns that are running in or around a workspace. Oldest first. */
    async status(folder = workspace): Promise<RunningTurnInfo[]> {
      await runtime.recoverAll();
      return store.turns
        .unfinished()
        .filter((turn) => overlaps(folder, turn.workspace) || taskAt(store, folder)?.id === turn.checkout_id)
        .map(({ id, seq, session_id, workspace, task, race_id, phase }) => {
          const receipt = store.turns.facts(seq);
          const waits = phase !== 'pending' && store.sessions.get(session_id)?.status === 'waiting';
          const { message, started_at } = receipt;
          const doing = waits ? 'waiting' : phase === 'executing' ? 'working' : 'checking';
          return {
            turn_id: id,
            session_id,
            workspace,
            task,
            race_id,
            agent: whoRan(receipt),
            message,
            started_at,
            phase: doing,
          };
        });
    },
    async blame(path: string, folder = workspace) {
      await runtime.recoverAll();
      return (await import('../turns/queries/blame-file.ts')).blameFile(store, folder, path);
    },

    patch: async (request: DiffRequest, options: PatchOptions = {}) => (await diffs(request)).patch(options),
    changes: async (request: DiffRequest, options?: Pick<PatchOptions, 'all'>) =>
      (await diffs(request)).changes(options),
    fileDiff: async (request: DiffRequest, path: string) => (await diffs(request)).fileDiff(path),
    fileSide: async (request: DiffRequest, path: string, side: 'before' | 'after') =>
      (await diffs(request)).fileSide(path, side),

    undo: async (turnId: string, request: UndoRequest = {}, context?: ReverseContext) =>
      reverseTurn(store, 'undo', await settled(turnId), request, context),
    redo: async (turnId: string, request: UndoRequest = {}, context?: ReverseContext) =>
      reverseTurn(store, 'redo', await settled(turnId), request, context),
    async verify(turnId: string, { signal }: { signal?: AbortSignal } = {}) {
      const { verifyAgain } = await import('../turns/verdicts/verify-again.ts');
      return verifyAgain(store, await settled(turnId), runtime.untilClosed(signal));
    },
    async verifyWorkspace(
      request: TurnOptions & { workspace: string },
      context: { cwd?: string; signal?: AbortSignal },
    ) {
      const { verifyWorkspace } = await import('../turns/verdicts/verify-workspace.ts');
      return verifyWorkspace(store, request, { ...context, signal: runtime.untilClosed(context.signal) });
    },
    async accept(turnId: string) {
      return (await import('../turns/verdicts/accept-outdated-tests.ts')).acceptTurn(
        store,
        await settled(turnId),
      );
    },
  };
}
