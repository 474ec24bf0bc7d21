import { applyEdits, type LineEdit, lineEdits } from '../platform/text/line-diff.ts';

const OPENING = '<<<<<<< task\n';
const CLOSING = '>>>>>>> workspace\n';

/** Where no markers can be written, the workspace's version of a file lies beside it, under this ending. */
export const WORKSPACE_SIDE = '.from-workspace';

export const hasMarkers = (lines: string[]) =>
  lines.some((line) => [OPENING, CLOSING].includes(`${line.trimEnd()}\n`));

const ended = (text: string) => (text === '' || text.endsWith('\n') ? text : `${text}\n`);

/** `base` with the edits of both sides. Where they overlap or touch, both versions stand between markers, as in git. */
export function markConflicts(base: string[], task: string[], workspace: string[]): string {
  const edits = [task, workspace]
    .flatMap((lines, side) => lineEdits(base, lines).map((edit) => ({ ...edit, side })))
    .sort((a, b) => a.start - b.start);
  const groups: { start: number; end: number; edits: typeof edits }[] = [];
  for (const edit of edits) {
    const last = groups.at(-1);
    if (!last || last.end < edit.start) groups.push({ start: edit.start, end: edit.end, edits: [edit] });
    else Object.assign(last, { end: Math.max(last.end, edit.end), edits: [...last.edits, edit] });
  }
  const merged = groups.map(({ start, end, edits: all }): LineEdit => {
    const sides = Map.groupBy(all, ({ side }) => side);
    const [ours, theirs] = [0, 1].map((side) => {
      const shifted = sides
        .get(side)
        ?.map((edit) => ({ ...edit, start: edit.start - start, end: edit.end - start }));
      return shifted && applyEdits(base.slice(start, end), shifted);
    });
    const agree = ours === undefined || theirs === undefined || ours === theirs;
    const text = agree ? (ours ?? theirs!) : `${OPENING}${ended(ours)}=======\n${ended(theirs)}${CLOSING}`;
    return { start, end, lines: [text] };
  });
  return applyEdits(base, merged);
}
