import type { Direction, MovedTurn, UndoResult } from '../../contract/undo.ts';
import { shortId } from './receipt.ts';
import { counted, gitSection, listing, pathItems, type Section } from './section.ts';

export const movedAnything = ({ restored, removed, merged, folders, git }: UndoResult) =>
  restored.length + removed.length + merged.length + folders.length + git.length > 0;

export function undoHeadline(result: UndoResult, direction: Direction, dryRun = false) {
  const { ok, conflicts, failed } = result;
  const name = direction === 'undo' ? 'Undo' : 'Redo';
  if (dryRun) return `${name} ${ok ? 'would do this' : 'would not finish'}; nothing was changed`;
  const moved = movedAnything(result);
  if (ok) return moved ? `${name}ne` : `Nothing to ${direction}`;
  return conflicts.length > 0 && failed.length === 0
    ? `${name} met a conflict${moved ? '' : ', and changed nothing'}`
    : `${name} did not finish`;
}

export function undoSections({
  restored,
  removed,
  merged,
  folders,
  kept,
  conflicts,
  failed,
  git,
  turns,
}: UndoResult): Section[] {
  const files = (label: string, paths: string[], remark = '') =>
    listing(
      label,
      undefined,
      counted(paths.length, 'path') + remark,
      paths.map((subject) => ({ subject })),
    );
  return [
    ...(turns.length > 1 ? turnsSection('Turns', 'in one step', turns) : []),
    ...listing('Conflicts', 'bad', 'changed again since', pathItems(conflicts)),
    ...listing('Failed', 'bad', '', pathItems(failed)),
    ...files('Restored', restored),
    ...files('Removed', removed),
    ...files('Merged', merged, ', with the later edits kept'),
    ...files('Folders', folders),
    ...listing('Kept', 'warn', '', pathItems(kept)),
    ...gitSection(git),
  ];
}

export const turnsSection = (label: string, remark: string, turns: MovedTurn[]) =>
  listing(
    label,
    undefined,
    `${counted(turns.length, 'turn')} ${remark}`,
    turns.map(({ turn_id, agent, message }) => ({ subject: `${shortId(turn_id)}  ${agent}  ${message}` })),
  );
