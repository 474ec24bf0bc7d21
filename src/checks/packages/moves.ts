// A package that a turn has moved is judged as if it had always been in its new folder: its old commands and tests run there.
import { posix } from 'node:path';
import { DAY_MS } from '../../snapshots/gc/usage.ts';
import type { DiskChange } from '../../snapshots/snapshots.ts';
import type { Version, WholeFolder } from '../../snapshots/version.ts';
import type { TurnFiles } from '../tampering/turn-files.ts';
import { Packages, runsTests } from './packages.ts';
import { Folder } from './snapshot-folder.ts';

type Turn = Pick<TurnFiles, 'snapshots' | 'before' | 'after' | 'changes'>;
type Move = Record<'from' | 'to', string>;

const isIn = (folder: string, path: string) => path.startsWith(`${folder}/`);

/** The tree from before the turn with its packages in their new folders, and what else has changed. null if none moved. */
export async function followMoves(turn: Turn) {
  const { snapshots, after, changes } = turn;
  const moves = findMoves(turn);
  if (moves.length === 0) return null;
  const entries = moves.flatMap(({ from, to }): [string, Version][] => [
    [from, null],
    [to, { ...snapshots.entry(turn.before, from), whole: true } as WholeFolder],
  ]);
  const before = await snapshots.withEntries(turn.before, new Map(entries));
  snapshots.keepUntil([before], Date.now() + DAY_MS);
  return {
    before,
    changes: await snapshots.compare(before, after, { countsLines: false }),
    /** The moved files count as changed where they are now, so that their package is checked. */
    reaching: changes.filter(({ path }) => !moves.some(({ from }) => isIn(from, path))),
    /** Where the turn's changes have it: a file that is gone was last in the old folder. */
    onDisk(path: string) {
      const move = moves.find(({ to }) => isIn(to, path));
      return move && !snapshots.entry(after, path) ? move.from + path.slice(move.to.length) : path;
    },
  };
}

function findMoves({ snapshots, before, after, changes }: Turn): Move[] {
  const pathsOf = (wanted: DiskChange['kind']) =>
    changes.flatMap(({ path, kind, ignored }) => (kind === wanted && !ignored ? path : []));
  const [deleted, added] = [pathsOf('deleted'), new Set(pathsOf('added'))];
  const missingIn = (snapshot: string, paths: Iterable<string>) =>
    [...new Set(Array.from(paths, (path) => posix.dirname(path)))]
      .filter((folder) => folder !== '.' && !snapshots.entry(snapshot, folder))
      .sort();
  const contentOf = (snapshot: string, path: string) => {
    const entry = snapshots.entry(snapshot, path);
    return entry?.type === 'file' ? entry.hash : undefined;
  };
  const packages = new Packages(new Folder(snapshots, before), []);
  const arrived = missingIn(before, added);
  const moves: Move[] = [];

  for (const from of missingIn(after, deleted)) {
    if (moves.some((move) => isIn(move.from, from))) continue;
    const folder = packages.root.at(from);
    // Tests that only a check around them runs could be moved out of its sight.
    const check = packages
      .in(folder)
      .flatMap(({ checks }) => checks)
      .find((each) => each.folder === folder && runsTests(each));
    if (!check) continue;
    const names = deleted.filter((path) => isIn(from, path)).map((path) => path.slice(from.length));
    const isFree = (to: string) => !moves.some((move) => isIn(move.to, `${to}/`) || isIn(to, move.to));
    const [best] = arrived
      .filter((to) => added.has(`${to}/${check.source}`) && isFree(to))
      .map((to) => {
        const kept = names.filter((name) => added.has(to + name));
        const same = kept.filter((name) => contentOf(before, from + name) === contentOf(after, to + name));
        return { to, same: kept.length > names.length / 2 ? same.length : 0 };
      })
      .sort((a, b) => b.same - a.same);
    if (best?.same) moves.push({ from, to: best.to });
  }
  return moves;
}
