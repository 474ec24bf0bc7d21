import { findHunks } from '../platform/text/unified-patch.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { applyEdits, splitLines } from '../platform/text/line-diff.ts';
import { bytesOf, composedFile, MAX_TEXT_BYTES, type Version } from '../snapshots/version.ts';

export interface Hunks {
  count: number;
  /** The file as the turn left it, less these hunks. */
  without(undone: number[]): Promise<Version>;
}

/** The hunks of `fileDiff`'s patch. Anything but an edit of a text file is one hunk. */
export async function hunksOf(snapshots: Snapshots, before: Version, after: Version): Promise<Hunks> {
  const whole: Hunks = { count: 1, without: async (undone) => (undone.length > 0 ? before : after) };
  if (before?.type !== 'file' || after?.type !== 'file' || Math.max(before.size, after.size) > MAX_TEXT_BYTES)
    return whole;
  const texts = [await bytesOf(snapshots, before), await bytesOf(snapshots, after)];
  if (before.hash === after.hash || texts.some((bytes) => bytes.includes(0))) return whole;
  const [oldLines = [], newLines = []] = texts.map((bytes) => splitLines(bytes.toString('latin1')));
  const hunks = findHunks(oldLines, newLines);
  return {
    count: hunks.length,
    without(undone) {
      const staying = hunks.filter((_, index) => !undone.includes(index)).flat();
      return composedFile(Buffer.from(applyEdits(oldLines, staying), 'latin1'), after.mode);
    },
  };
}
