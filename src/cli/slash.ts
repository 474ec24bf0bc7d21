import { clipEnd } from '../platform/text/clip.ts';
import type { App } from '../runtime/app.ts';
import { notFound } from '../platform/errors.ts';
import { omittedSection } from '../turns/report/omitted.ts';
import { shortId, verdictSections } from '../turns/report/receipt.ts';
import { listing } from '../turns/report/section.ts';
import { impliedTurn, type SlashCommand } from '../turns/slash-commands.ts';
import type { Output } from './output.ts';
import { printPatch } from './render/patch.ts';
import { printReceipt, printUndoResult } from './render/receipt.ts';
import { printSections } from './render/sections.ts';
import { progressPrinter } from './render/transcript.ts';

/** A conversation's turns, without those that an edit replaced. */
export const standingTurns = async (app: App, sessionId: string | undefined) =>
  sessionId ? (await app.session(sessionId)).turns.filter(({ receipt }) => !receipt?.replaced_by) : [];

/** Answers /edit: finds the turn, by default the latest, and says what sending the next message will undo. */
export async function beginEdit(
  { turn: prefix, request }: SlashCommand<'edit'>,
  { app, sessionId, output }: { app: App; sessionId?: string; output: Output },
) {
  const turns = await standingTurns(app, sessionId);
  const wanted = prefix && app.findTurn(prefix);
  const index = turns.findLastIndex(({ turn_id }) => !wanted || turn_id === wanted);
  if (index < 0)
    throw notFound(
      'no_turn',
      prefix
        ? `Turn ${prefix} is not one of this conversation's, or has been replaced.`
        : 'This conversation has no turn yet.',
      'Name a turn by the id on its receipt: /edit TURN',
    );
  const undone = turns
    .slice(index)
    .map(({ turn_id, message }) => ({ subject: shortId(turn_id), note: clipEnd(message, 80) }));
  printSections(
    output,
    [
      {
        label: 'Editing',
        summary: 'the next message takes its place; Ctrl-C cancels',
        output: turns[index]!.message,
      },
      ...listing('Undoes', 'warn', '', undone),
    ],
    20,
  );
  return {
    message: turns[index]!.message,
    request: { replaces: turns[index]!.turn_id, on_conflict: request.on_conflict },
  };
}

/** Answers /undo, /redo, /diff, /verify or /accept in a conversation. */
export async function runSlashCommand(
  { name, turn, request }: SlashCommand,
  { app, sessionId, output, signal }: { app: App; sessionId?: string; output: Output; signal: AbortSignal },
) {
  const turns = sessionId ? (await app.session(sessionId)).turns : [];
  const receipts = turns.flatMap(({ receipt }) => receipt ?? []);
  const turnId = turn ? app.findTurn(turn) : impliedTurn(name, receipts)?.turn_id;
  if (!turnId)
    throw notFound(
      'no_turn',
      'This conversation has no turn yet.',
      `Name one from \`chimera log\`: /${name} TURN`,
    );

  if (name === 'verify') {
    output.status('checking…');
    printReceipt(output, await app.verify(turnId, { signal }), { hint: '' });
  } else if (name === 'accept') {
    printSections(output, verdictSections((await app.accept(turnId)).verdict), 20);
  } else if (name === 'diff') {
    const { patch, omitted } = await app.patch(turnId);
    await printPatch(output, patch);
    printSections(output, omittedSection(omitted), 20);
  } else {
    const result = await app[name](turnId, request, { signal, onProgress: progressPrinter() });
    printUndoResult(output, result, { direction: name, turnId, dryRun: request.dry_run });
  }
}
