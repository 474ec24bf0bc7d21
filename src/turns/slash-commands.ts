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
  { name: 'accept', description: "Accept the last turn's changed tests", hint: '[TURN]' },
] as const;

/** Only for `chat`: an editor cannot be told to drop the turns that an edit replaces. */
export const EDIT_COMMAND = {
  name: 'edit',
  description: 'Change an earlier message and run it again. That undoes its turn and the later ones',
  hint: '[TURN] [--on-conflict keep|overwrite]',
} as const;

export interface SlashCommand<Name = (typeof SLASH_COMMANDS)[number]['name']> {
  name: Name;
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
export const parseSlashCommand = (message: string) => parseCommand(message, SLASH_COMMANDS);
export const parseEditCommand = (message: string) => parseCommand(message, [EDIT_COMMAND]);

function parseCommand<Name extends string>(
  message: string,
  commands: readonly { name: Name; hint: string }[],
): SlashCommand<Name> | null {
  const word = /^\s*\/(\w+)(?=\s|$)/.exec(message)?.[1];
  const command = commands.find(({ name }) => name === word);
  if (!command) return null;
  const { name, hint } = command;
  try {
    const args = splitCommand(message).slice(1);
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (positionals.length > 1 || Object.keys(values).some((option) => !hint.includes(`--${option}`)))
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
export function impliedTurn(name: SlashCommand['name'], all: Receipt[]): Receipt | undefined {
  const receipts = all.filter(({ replaced_by }) => !replaced_by);
  const worked = receipts.findLast(changedAnything);
  const undone = receipts.findLast(({ undone, partly_undone }) => undone || partly_undone);
  return (name === 'redo' ? undone : undefined) ?? worked ?? receipts.at(-1);
}
