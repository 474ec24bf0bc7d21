import { parseArgs } from 'node:util';
import type { Receipt } from '../contract/receipt.ts';
import type { UndoRequest } from '../contract/undo.ts';
import { splitCommand } from '../platform/argv.ts';
import { errorMessage, usageError } from '../platform/errors.ts';
import { changedAnything } from './report/receipt.ts';

const SELECTION = '[TURN] [--path P] [--all] [--dry-run] [--on-conflict keep|overwrite]';

/** What Chimera answers itself in a conversation. Any other slash command goes to the agent. */
export const SLASH_COMMANDS = [
  { name: 'undo', description: 'Take the last turn back', hint: SELECTION },
  { name: 'redo', description: 'Take the last undo back', hint: SELECTION },
  { name: 'diff', description: 'Show what the last turn changed on the disk', hint: '[TURN]' },
  { name: 'verify', description: "Run the project's checks again", hint: '[TURN]' },
] as const;

export interface SlashCommand {
  name: (typeof SLASH_COMMANDS)[number]['name'];
  /** An id or its start. */
  turn: string | undefined;
  request: UndoRequest;
}

const OPTIONS = {
  path: { type: 'string', multiple: true },
  all: { type: 'boolean' },
  'dry-run': { type: 'boolean' },
  'on-conflict': { type: 'string' },
} as const;

/** null for a message that is none of Chimera's commands. */
export function parseSlashCommand(message: string): SlashCommand | null {
  const word = /^\s*\/(\w+)(?=\s|$)/.exec(message)?.[1];
  const command = SLASH_COMMANDS.find(({ name }) => name === word);
  if (!command) return null;
  const { name, hint } = command;
  try {
    const args = splitCommand(message).slice(1);
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (positionals.length > 1 || (hint !== SELECTION && args.length > positionals.length))
      throw new Error(`/${name} does not take "${args.join(' ')}".`);
    const choice = values['on-conflict'] ?? 'abort';
    if (choice !== 'abort' && choice !== 'keep' && choice !== 'overwrite')
      throw new Error(`"${choice}" is no choice for --on-conflict.`);
    const request = {
      paths: values.path,
      all: values.all,
      dry_run: values['dry-run'],
      on_conflict: choice,
    } as const;
    return { name, turn: positionals[0], request };
  } catch (error) {
    throw usageError(
      'bad_usage',
      errorMessage(error).replace(/ To specify a positional.*/s, ''),
      `Write it as /${name} ${hint}`,
    );
  }
}

/**
 * The turn that a command means when it names none, among a conversation's receipts, oldest first.
 * A turn that only talked is passed over, so /undo after a question takes back the work before it.
 */
export function impliedTurn(name: SlashCommand['name'], receipts: Receipt[]): Receipt | undefined {
  const worked = receipts.findLast(changedAnything);
  const undone = receipts.findLast(({ undone, partly_undone }) => undone || partly_undone);
  return (name === 'redo' ? undone : undefined) ?? worked ?? receipts.at(-1);
}
