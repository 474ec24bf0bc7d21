import { randomBytes } from 'node:crypto';
import { enterCheckout, snapshotsOf } from '../checkouts/checkout.ts';
import type { Attachment } from '../contract/options.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { AgentPool } from '../executors/acp/pool.ts';
import { checkpointOf } from '../executors/checkpoint.ts';
import { writeLogProblem } from '../sandbox/confinement/backends/probe.ts';
import { uncreatedPaths } from '../sandbox/confinement/missing-paths.ts';
import { createMask } from '../sandbox/mask.ts';
import { missedByMcpServers } from '../sandbox/mcp-variables.ts';
import { describePosture } from '../sandbox/posture.ts';
import { pinChecks } from '../checks/pin.ts';
import { noVerdict } from '../checks/verdict.ts';
import type { Store } from '../store/store.ts';
import { sparedFor } from '../checkouts/task-folder.ts';
import { gitTracePath } from '../sandbox/git-trace.ts';
import { compileRegion } from '../sandbox/write-region.ts';
import { sentence } from '../platform/sentence.ts';
import { readAttachments } from './attachments.ts';
import { TurnWrites } from './authorship/turn-writes.ts';
import { runnerKey } from './choose-executor.ts';
import { claimCheckout } from './claim-checkout.ts';
import { canStartEarly, EarlyStart } from './early-start.ts';
import { Host } from './host/host.ts';
import { newId, type TurnContext, type TurnPlan } from './plan.ts';
import { TurnRecord } from './record.ts';
import type { Replacement } from './replace.ts';
import { learnMcpCredentials } from './secrets.ts';
import { runExecutor } from './run-executor.ts';
import { runTurn } from './run-turn.ts';
import { TurnNetwork } from './host/turn-network.ts';
import type { TurnState } from './turn-state.ts';

export interface RunningTurn {
  turnId: string;
  sessionId: string;
  /** One that could not be stored says so in its `error`. */
  receipt: Promise<Receipt>;
  /** The receipt as soon as the checkout is free. Its verdict is `pending` if the checks go on in a copy. */
  freed: Promise<Receipt>;
}

export interface Prompt {
  message: string;
  attachments?: Attachment[];
}

const TITLE_CHARACTERS = 80;
const NAMED_UNCOVERED = 10;

/**
 * The only way that work gets done: lock, pin the checks, snapshot, record the turn as started, and
 * hand it to `runTurn`. Under the write log the executor starts before the snapshot. If this throws, it has ended,
 * the workspace is untouched, and there is no turn.
 */
