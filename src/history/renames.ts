// Finds which of the paths that went and came are one file or folder under a new name.
import type { EntryChange, FileEntry, LinkEntry } from '../snapshots/entry.ts';
import { nameOf, parentPath } from '../snapshots/names.ts';

export interface FileRename {
  from: string;
  to: string;
  before: FileEntry | LinkEntry;
  after: FileEntry | LinkEntry;
  /** The new path of the renamed folder that it came with. */
  folder?: string;
}

type PathChange = Omit<EntryChange, 'git'>;
type Read = (file: FileEntry) => Promise<Buffer | null>;

interface Side {
  path: string;
  entry: FileEntry | LinkEntry;
}

/** As in git, an edited file is a rename if half of it is the same. */
const LEAST_SHARE = 0.5;
const MOST_COMPARED_FILES = 200;
const MOST_COMPARED_BYTES = 256 << 10;

/**
 * The renamed files among `changes`, which hold the folders too, parents first. A path that exists on both sides
 * is no end of a rename. Without `read`, an edited file is known only by its place in a renamed folder.
 */
export async function findRenames(changes: readonly PathChange[], read?: Read): Promise<FileRename[]> {
  const { carried, rest } = takeIntactFolders(changes);
  const pairs = new Pairs(rest);
  // A file system gives a deleted file's inode to the next new file, so the inode alone proves nothing.
  pairs.matchBy(
    ({ entry }) => entry.ino,
    (a, b) => a.mtimeMs === b.mtimeMs && contentOf(a) === contentOf(b),
  );
  pairs.matchBy(({ entry }) => entry.size > 0 && `${contentOf(entry)}/${entry.name}`);
  pairs.matchBy(({ entry }) => entry.size > 0 && contentOf(entry));
  if (read) await matchSimilar(pairs, read);
  if (pairs.found.length === 0) return carried;

  const folders = renamedFolders(rest, pairs.found);
  const destinationOf = destinations(folders);
  for (const side of pairs.gone.values()) {
    const arrived = pairs.arrived.get(destinationOf(side.path)?.path ?? '');
    if (arrived?.entry.type === side.entry.type) pairs.join(side, arrived);
  }
  for (const rename of pairs.found) {
    const destination = destinationOf(rename.from);
    if (destination?.path === rename.to) rename.folder = destination.folder;
  }
  return carried.concat(pairs.found);
}

/** The path that the folder of a rename had. */
export const oldFolderOf = ({ from, to, folder }: FileRename) => from.slice(0, folder!.length - to.length);

const contentOf = (entry: Side['entry']) => (entry.type === 'file' ? entry.hash : `->${entry.target}`);

/**
 * A folder that went and came with the same record has the same entries after it in both places, so its files pair
 * up in order. One inside a folder that went is left for later, since that one may have been renamed.
 */
function takeIntactFolders(changes: readonly PathChange[]) {
  const gone = new Map<string, number>();
  const gonePaths = new Set<string>();
  changes.forEach(({ path, before, after }, at) => {
    if (before?.type !== 'folder' || after) return;
    if (before.entries > 0 && !gonePaths.has(parentPath(path))) gone.set(before.hash, at);
    gonePaths.add(path);
  });
  const carried: FileRename[] = [];
  const taken = new Uint8Array(changes.length);
  changes.forEach(({ path: folder, before, after }, at) => {
    const start = !before && after?.type === 'folder' && !taken[at] ? gone.get(after.hash) : undefined;
    if (start === undefined || taken[start] || after?.type !== 'folder') return;
    const [left, arrived] = [start, at].map((top) => changes.slice(top + 1, top + 1 + after.entries)) as [
      PathChange[],
      PathChange[],
    ];
    const isPair = (change: PathChange, i: number) =>
      !change.after && !arrived[i]?.before && change.before === arrived[i]?.after;
    if (left.length < after.entries || !left.every(isPair)) return;
    left.forEach(({ path: from, before: entry }, i) => {
      if (entry?.type === 'file' || entry?.type === 'link')
        carried.push({ from, to: arrived[i]!.path, before: entry, after: entry, folder });
    });
    for (const top of [start, at]) taken.fill(1, top, top + 1 + after.entries);
  });
  return { carried, rest: changes.filter((_, at) => !taken[at]) };
}

/** The renames found so far, and the files that went or came and are in none of them. */
class Pairs {
  readonly found: FileRename[] = [];
  readonly gone = new Map<string, Side>();
  readonly arrived = new Map<string, Side>();

  constructor(changes: readonly PathChange[]) {
    for (const { path, before, after } of changes) {
      const entry = before ?? after;
      if ((before && after) || (entry?.type !== 'file' && entry?.type !== 'link')) continue;
      (before ? this.gone : this.arrived).set(path, { path, entry });
    }
  }

  join(from: Side, to: Side) {
    this.gone.delete(from.path);
    this.arrived.delete(to.path);
    this.found.push({ from: from.path, to: to.path, before: from.entry, after: to.entry, folder: undefined });
  }

  /** Files that share a key are paired in the order of their paths. */
  matchBy(
    keyOf: (side: Side) => string | number | false,
    fits: (before: Side['entry'], after: Side['entry']) => boolean = () => true,
  ) {
    if (this.gone.size === 0 || this.arrived.size === 0) return;
    const waiting = Map.groupBy([...this.gone.values()].reverse(), keyOf);
    waiting.delete(false);
    for (const side of this.arrived.values()) {
      const candidates = waiting.get(keyOf(side));
      if (candidates?.length && fits(candidates.at(-1)!.entry, side.entry))
        this.join(candidates.pop()!, side);
    }
  }
}

