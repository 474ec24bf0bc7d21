import { applyEdits, type LineEdit, lineEdits, linesOfBytes } from '../platform/text/line-diff.ts';
import { sameEntry } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import {
  bytesOf,
  composedFile,
  type FileVersion,
  MAX_TEXT_BYTES,
  type Version,
} from '../snapshots/version.ts';

type Ends = Record<'before' | 'after', Version>;

/**
 * Some of a path's edits as one change that leads to `end`. Its start is `end` with just those edits taken
 * out, so what anyone else wrote in between is on both sides, and what was since replaced is on neither.
 */
export async function netChange(
  snapshots: Snapshots,
  edits: Ends[],
  end: Version = edits.at(-1)?.after ?? null,
): Promise<Ends> {
  const linesOf = lineReader(snapshots);
  let [before, after] = [end, end];
  for (const edit of edits.toReversed()) {
    // A file that one of them added has no earlier side to hold the lines of others.
    if (!edit.before && before?.type === 'file' && edit.after?.type === 'file') {
      after = await takeOut(linesOf, after, { before: edit.after, after: before });
      before = null;
    } else before = await takeOut(linesOf, before, edit);
  }
  return { before, after };
}

/** A file less the lines that `edits` wrote, and with those that they removed. */
export async function withoutEdits(snapshots: Snapshots, file: Version, edits: Ends[]): Promise<Version> {
  const linesOf = lineReader(snapshots);
  for (const { before, after } of edits.toReversed()) {
    if (file?.type !== 'file') break;
    file = await takeOut(linesOf, file, {
      before: before ?? (await composedFile(Buffer.alloc(0), after!.mode)),
      after,
    });
  }
  return file;
}

/** Keeps the lines that it read last: what one edit found is what the one before it left. */
function lineReader(snapshots: Snapshots) {
  let latest: { hash: string; lines: string[] | null } | undefined;
  return async (file: FileVersion) => {
    if (latest?.hash !== file.hash) latest = { hash: file.hash, lines: await textLines(snapshots, file) };
    return latest.lines;
  };
}

async function takeOut(
  linesOf: ReturnType<typeof lineReader>,
  current: Version,
  { before, after }: Ends,
): Promise<Version> {
  if (sameEntry(current, after)) return before;
  if (sameEntry(before, after) || sameEntry(current, before)) return current;
  if (current?.type !== 'file' || before?.type !== 'file' || after?.type !== 'file') return current;
  const mode = before.mode !== after.mode && current.mode === after.mode ? before.mode : current.mode;
  if (current.hash === after.hash) return { ...before, mode };
  const [base, later, reverted] = [await linesOf(after), await linesOf(current), await linesOf(before)];
  if (!base || !reverted || !later) return { ...current, mode };
  const since = lineEdits(base, later);
  const standing = lineEdits(base, reverted)
    .flatMap(splitEvenly)
    .filter((edit) => !since.some((other) => overlap(edit, other)));
  const edits = [...since, ...standing].sort((a, b) => a.start - b.start || a.end - b.end);
  return composedFile(Buffer.from(applyEdits(base, edits), 'latin1'), mode);
}

/** Lines that were only added, or replaced one for one, can each be taken out alone. */
export function splitEvenly(edit: LineEdit): LineEdit[] {
  const { start, end, lines } = edit;
  if (start === end || (lines.length > 0 && lines.length !== end - start)) return [edit];
  return Array.from({ length: end - start }, (_, at) => ({
    start: start + at,
    end: start + at + 1,
    lines: lines.slice(at, at + 1),
  }));
}

export const overlap = (a: LineEdit, b: LineEdit) =>
  (a.start < b.end && b.start < a.end) || (a.start === b.start && a.end === b.end);

/** null for anything but a text file of a size to compare. */
export async function textLines(snapshots: Snapshots, version: Version) {
  if (version?.type !== 'file' || version.size > MAX_TEXT_BYTES) return null;
  return linesOfBytes(await bytesOf(snapshots, version));
}
