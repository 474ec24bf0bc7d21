// What Chimera says inside a UI, where there is room for a line or two.
import { groupChanges } from '../client/change-rows.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Direction, UndoResult } from '../contract/undo.ts';
import { toChimeraError } from '../platform/errors.ts';
import { oneLine } from '../platform/terminal-text.ts';
import { clipEnd } from '../platform/text/clip.ts';
import { changedAnything, changesSection, shortId, subjectOf } from '../turns/report/receipt.ts';
import { counted, grouped, joined } from '../turns/report/section.ts';
import { undoHeadline, undoSections } from '../turns/report/undo.ts';

const NAMED = 4;
const LINE_CHARACTERS = 400;
const SUBJECT_CHARACTERS = 40;

export const STILL_AT_WORK = 'Chimera: the agent is still at work. Wait for it, or press Esc first.';

const lines = (...texts: (string | false)[]) =>
  texts.flatMap((text) => (text ? clipEnd(oneLine(text), LINE_CHARACTERS) : [])).join('\n');

const named = (names: string[]) =>
  names.slice(0, NAMED).join(', ') +
  (names.length > NAMED ? ` and ${grouped(names.length - NAMED)} more` : '');

const ownChanges = ({ changes }: Receipt) => changes.filter(({ by }) => by !== 'unknown');

export const hasOwnChanges = (receipt: Receipt) =>
  changedAnything({ ...receipt, changes: ownChanges(receipt) });

/** Only a host can be allowed to a sandbox that is running. */
function wayToAllow(option: string) {
  const host = /^--allow-host (.+)/.exec(option)?.[1];
  return host ? `run this in another terminal: chimera allow ${host}` : `start again with ${option}`;
}

/** Empty for a turn that changed nothing and was refused nothing. `undo` is what the user types to undo it. */
export function receiptText(receipt: Receipt, undo: string): string {
  const { turn_id, executor, hazards, blocked, uncovered, folders, git } = receipt;
  const changes = ownChanges(receipt);
  const heldBack = receipt.inside_only?.length ?? 0;
  const paths = [...groupChanges(changes).rows, ...folders].map(({ path }) => path);
  return lines(
    hasOwnChanges(receipt) &&
      joined(
        `Chimera ${shortId(turn_id)}`,
        changes.length > 0 && changesSection({ changes, executor }, false).summary,
        named(paths),
        named(git.map(({ summary }) => summary)),
        `type ${undo} to take it back`,
      ),
    hazards.length > 0 && `Read before you run anything here: ${named(hazards.map(({ path }) => path))}`,
    uncovered.length > 0 &&
      changes.length > 0 &&
      `Undo does not cover: ${named(uncovered.map(({ path }) => path))}`,
    ...blocked
      .slice(0, NAMED)
      .map(({ reason, allow }) => `Chimera: ${reason} To allow it, ${wayToAllow(allow)}`),
    heldBack > 0 &&
      `Chimera kept ${counted(heldBack, 'git setting')} inside the sandbox: see chimera show ${shortId(turn_id)}`,
  );
}

export const verdictText = ({ turn_id, verdict }: Receipt) =>
  lines(
    joined(
      `Chimera ${shortId(turn_id)}`,
      `verdict: ${verdict.state}`,
      verdict.command,
      verdict.reason,
      verdict.stale && 'stale',
      named(verdict.newly_failing ?? []),
      verdict.tampering.length > 0 && `tampering: ${named(verdict.tampering.map(({ path }) => path))}`,
      !!verdict.unread?.length && `no check opened ${named(verdict.unread)}`,
      verdict.state !== 'passed' && verdict.command && `see chimera show ${shortId(turn_id)}`,
    ),
  );

export function undoText(result: UndoResult, direction: Direction, turn: Receipt, dryRun?: boolean): string {
  const id = shortId(turn.turn_id);
  return lines(
    joined(undoHeadline(result, direction, dryRun), `turn ${id}`, subjectOf(turn, SUBJECT_CHARACTERS)),
    ...undoSections(result).map(
      ({ label, summary, items = [] }) =>
        `${label}: ${named(items.map(({ subject, note }) => subject || note || '')) || summary}`,
    ),
    result.conflicts.length > 0 &&
      `Add --on-conflict keep to leave those files, or run \`chimera ${direction} ${id}\` in another terminal.`,
  );
}

export function errorText(cause: unknown): string {
  const { message, fix } = toChimeraError(cause);
  return lines(`Chimera: ${message}`, fix);
}
