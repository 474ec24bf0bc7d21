export type Side = 'deletions' | 'additions';

export interface Hunk {
  /** A patch of this hunk alone. */
  patch: string;
  lines: string[];
  start: Record<Side, number>;
}

export function splitPatch(patch: string): Hunk[] {
  // Not /^@@/m, which would also match after a carriage return inside a line.
  const [header, ...hunks] = patch.split(/(?<=\n)(?=@@ -\d)/);
  return hunks.map((text) => {
    const [range, ...lines] = text.replace(/\n$/, '').split('\n');
    const [, before, after] = /-(\d+)\S* \+(\d+)/.exec(range!) ?? [];
    return { patch: header + text, lines, start: { deletions: Number(before), additions: Number(after) } };
  });
}

const SIGNS = { deletions: '-', additions: '+' };
const isOn = (side: Side, line: string) => line[0] === ' ' || line[0] === SIGNS[side];

/** The lines of one side of a hunk, with their numbers in that version of the file. */
export const sideLines = (hunk: Hunk, side: Side) =>
  hunk.lines
    .filter((line) => isOn(side, line))
    .map((line, index) => ({
      number: hunk.start[side] + index,
      text: line.slice(1),
      changed: line[0] !== ' ',
    }));

export interface LinePick {
  side: Side;
  number: number;
}

/**
 * All that lies between two lines of a hunk, as a range of one version of the file and its lines.
 * Where both removed and added lines are among them, the range is the new one and the lines keep their signs.
 */
export function linesBetween(hunk: Hunk, from: LinePick, to: LinePick, split: boolean) {
  const places = (side: Side) => [...hunk.lines.keys()].filter((at) => isOn(side, hunk.lines[at]!));
  const [first, last] = [from, to]
    .map(({ side, number }) => places(side)[number - hunk.start[side]]!)
    .sort((a, b) => a - b) as [number, number];
  const oneColumn = split && from.side === to.side;
  const lines = hunk.lines
    .slice(first, last + 1)
    .filter((line) => (oneColumn ? isOn(from.side, line) : line[0] !== '\\'));
  const has = (sign: string) => lines.some((line) => line[0] === sign);
  const side: Side = has('-') && !has('+') ? 'deletions' : 'additions';
  const before = places(side).filter((at) => at < first).length;
  const count = lines.filter((line) => isOn(side, line)).length;
  return {
    side,
    start: hunk.start[side] + before,
    end: hunk.start[side] + before + count - 1,
    lines: has('-') && has('+') ? lines : lines.map((line) => line.slice(1)),
  };
}

export function countLines(hunks: Hunk[]) {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const count = (sign: string) => lines.filter((line) => line[0] === sign).length;
  return { added: count('+'), removed: count('-'), total: lines.length };
}

/** An agent's patch is often of a fragment, whose end is not the file's. */
export const withoutEndMarks = (patch: string) => patch.replaceAll('\n\\ No newline at end of file', '');
