import { authorOf } from '../client/change-rows.ts';
import type { DiskChange } from '../snapshots/file-changes.ts';
import { type EntryChange, sameEntry, type SnapshotId } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { LineCounts } from '../snapshots/line-count.ts';
import { bytesOf } from '../snapshots/version.ts';
import type { NewOperation } from '../store/operations.ts';
import type { Store } from '../store/store.ts';
import { type Author, changes, type Edit, type Filter, lastRead } from './changes.ts';
import { hunksOf } from './hunks.ts';
import { netChange } from './net-change.ts';
import { type FileRename, findRenames } from './renames.ts';
import { readUndone, type Undone } from './undo-state.ts';

export interface NetEntry extends EntryChange {
  by: Author;
}

/** A range of history with each path once. */
export interface Diff {
  snapshots: Snapshots;
  /** The trees at its ends, whose ignore rules hold for it. */
  before: SnapshotId;
  after: SnapshotId;
  /** Files, links and folders. */
  entries: NetEntry[];
  /** Changes by others that `entries` leaves out. */
  others: EntryChange[];
}

const isOwn = ({ by }: Edit) => by !== 'unknown';
const isAgents = ({ by }: Edit) => by === 'executor' || by === 'late';
const differs = ({ before, after }: Pick<EntryChange, 'before' | 'after'>) => !sameEntry(before, after);
const whole = (edits: Edit[]): NetEntry => ({
  ...edits[0]!,
  after: edits.at(-1)!.after,
  by: authorOf(edits),
});

/** One path of a turn, as its receipt and its patch have it: the turn's own edits, or where it made none, those of others. */
export async function netEntry(snapshots: Snapshots, edits: Edit[]): Promise<NetEntry> {
  const own = edits.filter(isOwn);
  if (own.length === 0 || edits.length === 1) return whole(edits);
  const net = { ...whole(own), ...(await netChange(snapshots, own)) };
  return differs(net) || own.length === edits.length ? net : { ...whole(edits), by: 'unknown' };
}

/** What a turn's operations did, whatever was undone since. With `all`, the edits of others count as the turn's. */
export async function turnDiff(
  snapshots: Snapshots,
  start: SnapshotId,
  operations: NewOperation[],
  { all = false, paths }: { all?: boolean } & Filter = {},
): Promise<Diff> {
  const diff: Diff = {
    snapshots,
    before: start,
    after: lastRead(operations) ?? start,
    entries: [],
    others: [],
  };
  for (const edits of (await changes(snapshots, operations, { paths })).byPath.values()) {
    if (edits[0]!.git) continue;
    const net = edits.length === 1 ? edits[0]! : all ? whole(edits) : await netEntry(snapshots, edits);
    if (differs(net)) diff.entries.push(net);
    if (!all && net.by !== 'unknown' && !edits.every(isOwn)) diff.others.push(whole(edits));
  }
  return storeComposed(diff);
}

/** The agents' changes in `turns` that are not undone and that `end` still holds. With `all`, all that differs. */
export async function rangeDiff(
  store: Store,
  snapshots: Snapshots,
  {
    turns,
    start,
    end,
  }: { turns: { seq: number; operations: NewOperation[] }[]; start: SnapshotId; end: SnapshotId },
  { all = false, paths }: { all?: boolean } & Filter = {},
): Promise<Diff> {
  const standing = await standingByPath(store, snapshots, turns, { paths });
  const diff: Diff = { snapshots, before: start, after: end, entries: [], others: [] };
  const net = new Map<string, NetEntry>();
  for (const [path, edits] of standing)
    net.set(path, { ...whole(edits), ...(await netChange(snapshots, edits, snapshots.entry(end, path))) });
  if (!all) diff.entries = net.values().filter(differs).toArray();
  for (const [path, [edit]] of (
    await changes(snapshots, [{ kind: 'edit', before: start, after: end }], { paths })
  ).byPath) {
    const own = net.get(path);
    if (edit!.git) continue;
    if (all) diff.entries.push({ ...edit!, by: own && differs(own) ? own.by : 'unknown' });
    else if (!own || !sameEntry(own.before, edit!.before) || !sameEntry(own.after, edit!.after))
      diff.others.push(edit!);
  }
  return storeComposed(diff);
}

/** The agents' edits of files in `turns` that are not undone, oldest first. */
export async function standingByPath(
  store: Store,
  snapshots: Snapshots,
  turns: { seq: number; operations: NewOperation[] }[],
  filter?: Filter,
) {
  const standing = new Map<string, Edit[]>();
  for (const { seq, operations } of turns) {
    const undone = readUndone(store, seq);
    for (const [path, edits] of (await changes(snapshots, operations, filter)).byPath) {
      const left = edits[0]!.git ? [] : await standingEdits(snapshots, edits, undone.get(path));
      if (standing.has(path)) standing.get(path)!.push(...left);
      else if (left.length > 0) standing.set(path, left);
    }
  }
  return standing;
}

async function standingEdits(
  snapshots: Snapshots,
  edits: Edit[],
  undone: Undone | undefined,
): Promise<Edit[]> {
  const left = edits.filter((edit) => isAgents(edit) && !undone?.operations?.includes(edit.operation));
  if (left.length === 0 || !undone?.hunks?.length) return left;
  const { before, after } = await netEntry(snapshots, edits);
  return [
    { ...left[0]!, before, after: await (await hunksOf(snapshots, before, after)).without(undone.hunks) },
  ];
}

/** A side that was composed from several versions is put in the store, so that it reads like any other. */
async function storeComposed(diff: Diff): Promise<Diff> {
  for (const side of ['before', 'after'] as const) {
    const composed = diff.entries.filter((entry) => entry[side] && 'base64' in entry[side]);
    if (composed.length > 0)
      await diff.snapshots.withEntries(
        diff[side],
        new Map(composed.map((entry) => [entry.path, entry[side]])),
      );
  }
  return diff;
}

export interface AuthoredChange extends DiskChange {
  by: Author;
  /** On both ends of a rename. */
  rename?: FileRename;
  /** On the new end of a rename that also changed the file. */
  renameEdit?: LineCounts;
}

/** The files and links of a diff, sorted by path, with their kinds, line counts and renames. */
export async function describeFiles(
  { snapshots, before, after, entries }: Diff,
  { countsLines = true } = {},
): Promise<AuthoredChange[]> {
  const compare = (among: EntryChange[]) => snapshots.compare(before, after, { countsLines, among });
  const files = (await compare(entries)) as AuthoredChange[];
  const byPath = new Map<string, AuthoredChange>();
  for (const file of files) byPath.set(file.path, file);
  for (const { path, by } of entries) {
    const file = byPath.get(path);
    if (file) file.by = by;
  }

  const edited: EntryChange[] = [];
  for (const rename of await findRenames(entries, (file) => bytesOf(snapshots, file).catch(() => null))) {
    const [left, arrived] = [byPath.get(rename.from)!, byPath.get(rename.to)!];
    // Undo takes back each author's changes apart.
    if (left.by !== arrived.by) continue;
    left.rename = arrived.rename = rename;
    if (!sameEntry(rename.before, rename.after)) edited.push({ ...rename, path: rename.to, git: false });
  }
  for (const { path, added, removed } of await compare(edited))
    byPath.get(path)!.renameEdit = { added, removed };
  return files;
}
