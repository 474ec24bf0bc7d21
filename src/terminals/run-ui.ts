import { addAbortListener } from 'node:events';
import type { AgentKey, TurnSetup } from '../contract/options.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Executor } from '../executors/executor.ts';
import { quoteArgument } from '../platform/argv.ts';
import type { Exit } from '../platform/processes/supervise.ts';
import { sentence } from '../platform/sentence.ts';
import type { App, TurnContext } from '../runtime/app.ts';
import { type Ending, fieldsOf, textOf } from './agents/agent-ui.ts';
import { AGENT_UIS } from './agents/index.ts';
import { HookServer } from './hook-server.ts';
import { News } from './news.ts';
import { HookHandler } from './hook-handler.ts';
import { guardTerminal } from './terminal-guard.ts';
import { UiProcess } from './ui-process.ts';
import { TurnStarter } from './turn-starter.ts';

/** A hook gave the id, and it goes on a command line. */
const SESSION_ID = /^\w[\w-]{0,99}$/;

interface UiOptions extends Pick<TurnContext, 'cwd' | 'onPosture'> {
  agent: AgentKey;
  args: string[];
  setup: TurnSetup & { session_id?: string };
  /** Ends the UI. */
  signal: AbortSignal;
  /** The terminal is Chimera's again. */
  onExit(): void;
}

export interface UiResult {
  label: string;
  sessionId: string;
  exit: Exit;
  /** Without its command turns. */
  turnCount: number;
  /** A turn was stopped from outside, and the UI with it. */
  wasStopped: boolean;
  /** The ids of those that changed something. */
  commandTurns: string[];
  /** The latest turn's. Its checks may still run. */
  latest: Promise<Receipt> | undefined;
  /** Resolves once all checks have ended, also those of earlier turns. */
  verdicts: Promise<unknown>;
  stopChecks(): void;
  /** What the UI had no chance to show. */
  takeNews(): string | undefined;
}

/** Runs an agent's own terminal UI until it exits, with each prompt a turn. */
export async function runUi(app: App, options: UiOptions): Promise<UiResult> {
  const { agent, args, setup, cwd, signal } = options;
  const ui = AGENT_UIS[agent];
  const executor: Executor = {
    external: agent,
    contextCharacters: ui.contextCharacters,
    guarantees: { kind: 'terminal', mediatesEverything: false, reportsToolCalls: true, agent },
    run: () => Promise.reject(new TypeError('Each turn brings its own.')),
  };
  const series = await app.planSeries(setup, { cwd, executor });
  const { plan } = series;
  const earlier = textOf(fieldsOf(series.state).uiSession) ?? '';
  const ownArgs = [
    ...(args.length === 0 && SESSION_ID.test(earlier) ? ui.resume(earlier) : []),
    ...(setup.model ? ['--model', setup.model] : []),
  ];

  using hooks = new HookServer(plan.policy.workspace);
  const process = new UiProcess(agent, ui, hooks, [...ownArgs, ...args]);
  const news = new News(ui.newsFile ? hooks.signalFile(ui.newsFile) : () => {});
  const commandLine = [agent, ...args].map(quoteArgument).join(' ');
  const turns = new TurnStarter(app, series, process, commandLine);
  const handler = new HookHandler({ app, ui, process, series, turns, news });
  await hooks.listen(async (message, gone) => {
    const event = ui.read(message);
    return event ? ui.write(await handler.hear(event, gone), message, hooks.folder) : {};
  });

  options.onPosture?.(series.posture.line);
  if (!plan.task) void app.warm(plan.workspace);
  const restoreTerminal = await guardTerminal(hooks.folder);
  let exit: Exit | undefined;
  try {
    const child = await handler.start();
    using _ = addAbortListener(signal, () => void child.kill());
    exit = await child.exited;
  } finally {
    await restoreTerminal(!exit || (exit.code === 0 && !signal.aborted && !turns.wasStopped));
    options.onExit();
    await handler.finish(signal.aborted ? { stopped: 'cancelled' } : exit && crash(ui.label, exit));
  }
  if (handler.failure) throw handler.failure;
  const { wasStopped, commandTurns, latest, stopChecks } = turns;
  const outcome = {
    exit,
    turnCount: handler.turnCount,
    wasStopped,
    commandTurns,
    latest,
    stopChecks,
    verdicts: handler.verdicts(),
  };
  return { ...outcome, label: ui.label, sessionId: plan.sessionId, takeNews: news.take };
}

function crash(label: string, { code, signal }: Exit): Ending | undefined {
  if (code === 0) return undefined;
  const how = signal ? sentence`was ended by ${signal}` : sentence`exited with code ${code}`;
  const message = sentence`${label} ${how} in mid-turn.`;
  return { stopped: 'error', error: { code: 'agent_crashed', message, fix: 'Send the message again.' } };
}
