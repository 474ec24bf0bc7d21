import { isDeepStrictEqual } from 'node:util';
import { applyEdits, type LineEdit, lineEdits, splitLines } from '../platform/text/line-diff.ts';

const isUtf16 = (bytes: Buffer) => bytes[0] === 0xff && bytes[1] === 0xfe && bytes.length % 2 === 0;

/**
 * `base` with the edits of both sides, or null where they overlap or touch, as in git.
 * Latin-1 maps each byte to itself, so encodings and line ends pass through unchanged.
 */
export function mergeBytes(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | null {
  const encoding = [base, ours, theirs].every(isUtf16) ? 'utf16le' : 'latin1';
  const texts = [base, ours, theirs].map((bytes) => bytes.toString(encoding));
  // A binary format has offsets and checksums, which a merge would leave wrong.
  if (texts.some((text) => text.includes('\0'))) return null;
  const [lines = [], ...sides] = texts.map(splitLines);

  const edits: LineEdit[] = [];
  for (const edit of sides.flatMap((side) => lineEdits(lines, side)).sort((a, b) => a.start - b.start)) {
    const previous = edits.at(-1);
    if (!previous || previous.end < edit.start) edits.push(edit);
    else if (!isDeepStrictEqual(previous, edit)) return null;
  }
  return Buffer.from(applyEdits(lines, edits), encoding);
}