export async function startTurn(
  { store, agents }: { store: Store; agents: AgentPool },
  plan: TurnPlan,
  prompt: Prompt,
  context: TurnContext,
): Promise<RunningTurn & { host: Host }> {
  const { workspace, sessionId, settings, policy, executor, interactive } = plan;
  const { signal, onProgress } = context;
  const task = plan.task && store.tasks.get(plan.task.id!);
  const checkout = task ?? enterCheckout(store, workspace);
  const snapshots = snapshotsOf(checkout);
  snapshots.prepare();
  void writeLogProblem(settings.sandbox, workspace);
  const lock = await claimCheckout(store, checkout, {
    waitMs: settings.wait * 1000,
    signal,
    stopChecks: 'A new message came before the checks had ended.',
    onProgress,
  });
  const turnId = newId();
  let writes: TurnWrites | null = null;
  let agent: Awaited<ReturnType<TurnWrites['takeOver']>> | undefined;
  let replacement: Replacement | undefined;
  let early: EarlyStart | undefined;
  const network = new TurnNetwork(plan);
  try {
    if (plan.replaces) {
      // An attachment that cannot be read must stop the turn before anything is undone.
      await readAttachments(prompt.attachments ?? [], policy);
      replacement = await (await import('./replace.ts')).beginReplacement(store, plan, signal);
    }
    const [posture, checks, attachments, inRegion] = await Promise.all([
      describePosture(executor.guarantees, settings, policy.workspace, { interactive }),
      pinChecks(policy.workspace, policy.cwd, settings),
      readAttachments(prompt.attachments ?? [], policy),
      compileRegion(settings.write_region),
    ]);

    if (posture.attribution === 'observed') writes = new TurnWrites(checkout.id, turnId, policy.workspace);
    else policy.gitTrace = gitTracePath(policy.workspace);
    const idleLog = executor.liveLog ?? agents.idleLog(sessionId);
    if (idleLog) agent = await writes?.takeOver(idleLog);

    const startedAt = new Date();
    const stopSnapshot = new AbortController();
    if (writes && canStartEarly(plan, agent?.open ?? [])) {
      signal?.throwIfAborted();
      context.onPosture?.(posture.line);
      const run = { store, agents, plan, turnId, message: prompt.message, attachments };
      early = new EarlyStart(writes, (host, stop) => runExecutor(run, host, stop));
      // A program that reads the terminal's keys itself gets Ctrl-C in Chimera's place.
      void early.result.then(({ stopped }) => stopped === 'cancelled' && stopSnapshot.abort());
      // A first snapshot would keep every core from the executor's start.
      if (!store.operations.head(checkout.id) && executor.guarantees.kind === 'command') await early.started;
    }
    const before = await snapshots.snapshot({
      limits: settings.snapshot,
      signal: signal ? AbortSignal.any([signal, stopSnapshot.signal]) : stopSnapshot.signal,
      onProgress: ({ files, bytes }) =>
        // A program that is at work has the terminal.
        (executor.guarantees.kind !== 'command' || !early || early.waitsForSnapshot) &&
        onProgress?.({
          code: 'snapshot_progress',
          message: sentence`Taking a snapshot: ${files.toLocaleString('en')} files, ${Math.round(bytes / 1e6).toLocaleString('en')} MB`,
        }),
    });
    const snapshotMs = Date.now() - startedAt.getTime();
    const mask = await createMask(snapshots, before.id, policy);
    learnMcpCredentials(mask, settings.mcp_servers);
    signal?.throwIfAborted();

    const message = mask.text(prompt.message);
    const taint = store.sessions.taint(sessionId);
    const receipt: Receipt = {
      ...blankReceipt(),
      turn_id: turnId,
      session_id: sessionId,
      workspace,
      task: checkout.name,
      started_at: startedAt.toISOString(),
      message,
      ...(plan.replaces && { replaces: plan.replaces }),
      executor: executor.guarantees.kind,
      external: executor.external,
      posture: posture.line,
      attribution: posture.attribution,
      network: posture.network === 'open' || !posture.sandbox.active || !policy.filter ? null : [],
      blocked: executor.external || policy.agent ? missedByMcpServers(policy) : [],
      sandbox: posture.sandbox,
      uncovered: before.uncovered,
      tainted: taint.length > 0 || (executor.guarantees.mediatesEverything ? false : null),
      taint_sources: taint,
      timing_ms: { snapshot: snapshotMs, executor: 0, changes: 0, verify: 0 },
    };
    const state: TurnState = {
      before: before.id,
      journal: writes?.journalName,
      mentioned: [],
      windows: executor.guarantees.reportsToolCalls ? [] : null,
      logsOwnChanges: executor.guarantees.logsOwnChanges,
      checks,
      judged: null,
      policy,
      writeRegion: settings.write_region,
      limits: settings.snapshot,
    };

    const title = titleOf(message);
    snapshots.pin(turnId, [before.id], task ? sparedFor(task) : undefined);
    const row = store.durably(() => {
      store.sessions.enter(checkout.id, { id: sessionId, title, ...plan.runner });
      store.operations.catchUp(checkout.id, before.id);
      if (replacement) {
        const first = store.turns.standing(sessionId)[0]!;
        const named = titleOf(store.turns.facts(first.seq).message) === store.sessions.get(sessionId)!.title;
        // A title that came from the edited message follows it.
        if (first.id === plan.replaces && named) store.sessions.rename(sessionId, title);
        replacement.commit(turnId);
      }
      state.context = contextBefore(store, plan);
      const inserted = store.turns.insert(checkout.id, receipt, state);
      if (!context.attempt) store.attachments.save(inserted.seq, prompt.attachments ?? []);
      store.events.append(inserted.seq, [
        { event: 'session', data: { session_id: sessionId, turn_id: turnId, posture: posture.line } },
      ]);
      store.sessions.touch(sessionId);
      return inserted;
    });

    const record = new TurnRecord(store, snapshots, row, mask);
    for (const { code, message: text } of [...plan.notices, ...(replacement?.notices ?? [])])
      record.notice(code, text);
    if (before.uncovered.length > 0) record.notice('uncovered', describeUncovered(before.uncovered));
    // Seatbelt allows a path by its name, whether it exists or not.
    if (posture.sandbox.active && posture.sandbox.backend !== 'sandbox-exec')
      for (const path of uncreatedPaths(settings, workspace))
        record.notice(
          'allowed_path_missing',
          sentence`${path} is allowed but does not exist, so commands cannot write there. Create it first, as a file or as a folder.`,
        );
    const host = new Host(record, plan, inRegion, writes, network);
    writes?.begin();
    if (!early) context.onPosture?.(mask.text(posture.line));
    const pending = Promise.withResolvers<Receipt>();
    const finished = runTurn({
      record,
      plan,
      host,
      agents,
      message: prompt.message,
      attachments,
      early,
      signal,
      onPending: pending.resolve,
    }).finally(() => network.close());
    const freed = Promise.race([pending.promise, finished]).finally(() => lock.release());
    return { turnId, sessionId, host, freed, receipt: freed.then(() => finished) };
  } catch (error) {
    network.close();
    await early?.abandon(error);
    // An agent that got the message has a context which no turn accounts for.
    if (early) await agents.close(sessionId);
    else agent?.giveBack();
    writes?.close();
    lock.release();
    throw replacement?.explain(error) ?? error;
  }
}

