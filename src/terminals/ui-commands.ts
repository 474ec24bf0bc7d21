import type { Receipt } from '../contract/receipt.ts';
import type { Direction } from '../contract/undo.ts';
import { usageError } from '../platform/errors.ts';
import type { App } from '../runtime/app.ts';
import type { TurnPlan } from '../turns/plan.ts';
import { shortId } from '../turns/report/receipt.ts';
import { parseSlashCommand } from '../turns/slash-commands.ts';
import { hasOwnChanges, undoText } from './ui-text.ts';

/** Undo walks back through the turns that still stand, and redo forward again. `turns` are oldest first. */
function nextTurn(direction: Direction, turns: Receipt[]) {
  const standing = turns.findLastIndex(({ undone }) => !undone);
  if (direction === 'undo') return turns[standing];
  if (turns[standing]?.partly_undone) return turns[standing];
  return turns[standing + 1] ?? turns.findLast(({ undone, partly_undone }) => undone || partly_undone);
}

/**
 * Carries out an undo or redo that came by hook, and words the result. The agent's shell can send one too, so it moves
 * only what this agent did in this conversation, and overwrites nothing.
 */
export async function runCommand(app: App, { sessionId, runner }: TurnPlan, text: string): Promise<string> {
  const command = parseSlashCommand(text);
  if (command?.name !== 'undo' && command?.name !== 'redo') return 'Chimera has no such command.';
  const { name, turn: prefix, request } = command;
  const elsewhere = `Run \`chimera ${name}\` in another terminal.`;
  if (request.all || request.on_conflict === 'overwrite')
    throw usageError('bad_usage', "From here, only the agent's own changes can be moved.", elsewhere);
  const turns = app
    .storedReceipts(sessionId)
    .filter(
      (receipt) => receipt.external === runner.provider && !receipt.replaced_by && hasOwnChanges(receipt),
    );
  const matching = prefix === undefined ? null : turns.filter(({ turn_id }) => turn_id.startsWith(prefix));
  if (matching && matching.length !== 1)
    throw usageError(
      'unknown_turn',
      `"${prefix}" does not name one of this agent's turns in this conversation.`,
      elsewhere,
    );
  const turn = matching?.[0] ?? nextTurn(name, turns);
  if (!turn) return `Nothing to ${name} in conversation ${shortId(sessionId)}.`;
  return undoText(await app[name](turn.turn_id, request), name, turn, request.dry_run);
}
