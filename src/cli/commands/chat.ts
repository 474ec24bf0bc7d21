import type { TurnEvent } from '../../contract/event.ts';
import type { TurnSetup } from '../../contract/options.ts';
import type { Receipt } from '../../contract/receipt.ts';
import { toChimeraError } from '../../platform/errors.ts';
import { oneLine, plainText } from '../../platform/terminal-text.ts';
import { shortId } from '../../turns/report/receipt.ts';
import {
  EDIT_COMMAND,
  parseEditCommand,
  parseSlashCommand,
  SLASH_COMMANDS,
} from '../../turns/slash-commands.ts';
import { chosenSession, type ConversationFlags } from '../conversation.ts';
import { EXIT, EXIT_BY_ERROR, exitCodeOf } from '../exit-code.ts';
import { turnSetup } from '../flags.ts';
import { canAsk, followTurn } from '../follow.ts';
import { onInterrupt, stopOrQuit } from '../interrupt.ts';
import { LateVerdicts } from '../late-verdicts.ts';
import { pipedMessages } from '../message.ts';
import { err, out, printJson } from '../output.ts';
import { type Editing, typedMessages } from '../prompt.ts';
import { printError } from '../render/error.ts';
import { printReceipt } from '../render/receipt.ts';
import { printSections } from '../render/sections.ts';
import { postureText, progressPrinter, Transcript } from '../render/transcript.ts';
import { beginEdit, runSlashCommand, standingTurns } from '../slash.ts';
import { type Context, withApp } from '../with-app.ts';
import { offerTask } from '../offer-task.ts';

const HELP = [
  ...[...SLASH_COMMANDS, EDIT_COMMAND].map(
    ({ name, description, hint }) => `/${name.padEnd(7)} ${description}\n${' '.repeat(11)}${hint}`,
  ),
  '/new     Start a new conversation',
  '/exit    Leave; so does Ctrl-D',
  'Any other /command goes to the agent. Ctrl-C stops a turn. A line that ends in \\ goes on.',
].join('\n');

const RECALLED_TURNS = { history: 50, shown: 3 };

/** With `--json`, the conversation goes to stderr and its receipts, at the end, to stdout. */
export function chat(flags: ConversationFlags) {
  const leave = new AbortController();
  const current: { work?: AbortController } = {};
  onInterrupt((signal) => {
    if (signal !== 'SIGINT' || !canAsk()) leave.abort();
    if (current.work) stopOrQuit(current.work, signal);
  });
  return withApp(flags, (context) => converse(context, flags, current), leave.signal);
}

async function converse(context: Context, flags: ConversationFlags, current: { work?: AbortController }) {
  const { app, workspace, cwd, signal: leaving } = context;
  const output = flags.json ? err : out;
  const { mode, model, ...setup } = {
    ...turnSetup(flags),
    workspace,
    interactive: canAsk(),
    questions: canAsk(),
  };
  // An outside agent keeps these itself. Given again, they would put it back into a plan mode that it has left.
  let unsent: Pick<TurnSetup, 'mode' | 'model'> = { mode, model };
  const receipts: Promise<Receipt>[] = [];
  const late = new LateVerdicts(output);
  let sessionId = chosenSession(context, flags);
  const editing: Editing = {};
  let code: number = EXIT.done;

  const posture = await app.posture({ ...setup, ...unsent, session_id: sessionId });
  void app.warm();
  output.line(
    `${output.paint('bold', `Chimera with ${posture.provider}`)} in ${oneLine(workspace)}; /help lists the commands`,
  );
  output.line(postureText(output, posture.line));
  for (const { message, receipt } of sessionId
    ? (await standingTurns(app, sessionId)).slice(-RECALLED_TURNS.shown)
    : []) {
    printSections(
      output,
      [
        { label: 'You', summary: '', output: message },
        { label: 'Agent', summary: '', output: receipt?.answer },
      ],
      10,
    );
  }

  async function respond(message: string, signal: AbortSignal) {
    const edited = editing.of;
    editing.of = undefined;
    const edit = parseEditCommand(message);
    if (edit) return void (editing.of = await beginEdit(edit, { app, sessionId, output }));
    if (message === '/help') return output.line(HELP);
    if (message === '/new') {
      sessionId = undefined;
      unsent = { mode, model };
      return output.line('The next message starts a new conversation.');
    }
    const command = parseSlashCommand(message);
    if (command) return runSlashCommand(command, { app, sessionId, output, signal });

    const request = { ...setup, ...unsent, ...edited?.request, message, session_id: sessionId };
    request.task = await offerTask(context, request, message, signal);
    const turn = await app.startTurn(request, { cwd, signal, onProgress: progressPrinter() });
    sessionId = turn.sessionId;
    const transcript = new Transcript(output, { knownPosture: posture.line });
    const show = (event: TurnEvent) => {
      late.hold(event.event === 'permission' || event.event === 'question');
      transcript.show(event);
    };
    // A script's next message waits, so that it takes a failure along to the agent.
    const receipt = await followTurn(app, turn, show, { leavesPending: canAsk() });
    receipts.push(turn.receipt);
    if (receipt.executor === 'acp' && receipt.stopped_reason === 'end_turn') unsent = {};
    code = exitCodeOf(receipt, signal);
    printReceipt(output, receipt, {
      hint: `${receipt.verdict.outdated_tests ? '/accept · ' : ''}/diff · /undo`,
    });
    if (receipt.verdict.state === 'pending') late.add(turn.receipt, () => app.stopChecks(turn.turnId));
  }

  const messages = canAsk()
    ? typedMessages(await earlierMessages(context), editing, leaving)
    : pipedMessages(leaving);
  let stuck = false;
  for await (const message of messages) {
    if (message === '/exit' || message === '/quit' || leaving.aborted) break;
    current.work = new AbortController();
    await respond(message, current.work.signal).catch((cause: unknown) => {
      // In a script, the line after a failed /edit would run as a new message.
      stuck = !canAsk() && /^\/edit(\s|$)/.test(message);
      const error = toChimeraError(cause);
      code = EXIT_BY_ERROR[error.kind];
      printError(err, error);
    });
    current.work = undefined;
    if (stuck) break;
    output.line();
  }

  current.work = new AbortController();
  if (leaving.aborted) current.work.abort();
  await late.finish(current.work.signal);
  if (sessionId) err.line(err.paint('dim', `To go on: chimera chat --session ${shortId(sessionId)}`));
  if (flags.json) printJson(await Promise.all(receipts));
  if (leaving.aborted) return EXIT.cancelled;
  // A script wants to know how its last turn went. A person has seen that.
  return canAsk() ? EXIT.done : code;
}

/** The editor's history comes from the receipts, in which secrets are masked, so nothing else is stored. */
async function earlierMessages({ app, workspace }: Context) {
  const receipts = await app.log(workspace, { limit: RECALLED_TURNS.history });
  return receipts
    .filter(({ executor }) => executor !== 'command')
    .map(({ message }) => plainText(message))
    .toArray();
}
