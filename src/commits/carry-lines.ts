import { isDeepStrictEqual } from 'node:util';
import { overlap, splitEvenly } from '../history/net-change.ts';
import { applyEdits, type LineEdit, lineEdits } from '../platform/text/line-diff.ts';

/**
 * `target` with the change from `before` to `after`, or null where that change needs lines in which `target` differs.
 * Unlike in a merge, edits may touch: the two were made in one file, so their order is known.
 */
export function carryLines(before: string[], after: string[], target: string[]): string | null {
  if (holdsChange(before, after, target)) return target.join('');
  const theirs = lineEdits(before, target).flatMap((edit) =>
    edit.lines.length > 0 ? splitEvenly(edit) : edit,
  );
  const edits = [...theirs];
  for (const edit of lineEdits(before, after).flatMap(splitEvenly)) {
    if (theirs.some((other) => isDeepStrictEqual(edit, other) || removesAlready(other, edit))) continue;
    const free = placesFor(edit, before).find((each) => !theirs.some((other) => overlap(each, other)));
    if (!free) return null;
    edits.push(free);
  }
  return applyEdits(
    before,
    edits.sort((a, b) => a.start - b.start || a.end - b.end),
  );
}

const removesAlready = (other: LineEdit, edit: LineEdit) =>
  edit.lines.length + other.lines.length === 0 && other.start <= edit.start && edit.end <= other.end;

/** Added lines that end like the line above them can as well be said to stand one line higher. */
function* placesFor(edit: LineEdit, before: string[]) {
  for (let { start, end, lines } = edit; ; [start, end] = [start - 1, end - 1]) {
    yield { start, end, lines };
    if (start !== end || start === 0 || before[start - 1] !== lines.at(-1)) return;
    lines = [lines.at(-1)!, ...lines.slice(0, -1)];
  }
}

const droppedLines = (from: string[], to: string[]) =>
  new Set(
    lineEdits(from, to).flatMap(({ start, end }) =>
      Array.from({ length: end - start }, (_, at) => start + at),
    ),
  );

/** Whether `target` has the lines that the change added, and lacks those that it removed. */
export function holdsChange(before: string[], after: string[], target: string[]) {
  const [gone, missing] = [droppedLines(before, target), droppedLines(after, target)];
  const lines = [
    ...droppedLines(before, after)
      .values()
      .map((at) => ({ text: before[at]!, held: gone.has(at) })),
    ...droppedLines(after, before)
      .values()
      .map((at) => ({ text: after[at]!, held: !missing.has(at) })),
  ];
  // A blank line or a bracket aligns with any other, so it counts only in a change that has nothing else.
  const telling = lines.filter(({ text }) => hasWords(text));
  return (telling.length > 0 ? telling : lines).every(({ held }) => held);
}

/** Whether a line, read as Latin-1, has more than spaces and punctuation. */
export const hasWords = (line: string) => /[\w\x80-\xff]/.test(line);
