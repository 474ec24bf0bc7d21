import type { TurnEvent } from '../../contract/event.ts';
import type { TurnRequest } from '../../contract/options.ts';
import { chosenSession, type ConversationFlags } from '../conversation.ts';
import { exitCodeOf } from '../exit-code.ts';
import { turnSetup } from '../flags.ts';
import { canAsk, followTurn } from '../follow.ts';
import { readAttachments, readMessage } from '../message.ts';
import { err, jsonText, out, printLongJson } from '../output.ts';
import { printReceipt } from '../render/receipt.ts';
import { progressPrinter, Transcript } from '../render/transcript.ts';
import { withApp } from '../with-app.ts';
import { offerTask } from '../offer-task.ts';

interface RunFlags extends ConversationFlags {
  events?: boolean;
  attach?: string[];
  edit?: string;
  onConflict?: TurnRequest['on_conflict'];
}

export async function run(argument: string, flags: RunFlags) {
  const setup = turnSetup(flags);
  const message = await readMessage(argument);
  return withApp(flags, async (context) => {
    const { app, workspace, cwd, signal } = context;
    const request = {
      ...setup,
      message,
      workspace,
      session_id: chosenSession(context, flags),
      replaces: flags.edit,
      on_conflict: flags.onConflict,
      attachments: readAttachments(flags.attach ?? [], workspace, cwd),
      interactive: canAsk(),
      questions: canAsk(),
    };
    const task = flags.edit ? setup.task : await offerTask(context, request, message, signal);
    const turn = await app.startTurn({ ...request, task }, { cwd, signal, onProgress: progressPrinter() });
    const receipt = await followTurn(app, turn, eventPrinter(flags));
    if (flags.json) await printLongJson(receipt);
    else if (!flags.events) printReceipt(out, receipt);
    return exitCodeOf(receipt, signal);
  });
}

function eventPrinter({ json, events }: RunFlags): (event: TurnEvent) => void {
  if (events) return ({ id, event, data }) => out.line(jsonText({ id, event, data }));
  const transcript = new Transcript(json ? err : out);
  const watched = !json || err.stream.isTTY;
  return (event) =>
    (watched || event.event === 'notice' || event.event === 'question') && transcript.show(event);
}
