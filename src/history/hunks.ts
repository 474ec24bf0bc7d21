import { findHunks } from '../platform/text/unified-patch.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { applyEdits } from '../platform/text/line-diff.ts';
import { composedFile, type Version } from '../snapshots/version.ts';
import { textLines } from './net-change.ts';

export interface Hunks {
  count: number;
  /** The file as the turn left it, less these hunks. */
  without(undone: number[]): Promise<Version>;
}

/** The hunks of `fileDiff`'s patch. Anything but an edit of a text file is one hunk. */
export async function hunksOf(snapshots: Snapshots, before: Version, after: Version): Promise<Hunks> {
  const whole: Hunks = { count: 1, without: async (undone) => (undone.length > 0 ? before : after) };
  if (before?.type !== 'file' || after?.type !== 'file' || before.hash === after.hash) return whole;
  const [oldLines, newLines] = [await textLines(snapshots, before), await textLines(snapshots, after)];
  if (!oldLines || !newLines) return whole;
  const hunks = findHunks(oldLines, newLines);
  return {
    count: hunks.length,
    without(undone) {
      const staying = hunks.filter((_, index) => !undone.includes(index)).flat();
      return composedFile(Buffer.from(applyEdits(oldLines, staying), 'latin1'), after.mode);
    },
  };
}