function contextBefore({ contexts }: Store, { sessionId, runner, executor }: TurnPlan): TurnState['context'] {
  const key = runnerKey(runner);
  const checkpoint = checkpointOf(executor.guarantees.kind, contexts.state(sessionId, key));
  return { executor: key, seen: contexts.seen(sessionId, key), checkpoint };
}

const titleOf = (message: string) =>
  [
    ...message
      .trim()
      .slice(0, 2 * TITLE_CHARACTERS)
      .split('\n')[0]!,
  ]
    .slice(0, TITLE_CHARACTERS)
    .join('')
    .trim();

function describeUncovered(uncovered: Receipt['uncovered']) {
  const named = uncovered.slice(0, NAMED_UNCOVERED).map(({ path, reason }) => `${path} (${reason})`);
  const more = uncovered.length > named.length ? sentence`, and ${uncovered.length - named.length} more` : '';
  return sentence`Undo will not cover: ${named.join(', ')}${more}`;
}

const blankReceipt = (): Receipt => ({
  turn_id: '',
  session_id: '',
  workspace: '',
  task: null,
  started_at: '',
  message: '',
  answer: '',
  executor: 'command',
  external: null,
  posture: '',
  stopped_reason: 'end_turn',
  error: null,
  attribution: 'inferred',
  changes: [],
  folders: [],
  git: [],
  calls: [],
  hazards: [],
  uncovered: [],
  verdict: noVerdict('abstained', 'The checks have not run.'),
  fix_rounds: 0,
  auto_approved: [],
  permissions: [],
  refused_writes: [],
  refused_reads: [],
  blocked: [],
  network: null,
  sandbox: { active: false, backend: null },
  env_forwarded: [],
  env_withheld: [],
  tainted: null,
  taint_sources: [],
  steps: null,
  context_peak_tokens: null,
  fused: false,
  memory_facts_used: 0,
  model: null,
  prompt_tokens: null,
  completion_tokens: null,
  usd: null,
  timing_ms: { snapshot: 0, executor: 0, changes: 0, verify: 0 },
  revert_token: randomBytes(16).toString('hex'),
  undone: false,
  partly_undone: false,
  expired: false,
});
