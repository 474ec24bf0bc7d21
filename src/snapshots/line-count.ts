import { diffArrays } from 'diff';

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
  const [old, current] = middles.map(
    (bytes): string[] => bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [],
  ) as [string[], string[]];
  // A line that only one side has cannot be common, and leaving those out makes a rewrite quick to count.
  const [left, right] = [sharedLines(old, current), sharedLines(current, old)];
  let common = left.length;
  if (left.length !== right.length || left.some((line, index) => line !== right[index])) {
    const parts = diffArrays(left, right, { timeout: timeLimitMs });
    if (!parts) return UNCOUNTED;
    common = parts.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.count), 0);
  }
  return { added: current.length - common, removed: old.length - common };
}

function linesIn(bytes: Buffer) {
  let lines = bytes.length > 0 && bytes.at(-1) !== NEWLINE ? 1 : 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE) lines++;
  return lines;
}

function sharedLines(lines: string[], others: string[]) {
  const present = new Set(others);
  return lines.filter((line) => present.has(line));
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
