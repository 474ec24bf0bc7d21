import { onlyModeDiffers, sameEntry } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { mergeBytes } from './merge-bytes.ts';
import { bytesOf, composedFile, MAX_TEXT_BYTES, type Move, type Version } from '../snapshots/version.ts';

export type Merged = { version: Version; blended?: boolean } | { clash: string };

/**
 * Makes `move` on a path that now holds `current`, keeping what was done to it since. Unless it
 * `blends`, any later change of content is a clash, even where the move itself changes nothing.
 */
export async function mergeMove(
  snapshots: Snapshots,
  current: Version,
  { from, to }: Move,
  { blends }: { blends: boolean },
): Promise<Merged> {
  if (sameEntry(current, to) || (blends && sameEntry(from, to))) return { version: current };
  if (sameEntry(current, from)) return { version: to };
  if (!from && !to && current?.type !== 'file') return { version: current };

  if (from?.type === 'folder' && to?.type === 'folder') {
    if (current?.type !== 'folder') return { version: current };
    return { version: { ...current, mode: mergeMode(from.mode, to.mode, current.mode) } };
  }
  if (current?.type === 'folder' && to?.type === 'folder') return { version: current };
  if (current?.type === 'folder' && from?.type === 'folder') return { version: to };

  if (from?.type === 'uncovered')
    return current &&
      !(current.ino === from.ino && current.size === from.size && current.mtimeMs === from.mtimeMs)
      ? { clash: 'What the turn left here could not be read, so later edits cannot be told apart.' }
      : { version: to };
  if (!current && onlyModeDiffers(from, to)) return { version: null };
  if (!current) return { clash: 'It was deleted afterwards.' };
  if (!from) return { clash: 'Something else was put here afterwards.' };
  if (current.type !== 'file' || from.type !== 'file' || to?.type !== 'file')
    return { clash: 'It was changed afterwards.' };

  const mode = mergeMode(from.mode, to.mode, current.mode);
  if (current.hash === from.hash) return { version: { ...to, mode } };
  if (to.hash === current.hash || (blends && to.hash === from.hash))
    return { version: { ...current, mode }, blended: true };
  if (!blends || Math.max(from.size, to.size, current.size) > MAX_TEXT_BYTES)
    return { clash: 'It was changed afterwards, and is not a file that can be merged.' };
  const bytes = mergeBytes(
    await bytesOf(snapshots, from),
    await bytesOf(snapshots, current),
    await bytesOf(snapshots, to),
  );
  if (!bytes) return { clash: 'It was changed afterwards, and the two edits cannot be merged.' };
  return { version: await composedFile(bytes, mode), blended: true };
}

function mergeMode(from: number, to: number, current: number) {
  const moved = from ^ to;
  return (current & ~moved) | (to & moved);
}
