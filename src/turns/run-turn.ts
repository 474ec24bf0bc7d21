import type { ErrorInfo } from '../contract/error.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Verdict } from '../contract/verdict.ts';
import type { AgentPool } from '../executors/acp/pool.ts';
import type { PromptPart } from '../executors/executor.ts';
import { noVerdict } from '../checks/verdict.ts';
import type { VerifyRequest } from '../checks/verify.ts';
import type { AuthoredChange } from '../history/diff.ts';
import type { FolderLock } from '../platform/folder-lock.ts';
import { toChimeraError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { outdatesVerdict } from './inference/file-authors.ts';
import { runnerKey } from './choose-executor.ts';
import type { EarlyStart } from './early-start.ts';
import type { Host } from './host/host.ts';
import { closeOperation } from './operations.ts';
import { tryLockVerdict } from './verdicts/pending-verdict.ts';
import { runChecks } from './verdicts/run-checks.ts';
import type { TurnPlan } from './plan.ts';
import { Heartbeat } from './heartbeat.ts';
import type { TurnRecord } from './record.ts';
import { unrecorded } from './recovery.ts';
import { runExecutor } from './run-executor.ts';
import { clip } from './host/clip-tool-call.ts';

interface StartedTurn {
  record: TurnRecord;
  plan: TurnPlan;
  host: Host;
  agents: AgentPool;
  message: string;
  attachments: PromptPart[];
  /** The executor, if it is at work already. */
  early?: EarlyStart;
  signal?: AbortSignal;
  /** Frees the checkout before the verdict, which is then `pending` on this receipt. */
  onPending(receipt: Receipt): void;
}

/** From a turn's first snapshot to its receipt: execute, snapshot, changes, verify. `--fix` goes round again. */
export async function runTurn(turn: StartedTurn): Promise<Receipt> {
  const { record, plan, host } = turn;
  const { receipt } = record;
  const cancel = new AbortController();
  const stopChecks = new AbortController();
  const onCancel = () => cancel.abort(new Error('The turn was cancelled.'));
  turn.signal?.addEventListener('abort', onCancel);
  const heartbeat = new Heartbeat(record, (signal) => {
    if (signal.type === 'cancel') onCancel();
    else if (signal.type === 'stop_checks') stopChecks.abort(new Error(signal.reason));
    else if (signal.type === 'reply') host.questions.reply(signal.question, signal.values);
    else if (signal.type === 'tighten') host.permissions.tighten(signal.permissions);
    else host.permissions.answer(signal.permission, signal.allow);
  });
  heartbeat.hasBacklog = () => host.hasBacklog();
  host.lagMs = () => heartbeat.lagMs();
  const timed = async <T>(step: keyof Receipt['timing_ms'], work: () => Promise<T>) => {
    const start = performance.now();
    return work().finally(() => (receipt.timing_ms[step] += Math.round(performance.now() - start)));
  };

  const stored = () => record.store.answers.complete(record.row.seq, record.mask.json({ ...receipt }));
  let pending: FolderLock | null = null;
  async function leavePending(verdict: Verdict) {
    const lock = tryLockVerdict(record.row)!;
    receipt.verdict = verdict;
    await host.finish().catch((error) => Promise.reject((lock.release(), error)));
    pending = lock;
    turn.onPending(stored());
  }

  try {
    for (let prompt = { message: turn.message, attachments: turn.attachments }; ; receipt.fix_rounds++) {
      const earlier = record.operations.length;
      const { silentAgent } = await timed('executor', () => execute({ ...turn, ...prompt }, cancel.signal));
      if (plan.executor.onPreview) await preview(record, plan.executor.onPreview);
      const changes = await timed('changes', () => closeOperation(record, 'work', host.evidence));
      if (silentAgent) noteSilence(record, silentAgent, changes, earlier);
      record.emit({ event: 'changes', data: { changes: receipt.changes } });
      record.setPhase('verifying');
      // The agent that is to fix a failure needs the checkout again.
      const mayFix =
        receipt.stopped_reason === 'end_turn' &&
        receipt.executor !== 'command' &&
        receipt.fix_rounds < plan.settings.fix;
      const signal = AbortSignal.any([cancel.signal, stopChecks.signal]);
      const blocked = await timed('verify', () =>
        verify(turn, changes, signal, mayFix ? undefined : leavePending),
      );
      if (cancel.signal.aborted) Object.assign(receipt, { stopped_reason: 'cancelled', error: null });

      if (!mayFix || receipt.verdict.state !== 'failed' || blocked || signal.aborted) break;
      record.notice(
        'fix_round',
        sentence`The checks failed. Sending them back to the agent (${receipt.fix_rounds + 1} of ${plan.settings.fix}).`,
      );
      record.setPhase('executing');
      prompt = { message: fixMessage(record.mask.json(receipt.verdict)), attachments: [] };
    }
    if (pending) record.finish();
    else await host.finish();
    return stored();
  } catch (error) {
    host.abandon();
    return record.mask.json(unrecorded(receipt, error));
  } finally {
    heartbeat.stop();
    (pending as FolderLock | null)?.release();
    turn.signal?.removeEventListener('abort', onCancel);
  }
}

/** Whatever keeps it from being made is for the snapshot to report. */
async function preview(record: TurnRecord, show: (receipt: Receipt) => void) {
  const receipt = await (await import('./early-receipt.ts')).previewReceipt(record).catch(() => null);
  if (receipt) show(receipt);
}

/** Runs the executor once. However that ends, the turn goes on to its receipt. */
async function execute(turn: StartedTurn, cancel: AbortSignal) {
  const { record, plan, host } = turn;
  const { store, row, receipt } = record;
  const { settings, sessionId } = plan;
  const early = receipt.fix_rounds === 0 ? turn.early : undefined;
  const key = runnerKey(plan.runner);
  const timeout = new AbortController();
  const leftMs = settings.timeout === undefined ? null : settings.timeout * 1000 - receipt.timing_ms.executor;
  const timer = leftMs === null ? undefined : setTimeout(() => timeout.abort(), Math.max(0, leftMs));
  const signal = AbortSignal.any([cancel, timeout.signal]);
  // An executor that waits for an answer cannot notice the signal.
  const refuseRequests = () => host.refuseRequests();
  signal.addEventListener('abort', refuseRequests);

  await host.beginWork();
  const result = await (early?.attach(host, signal) ??
    runExecutor({ ...turn, store, turnId: row.id }, host, signal));
  clearTimeout(timer);
  signal.removeEventListener('abort', refuseRequests);
  await host.endWork(result.stopped === 'end_turn');

  Object.assign(receipt, result.usage, { stopped_reason: result.stopped, error: result.error ?? null });
  if (host.writes?.failure)
    Object.assign(receipt, { stopped_reason: 'error', error: logFailure(host.writes.failure) });
  if (cancel.aborted) Object.assign(receipt, { stopped_reason: 'cancelled', error: null });
  else if (timeout.signal.aborted) {
    const error = {
      code: 'timeout',
      message: sentence`The executor took longer than ${settings.timeout} s and was stopped.`,
      fix: 'Raise --timeout, or ask for less at once.',
    };
    Object.assign(receipt, { stopped_reason: 'timeout', error });
  }
  // An agent that failed to start has not seen the message, nor what it was to catch up on.
  if (host.heardFrom || result.stopped === 'end_turn') store.contexts.markSeen(sessionId, key, row.seq);
  return result;
}

/** A blocked request is the likely cause only if no file changed. `earlier` counts the operations of earlier `--fix` rounds. */
function noteSilence(record: TurnRecord, agent: string, changes: AuthoredChange[], earlier: number) {
  const worked =
    changes.some(({ by }) => by === 'executor' || by === 'late') &&
    record.operations.slice(earlier).some(({ kind, before, after }) => kind === 'work' && before !== after);
  record.notice(
    'empty_reply',
    worked
      ? sentence`${agent} changed files, but gave no answer.`
      : sentence`${agent} gave no answer. Its model may have blocked the request: try other words, or another model.`,
  );
}

/** Gives the turn its verdict. Says whether the checks needed something that was withheld. */
async function verify(
  { record, plan, host }: StartedTurn,
  changes: AuthoredChange[],
  signal: AbortSignal,
  onPending?: VerifyRequest['onPending'],
) {
  const { receipt, state } = record;
  const own = changes.filter(({ by }) => by !== 'verifier');
  if (receipt.stopped_reason === 'cancelled' || (receipt.error && own.length === 0)) {
    receipt.verdict =
      own.length > 0
        ? noVerdict('abstained', 'The turn was cancelled.')
        : noVerdict('none', 'The turn changed no file.');
    return false;
  }
  const after = record.latest;
  const earlier = record.operations.length;
  const { verdict, ran, blocked } = await runChecks(record, {
    after,
    changes: own,
    settings: plan.settings,
    signal,
    writes: host.writes,
    onPending,
  });
  // A late write has come since.
  verdict.stale = receipt.verdict.state === 'pending' && receipt.verdict.stale;
  Object.assign(receipt, { verdict });
  // A check that was killed with its listener says nothing of the code.
  if (ran && host.writes?.failure && verdict.state === 'failed')
    Object.assign(verdict, { state: 'abstained', reason: logFailure(host.writes.failure).message });
  state.judged = after;
  host.addBlocked(blocked);
  // A turn that still holds its checkout accounts for what was written there meanwhile.
  if (!ran && (onPending || verdict.checks.length === 0)) return blocked.length > 0;

  await closeOperation(record, 'checks', host.evidence);
  const meanwhile = await record.snapshots.compare(after, record.latest, { countsLines: false });
  const isLate = record.operations
    .slice(earlier)
    .some(({ kind, late }) => (kind === 'late' && meanwhile.some(({ ignored }) => !ignored)) || late?.length);
  verdict.stale = meanwhile.some(outdatesVerdict) || isLate;
  return blocked.length > 0;
}

function logFailure(cause: Error): ErrorInfo {
  const { code, message, fix } = toChimeraError(cause);
  return {
    code: code === 'internal' ? 'write_log_failed' : code,
    message: sentence`The write log failed, so its program was stopped: ${message}`,
    fix,
  };
}

const fixMessage = ({ command, output }: Verdict) =>
  `The project's checks (${command}) fail after your changes. Fix the cause, and do not weaken or remove tests.\n\nTheir output:\n\n${clip(output, 16_000)}`;
