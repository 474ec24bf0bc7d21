import type { Change } from '../contract/change.ts';

/** The lines added and removed. Both are null unless every text file was counted: a part of the total would read as all of it. */
export function lineTotals(
  changes: Pick<Change, 'binary' | 'added' | 'removed'>[],
): Pick<Change, 'added' | 'removed'> {
  if (changes.some(({ binary, added }) => !binary && added === null)) return { added: null, removed: null };
  const sum = (side: 'added' | 'removed') =>
    changes.reduce((total, change) => total + (change[side] ?? 0), 0);
  return { added: sum('added'), removed: sum('removed') };
}
