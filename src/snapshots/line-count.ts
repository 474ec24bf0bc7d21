import { minimalEdits, splitLines } from '../platform/text/line-diff.ts';

export interface LineCounts {
  added: number | null;
  removed: number | null;
}

export const UNCOUNTED: LineCounts = { added: null, removed: null };

const NEWLINE = 10;

/** As `git diff --numstat --minimal` counts. */
export function countLines(before: Buffer, after: Buffer, timeLimitMs: number): LineCounts {
  const middles = withoutCommonEnds(before, after);
  if (middles.some(({ length }) => length === 0))
    return { added: linesIn(middles[1]!), removed: linesIn(middles[0]!) };
  const [old = [], current = []] = middles.map((bytes) => splitLines(bytes.toString('latin1')));
  const edits = minimalEdits(old, current, timeLimitMs);
  if (!edits) return UNCOUNTED;
  const added = edits.reduce((sum, { lines }) => sum + lines.length, 0);
  return { added, removed: old.length + added - current.length };
}

function linesIn(bytes: Buffer) {
  let lines = bytes.length > 0 && bytes.at(-1) !== NEWLINE ? 1 : 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE) lines++;
  return lines;
}

function withoutCommonEnds(a: Buffer, b: Buffer): Buffer[] {
  const head = longest(Math.min(a.length, b.length), (from, to) => a.compare(b, from, to, from, to) === 0);
  const start = head === 0 ? 0 : a.lastIndexOf(NEWLINE, head - 1) + 1;
  const tail = longest(
    Math.min(a.length, b.length) - start,
    (from, to) => a.compare(b, b.length - to, b.length - from, a.length - to, a.length - from) === 0,
  );
  const lineEnd = tail === 0 ? -1 : a.indexOf(NEWLINE, a.length - tail);
  const wholeLines = lineEnd < 0 ? 0 : a.length - lineEnd - 1;
  return [a, b].map((bytes) => bytes.subarray(start, bytes.length - wholeLines));
}

/** The length, up to `most`, of the stretch that matches from its start. */
function longest(most: number, matches: (from: number, to: number) => boolean) {
  let low = 0;
  for (let high = most; low < high;) {
    const middle = (low + high + 1) >> 1;
    if (matches(low, middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
