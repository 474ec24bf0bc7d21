import { diffArrays } from 'diff';

/** Lines `start` up to `end` of the old text become `lines`. */
export interface LineEdit {
  start: number;
  end: number;
  lines: string[];
}

const LIMITS = {
  /** A diff's cost is quadratic in these. A limit on their number, unlike one on time, gives the same hunks on every run. */
  movedLines: 3000,
  /** Lines that only one side has cost as much, and cannot be common. A few are kept, since they guide the alignment. */
  absentLines: 500,
  /** It only catches degenerate input. */
  timeMs: 3000,
};

/** Most diffs are this short. Such a one cannot be a rewrite, which takes longer to tell than the diff itself. */
const FEW_LINES = 100;

/** Each line keeps its line end, so that joining gives the text back. */
export const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Each byte as one character, so that no encoding changes. null for a binary file. */
export const linesOfBytes = (bytes: Buffer) =>
  bytes.includes(0) ? null : splitLines(bytes.toString('latin1'));

/** For patches and merges. Past the limits, all that differs is one edit. */
export const lineEdits = (before: string[], after: string[]): LineEdit[] =>
  align(before, after, { maxEditLength: FEW_LINES }) ??
  findEdits(before, after, LIMITS) ?? [singleEdit(before, after)];

/** Edits of the fewest lines, for counting them. null where that takes too long. */
export const minimalEdits = (before: string[], after: string[], timeMs: number) =>
  findEdits(before, after, { movedLines: Infinity, absentLines: 0, timeMs });

function findEdits(before: string[], after: string[], limits: typeof LIMITS): LineEdit[] | null {
  const [left, right] = [sharedPlaces(before, after), sharedPlaces(after, before)];
  const absent = before.length - left.length + after.length - right.length;
  const { movedLines, timeMs: timeout } = limits;
  return absent > limits.absentLines
    ? align(before, after, { maxEditLength: movedLines, timeout }, left, right)
    : align(before, after, { maxEditLength: movedLines + absent, timeout });
}

/** With `left` and `right`, only the lines at those places can be kept. null past the limits. */
function align(
  before: string[],
  after: string[],
  limits: { maxEditLength: number; timeout?: number },
  left?: number[],
  right?: number[],
): LineEdit[] | null {
  const parts = diffArrays(
    left?.map((at) => before[at]) ?? before,
    right?.map((at) => after[at]) ?? after,
    limits,
  );
  if (!parts) return null;

  const edits: LineEdit[] = [];
  let [start, from] = [0, 0];
  function keep(end: number, to: number) {
    if (end > start || to > from) edits.push({ start, end, lines: after.slice(from, to) });
    start = end + 1;
    from = to + 1;
  }
  let [old, current] = [0, 0];
  for (const { added, removed, count } of parts) {
    if (added) current += count;
    else if (removed) old += count;
    else
      for (let line = 0; line < count; line++, old++, current++)
        keep(left?.[old] ?? old, right?.[current] ?? current);
  }
  keep(before.length, after.length);
  return edits;
}

/** `edits` are in order and do not overlap. */
export function applyEdits(lines: string[], edits: LineEdit[]): string {
  let text = '';
  let next = 0;
  for (const edit of edits) {
    text += lines.slice(next, edit.start).join('') + edit.lines.join('');
    next = edit.end;
  }
  return text + lines.slice(next).join('');
}

function sharedPlaces(lines: string[], others: string[]) {
  const present = new Set(others);
  return [...lines.keys()].filter((at) => present.has(lines[at]!));
}

/** All that lies between the lines with which both begin and those with which both end. */
export function singleEdit(before: string[], after: string[]): LineEdit {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { start: head, end: before.length - tail, lines: after.slice(head, after.length - tail) };
}
