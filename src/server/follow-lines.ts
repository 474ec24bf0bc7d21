import { lstat, readFile } from 'node:fs/promises';
import type { LineRange, LinesNow } from '../contract/line-range.ts';
import { lineEdits, splitLines } from '../platform/text/line-diff.ts';
import { diskPath } from '../snapshots/names.ts';
import { MAX_TEXT_BYTES } from '../snapshots/version.ts';

/** null where there is no regular file of a size to compare. */
export async function textOnDisk(workspace: string, path: string) {
  const file = diskPath(workspace, path);
  const stat = await lstat(file).catch(() => null);
  return stat?.isFile() && stat.size <= MAX_TEXT_BYTES ? readFile(file, 'utf8') : null;
}

/** Follows lines of an earlier text into the current one. */
export function linesNow(earlier: string, current: string, { start, end }: LineRange): LinesNow {
  const now = { start, end, changed: false };
  const lines = splitLines(current);
  let shift = 0;
  for (const edit of lineEdits(splitLines(earlier), lines)) {
    if (edit.start >= end) break;
    const [first, last] = [edit.start + shift + 1, edit.start + shift + edit.lines.length];
    shift += edit.lines.length - (edit.end - edit.start);
    if (edit.start < start) now.start = edit.end < start ? start + shift : first;
    now.end = edit.end < end ? end + shift : last;
    now.changed ||= edit.end >= start;
  }
  // Lines that are gone leave only the place where they were.
  now.start = Math.max(1, Math.min(now.start, lines.length));
  now.end = Math.max(now.start, now.end);
  return now;
}
