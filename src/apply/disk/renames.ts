// Where one step removes the very file that another puts back, one rename takes both. Each path is at every moment
// as one end of its step has it, so the journal needs no more than the steps to make a kill good.
import { findRenames, oldFolderOf } from '../../history/renames.ts';
import { foldName } from '../../platform/paths.ts';
import { sameEntry } from '../../snapshots/entry.ts';
import { diskPath, parentPath } from '../../snapshots/names.ts';
import { hasReliableStamps } from '../../snapshots/scan/timestamps.ts';
import type { Step } from '../../snapshots/version.ts';
import { lookAt } from './preconditions.ts';

type Pair = [leaves: Step, arrives: Step];

export interface DiskRename {
  from: string;
  to: string;
  /** The steps that it takes: its own two, and for a folder those of all that it carries. */
  pairs: Pair[];
  /** In a folder: what has to be removed before it, and what is made or written after it. */
  removedFirst: Step[];
  madeAfter: Step[];
}

/** The renames that can stand in for some of `steps` (parents first). None lies in another. */
export async function planRenames(root: string, steps: Step[]): Promise<DiskRename[]> {
  const found = await findRenames(steps.map(({ path, from, to }) => ({ path, before: from, after: to })));
  const whole = wholeRename(steps);
  if (found.length === 0 && !whole) return [];
  const byPath = new Map(steps.map((step) => [step.path, step]));
  const pairOf = (from: string, to: string): Pair => [byPath.get(from)!, byPath.get(to)!];
  const exact = found.filter(({ from, to }) => isSameFile(pairOf(from, to)));
  const renames: DiskRename[] = [];
  const ends = new Map<string, DiskRename>();
  const around = (path: string): DiskRename | undefined =>
    ends.get(path) ?? (path ? around(parentPath(path)) : undefined);
  const isSafe = spellingTest(root, steps);
  function add(from: string, to: string) {
    if (around(from) || around(to) || !isSafe(from) || !isSafe(to)) return;
    renames.push({ from, to, pairs: [], removedFirst: [], madeAfter: [] });
    ends.set(from, renames.at(-1)!).set(to, renames.at(-1)!);
  }

  if (whole) add(whole.from, whole.to);
  const folders = new Map(
    exact.flatMap((file) => (file.folder ? [[file.folder, oldFolderOf(file)] as const] : [])),
  );
  const holdsAnEnd = (folder: string) => ends.keys().some((end) => end.startsWith(`${folder}/`));
  for (const [to, from] of folders) {
    const [leaves, arrives] = pairOf(from, to);
    if (!leaves.git && !arrives.git && !holdsAnEnd(from) && !holdsAnEnd(to)) add(from, to);
  }
  for (const { from, to } of exact) if (!pairOf(from, to).some(({ git }) => git)) add(from, to);

  for (const step of steps) {
    const rename = around(step.path);
    if (!rename) continue;
    const [here, there] = step.to ? [rename.to, rename.from] : [rename.from, rename.to];
    const other = byPath.get(there + step.path.slice(here.length));
    const pair = other && ((step.to ? [other, step] : [step, other]) satisfies Pair | undefined);
    if (!pair || !(isSameFile(pair) || areFolders(pair)))
      (step.to ? rename.madeAfter : rename.removedFirst).push(step);
    else if (!step.to) rename.pairs.push(pair);
  }
  return renames;
}

/** The paths of the folder that `steps` rename as a whole. */
export function wholeRename(steps: Step[]) {
  const [from, to] = (['from', 'to'] as const).map(
    (side) => steps.find((step) => step.whole && step[side])?.path,
  );
  return from && to ? { from, to } : undefined;
}

/** The files of a unit are prepared together, and so are written. */
const isSameFile = ([{ from, unit }, arrives]: Pair) =>
  (from?.type === 'file' || from?.type === 'link') &&
  sameEntry(from, arrives.to) &&
  from.ino === arrives.to!.ino &&
  from.mtimeMs === arrives.to!.mtimeMs &&
  unit === undefined &&
  arrives.unit === undefined;

const areFolders = ([{ from }, { to }]: Pair) => from?.type === 'folder' && to?.type === 'folder';

/** Where case does not count, `Src` cannot be made before `src` has gone, so neither they nor what is in them is renamed. */
function spellingTest(root: string, steps: Step[]) {
  const going = new Set(steps.flatMap(({ path, to }) => (to ? [] : foldName(path))));
  const respelled = steps.filter(({ path, from }) => !from && going.has(foldName(path)));
  // A FUSE mount would go on finding the name for a second after the other spelling has gone.
  const clashing = respelled.filter(({ path }) => !hasReliableStamps(root) || lookAt(diskPath(root, path)));
  const names = new Set(clashing.map(({ path }) => foldName(path)));
  const isSafe = (path: string): boolean => !path || (!names.has(foldName(path)) && isSafe(parentPath(path)));
  return (path: string) => names.size === 0 || isSafe(path);
}
