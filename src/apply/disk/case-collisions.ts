// Where case or Unicode form does not count, `Src` cannot come back while `src` stays.
import { foldName } from '../../platform/paths.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { sentence } from '../../platform/sentence.ts';
import { childPath, diskPath, parentPath, readNames } from '../../snapshots/names.ts';
import { lookAt } from './preconditions.ts';
import type { Move } from '../../snapshots/version.ts';

/**
 * The reason for each of `steps` that must not be taken, so that nothing is removed
 * under the one name that cannot be put back under the other.
 */
export function caseCollisions(root: string, steps: (Move & { path: string })[]): Map<string, string> {
  const going = new Set(steps.flatMap(({ path, to }) => (to ? [] : path)));
  const made = new Set(steps.flatMap(({ path, from, to }) => (to && !from ? path : [])));
  // What stands there now may be a link, and its target's names do not count.
  const newFolders = new Set(
    steps.flatMap(({ path, from, to }) => (to?.type === 'folder' && from?.type !== 'folder' ? path : [])),
  );
  const pathsIn = (folder: string) =>
    (ifPresent(() => readNames(diskPath(root, folder))) ?? []).map((name) => childPath(folder, name));
  const listings = new Map<string, Map<string, string[]>>();
  const reasons = new Map<string, string>();

  for (const path of made) {
    const folder = parentPath(path);
    if (newFolders.has(folder)) continue;
    if (!listings.has(folder)) listings.set(folder, Map.groupBy(pathsIn(folder), foldName));
    const collisions = listings.get(folder)!.get(foldName(path)) ?? [];
    const staying = collisions.find((collision) => !going.has(collision));
    if (staying === undefined || collisions.includes(path)) continue;
    // Only now: a FUSE mount would go on finding the name for a second after its collision has gone.
    if (!ifPresent(() => lookAt(diskPath(root, path)))) continue;
    const reason = sentence`${staying} is in the way: this file system takes it for ${path}. Rename it so, or move it away, then try again.`;
    reasons.set(path, reason).set(staying, reason);
  }
  const blocked = new Map<string, string>();
  for (const { path } of reasons.size > 0 ? steps : []) {
    let folder = path;
    while (folder && !reasons.has(folder)) folder = parentPath(folder);
    if (folder) blocked.set(path, reasons.get(folder)!);
  }
  return blocked;
}
