import type { Direction, MovedTurn, UndoResult } from '../../contract/undo.ts';
import { shortId } from './receipt.ts';
import { counted, gitSection, listing, pathItems, type Item, type Section } from './section.ts';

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
  renamed,
  folders,
  inferred,
  kept,
  conflicts,
  failed,
  git,
  turns,
}: UndoResult): Section[] {
  const files = (label: string, paths: string[], remark = '') =>
    listing(label, undefined, counted(paths.length, 'path') + remark, ownFilesFirst(paths));
  const { came, went } = withoutRenamed({ restored, removed, renamed });
  return [
    ...(turns.length > 1 ? turnsSection('Turns', 'in one step', turns) : []),
    ...listing('Conflicts', 'bad', 'changed again since', pathItems(conflicts)),
    ...listing('Failed', 'bad', '', pathItems(failed)),
    ...listing(
      'Renamed',
      undefined,
      '',
      renamed.map(({ from, to }) => ({ from, subject: to })),
    ),
    ...files('Restored', came),
    ...files('Removed', went),
    ...files('Merged', merged, ', with the later edits kept'),
    ...files('Folders', folders),
    ...listing('Kept', 'warn', '', pathItems(kept)),
    ...gitSection(git),
    ...inferredSection(inferred, [...restored, ...removed, ...merged]),
  ];
}

const INSTALLED_PACKAGES = /^(.*?\/)??(node_modules|site-packages)\//;

/** Each folder of installed packages takes one line at the end, so that it cannot bury the project's own files. */
function ownFilesFirst(paths: string[]): Item[] {
  const byFolder = Map.groupBy(paths, (path) => INSTALLED_PACKAGES.exec(path)?.[0]);
  const own = (byFolder.get(undefined) ?? []).map((subject) => ({ subject }));
  byFolder.delete(undefined);
  const installed = [...byFolder].map(([folder, inside]) =>
    inside.length === 1 ? { subject: inside[0] } : { subject: folder, note: counted(inside.length, 'file') },
  );
  return [...own, ...installed];
}

/** The files that came and went, less those that only got another name. */
function withoutRenamed({
  restored,
  removed,
  renamed,
}: Pick<UndoResult, 'restored' | 'removed' | 'renamed'>) {
  const [left, arrived] = [new Set(renamed.map(({ from }) => from)), new Set(renamed.map(({ to }) => to))];
  const [came, went] = [restored.map((path) => !arrived.has(path)), removed.map((path) => !left.has(path))];
  // Both lists are sorted, so what a folder carried is in the same order in each.
  for (const { from, to } of renamed.filter(({ from }) => from.endsWith('/'))) {
    let at = restored.findIndex((path) => path.startsWith(to));
    for (let i = removed.findIndex((path) => path.startsWith(from)); removed[i]?.startsWith(from); i++) {
      const name = removed[i]!.slice(from.length);
      while (restored[at]?.startsWith(to) && restored[at]!.slice(to.length) < name) at++;
      if (restored[at]?.startsWith(to) && restored[at]!.slice(to.length) === name)
        came[at++] = went[i] = false;
    }
  }
  return { came: restored.filter((_, at) => came[at]), went: removed.filter((_, at) => went[at]) };
}

function inferredSection(inferred: string[], files: string[]): Section[] {
  if (inferred.length === 0) return [];
  const isAll = files.length > 0 && new Set(inferred).symmetricDifference(new Set(files)).size === 0;
  const summary = `Nothing shows who changed ${isAll ? 'the files above' : 'these'} during the turn. If it was you, \`chimera redo\` returns them.`;
  return [{ label: 'Inferred', summary, items: isAll ? [] : inferred.map((subject) => ({ subject })) }];
}

export const turnsSection = (label: string, remark: string, turns: MovedTurn[]) =>
  listing(
    label,
    undefined,
    `${counted(turns.length, 'turn')} ${remark}`,
    turns.map(({ turn_id, agent, message }) => ({ subject: `${shortId(turn_id)}  ${agent}  ${message}` })),
  );
