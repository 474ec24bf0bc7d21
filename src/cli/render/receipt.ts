import type { Receipt } from '../../contract/receipt.ts';
import type { Direction, UndoResult } from '../../contract/undo.ts';
import {
  changedAnything,
  duration,
  receiptSections,
  shortId,
  undoStatus,
  whoRan,
} from '../../turns/report/receipt.ts';
import { joined } from '../../turns/report/section.ts';
import { undoHeadline, undoSections } from '../../turns/report/undo.ts';
import type { Output } from '../output.ts';
import { printHeading, printSections } from './sections.ts';

export const BRIEF = 20;

/** `full` shortens no list. `hint` replaces the closing line of commands. */
export function printReceipt(output: Output, receipt: Receipt, o: { full?: boolean; hint?: string } = {}) {
  const id = shortId(receipt.turn_id);
  output.endLine();
  output.line();
  printHeading(
    output,
    `Receipt ${id}`,
    joined(whoRan(receipt), receipt.task !== null && `task ${receipt.task}`, duration(receipt)),
  );
  printSections(output, receiptSections(receipt, o.full), o.full ? Infinity : BRIEF);
  if (receipt.expired || !changedAnything(receipt)) return;
  const commands = [
    receipt.verdict.outdated_tests && !receipt.verdict.accepted && 'accept',
    !o.full && 'show',
    receipt.changes.length > 0 && 'diff',
    undoStatus(receipt) ? 'redo' : 'undo',
  ];
  const hint = o.hint ?? joined(...commands.filter(Boolean).map((name) => `chimera ${name} ${id}`));
  if (hint) output.line(output.paint('dim', hint));
}

export function printUndoResult(
  output: Output,
  result: UndoResult,
  { direction, turnId, dryRun }: { direction: Direction; turnId: string; dryRun?: boolean },
) {
  printHeading(output, undoHeadline(result, direction, dryRun), `turn ${shortId(turnId)}`);
  printSections(output, undoSections(result), dryRun || !result.ok ? Infinity : BRIEF);
  if (direction === 'undo' && !dryRun && result.ok && result.turns.length > 1)
    output.line(output.paint('dim', '`chimera redo` brings them all back.'));
  if (result.conflicts.length > 0) {
    output.line('To go on, add --on-conflict keep (those files stay as they are now)');
    output.line('           or --on-conflict overwrite (what they hold now is saved first).');
  }
}
