import type { App } from '../runtime/app.ts';
import { notFound } from '../platform/errors.ts';
import { omittedSection } from '../turns/report/omitted.ts';
import { impliedTurn, type SlashCommand } from '../turns/slash-commands.ts';
import type { Output } from './output.ts';
import { printPatch } from './render/patch.ts';
import { printReceipt, printUndoResult } from './render/receipt.ts';
import { printSections } from './render/sections.ts';
import { progressPrinter } from './render/transcript.ts';

/** Answers /undo, /redo, /diff or /verify in a conversation. */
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
  } else if (name === 'diff') {
    const { patch, omitted } = await app.patch(turnId);
    await printPatch(output, patch);
    printSections(output, omittedSection(omitted), 20);
  } else {
    const result = await app[name](turnId, request, { signal, onProgress: progressPrinter() });
    printUndoResult(output, result, { direction: name, turnId, dryRun: request.dry_run });
  }
}
