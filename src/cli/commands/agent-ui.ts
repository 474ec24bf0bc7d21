import { addAbortListener } from 'node:events';
import { constants } from 'node:os';
import type { AgentKey } from '../../contract/options.ts';
import { usageError } from '../../platform/errors.ts';
import type { App } from '../../runtime/app.ts';
import { runUi, type UiResult } from '../../terminals/run-ui.ts';
import { shortId } from '../../turns/report/receipt.ts';
import { counted, joined } from '../../turns/report/section.ts';
import { chosenSession, type ConversationFlags } from '../conversation.ts';
import { EXIT, exitCodeOf } from '../exit-code.ts';
import { turnOptions } from '../flags.ts';
import { onInterrupt, stopOrQuit } from '../interrupt.ts';
import { err, Output, printJson } from '../output.ts';
import { printReceipt } from '../render/receipt.ts';
import { postureText } from '../render/transcript.ts';
import { withApp } from '../with-app.ts';

/** `chimera claude` and its like. The terminal is the agent's until that exits. */
export const agentUi = (agent: AgentKey) => (args: string[], flags: ConversationFlags) => {
  const options = turnOptions(flags);
  const unused = (['permissions', 'approval', 'mode'] as const).find((name) => options[name] !== undefined);
  if (unused)
    throw usageError(
      'bad_usage',
      `--${unused} has no effect here: the agent asks you itself.`,
      `Give its own options after --, as in \`chimera ${agent} -- --help\`.`,
    );
  // The UI gets Ctrl-C and Ctrl-\ itself, and decides what they mean.
  let hasTerminal = true;
  const stop = new AbortController();
  onInterrupt((signal) => (hasTerminal && signal === 'SIGINT') || stopOrQuit(stop, signal));
  process.on('SIGQUIT', () => {});

  return withApp(flags, async (context) => {
    const { app, workspace, cwd } = context;
    const run = await runUi(app, {
      agent,
      args,
      setup: { ...options, workspace, session_id: chosenSession(context, flags) },
      cwd,
      signal: stop.signal,
      onPosture: (line) => err.line(postureText(err, line)),
      onExit: () => (hasTerminal = false),
    });
    err.status('Waiting for the checks… Ctrl-C stops them.');
    using _ = addAbortListener(stop.signal, run.stopChecks);
    const [latest] = await Promise.all([run.latest, run.verdicts]);
    Output.clearStatus();
    await app.close();
    report(app, agent, run);
    if (flags.json) printJson({ session_id: run.turnCount > 0 ? run.sessionId : null });
    if (run.wasStopped && latest) return exitCodeOf(latest);
    const { code, signal } = run.exit;
    return stop.signal.aborted ? EXIT.cancelled : (code ?? 128 + constants.signals[signal as NodeJS.Signals]);
  });
};

function report(app: App, agent: AgentKey, run: UiResult) {
  const { label, turnCount, commandTurns } = run;
  const id = shortId(run.sessionId);
  if (turnCount === 0 && commandTurns.length > 0) {
    for (const turnId of commandTurns) printReceipt(err, app.storedReceipt(turnId));
    err.line(`${label} reported no prompt, so its changes are recorded as a command's.`);
    err.line('If you sent one, its hooks are turned off, or this version has other hooks.');
  }
  const news = run.takeNews();
  if (news) err.line(news);
  if (run.wasStopped) err.line(`The turn was stopped, and ${label} with it.`);
  if (turnCount > 0)
    err.line(
      err.paint(
        'dim',
        joined(
          `Chimera: ${counted(turnCount, 'turn')}`,
          `chimera diff --session ${id}`,
          `chimera ${agent} --session ${id}`,
        ),
      ),
    );
}