/** Compares each file that went with each that came, or, where they are many, with those of its name or inode. */
async function matchSimilar(pairs: Pairs, read: Read) {
  const comparable = (sides: Map<string, Side>) =>
    [...sides.values()].filter(
      (side): side is Side & { entry: FileEntry } =>
        side.entry.type === 'file' && !side.entry.binary && side.entry.size <= MOST_COMPARED_BYTES,
    );
  let [gone, arrived] = [comparable(pairs.gone), comparable(pairs.arrived)];
  if (gone.length + arrived.length > MOST_COMPARED_FILES) {
    const related = (sides: typeof gone, others: typeof gone) => {
      const keys = new Set(others.flatMap(({ entry }) => [entry.name, entry.ino]));
      return sides
        .filter(({ entry }) => keys.has(entry.name) || keys.has(entry.ino))
        .slice(0, MOST_COMPARED_FILES / 2);
    };
    [gone, arrived] = [related(gone, arrived), related(arrived, gone)];
  }
  const lines = new Map<FileEntry, Map<string, number>>();
  const linesOf = async (file: FileEntry) =>
    lines.get(file) ?? lines.set(file, bytesByLine(await read(file))).get(file)!;
  const candidates: { from: Side; to: Side; share: number }[] = [];
  for (const from of gone) {
    for (const to of arrived) {
      const larger = Math.max(from.entry.size, to.entry.size, 1);
      if (Math.min(from.entry.size, to.entry.size) < LEAST_SHARE * larger) continue;
      const share = sharedBytes(await linesOf(from.entry), await linesOf(to.entry)) / larger;
      if (share >= LEAST_SHARE) candidates.push({ from, to, share });
    }
  }
  for (const { from, to } of candidates.sort((a, b) => b.share - a.share))
    if (pairs.gone.has(from.path) && pairs.arrived.has(to.path)) pairs.join(from, to);
}

function bytesByLine(content: Buffer | null) {
  const bytes = new Map<string, number>();
  for (const line of content?.toString('latin1').split(/(?<=\n)/) ?? [])
    bytes.set(line, (bytes.get(line) ?? 0) + line.length);
  return bytes;
}

function sharedBytes(a: Map<string, number>, b: Map<string, number>) {
  let shared = 0;
  for (const [line, bytes] of a) shared += Math.min(bytes, b.get(line) ?? 0);
  return shared;
}

/**
 * Old path to new, for each outermost folder that went while another came, where that one has its inode
 * and one of its files, or else most of its files, under the same names.
 */
function renamedFolders(changes: readonly PathChange[], renames: FileRename[]): Map<string, string> {
  const gone = new Map<string, { ino: number; files: number; votes: Map<string, number> }>();
  const arrived = new Map<string, number>();
  for (const { path, before, after } of changes) {
    if (before?.type === 'folder' && !after) gone.set(path, { ino: before.ino, files: 0, votes: new Map() });
    else if (after?.type === 'folder' && !before) arrived.set(path, after.ino);
  }
  for (const [folder, files] of Map.groupBy(
    changes.filter(({ before }) => before && before.type !== 'folder'),
    ({ path }) => parentPath(path),
  ))
    for (let at = folder; gone.has(at); at = parentPath(at)) gone.get(at)!.files += files.length;
  const namesakes = renames.filter(({ from, to }) => nameOf(from) === nameOf(to));
  for (const [folder, moved] of Map.groupBy(namesakes, ({ from }) => parentPath(from))) {
    for (const [target, { length }] of Map.groupBy(moved, ({ to }) => parentPath(to))) {
      for (let [from, to] = [folder, target]; gone.has(from) && arrived.has(to);) {
        const { votes } = gone.get(from)!;
        votes.set(to, (votes.get(to) ?? 0) + length);
        if (nameOf(from) !== nameOf(to)) break;
        [from, to] = [parentPath(from), parentPath(to)];
      }
    }
  }

  const folders = new Map<string, string>();
  const taken = new Set<string>();
  const inside = new Set<string>();
  for (const [from, { ino, files, votes }] of gone) {
    const outer = parentPath(from);
    if (folders.has(outer) || inside.has(outer)) inside.add(from);
    else {
      const [to] =
        votes
          .entries()
          .find(([to, count]) => !taken.has(to) && (arrived.get(to) === ino || count > files / 2)) ?? [];
      if (to === undefined) continue;
      folders.set(from, to);
      taken.add(to);
    }
  }
  return folders;
}

/** Gives where the renamed folder around a path has taken it. */
function destinations(folders: Map<string, string>) {
  const around = new Map<string, string | undefined>([['', undefined]]);
  const renamedAround = (folder: string): string | undefined => {
    if (!around.has(folder))
      around.set(folder, folders.has(folder) ? folder : renamedAround(parentPath(folder)));
    return around.get(folder);
  };
  return (path: string) => {
    const from = renamedAround(parentPath(path));
    if (from === undefined) return undefined;
    const folder = folders.get(from)!;
    return { folder, path: folder + path.slice(from.length) };
  };
}
