import { isAbsolute } from 'node:path';
import { type GitSpan, splitGit } from '../git/folders.ts';
import { type EntryChange, sameEntry } from '../snapshots/entry.ts';
import { parentPath } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { databaseFiles, findDatabases } from './databases.ts';
import type { Span, TurnSpans } from '../history/spans.ts';
import { snapshotTree } from '../snapshots/version.ts';

export interface Edit extends EntryChange {
  span: number;
  unknown: boolean;
}

export interface TurnEdits {
  /** What each path went through, oldest first. A database lists all its files, changed or not. */
  byPath: Map<string, Edit[]>;
  /** The database that a path belongs to. */
  units: Map<string, string>;
  /** By span. */
  git: GitSpan[][];
}

export async function turnEdits(snapshots: Snapshots, { spans }: TurnSpans): Promise<TurnEdits> {
  const edits: TurnEdits = { byPath: new Map(), units: new Map(), git: [] };
  const changesBySpan: Map<string, EntryChange>[] = [];
  for (const { before, after } of spans) {
    const { files, repositories } = splitGit(snapshots, before, after, await snapshots.diff(before, after));
    const real = files.filter((change) => !sameEntry(change.before, change.after));
    changesBySpan.push(new Map(real.map((change) => [change.path, change])));
    edits.git.push(repositories);
  }

  const trees = [...new Set(spans.flatMap(({ before, after }) => [before, after]))].map((id) =>
    snapshotTree(snapshots, id),
  );
  const paths = changesBySpan.flatMap((changes) => [...changes.keys()].filter((path) => !isAbsolute(path)));
  for (const database of findDatabases(snapshots.root, paths, trees))
    for (const path of databaseFiles(database)) edits.units.set(path, database);

  for (const [index, changes] of changesBySpan.entries()) {
    const span = spans[index]!;
    const unknown = unknownPaths(span, changes);
    for (const database of new Set(edits.units.values())) {
      const files = databaseFiles(database);
      if (!files.some((path) => changes.has(path))) continue;
      const theirs = files.some((path) => unknown.has(path));
      for (const path of files) {
        changes.set(path, {
          path,
          before: snapshots.entry(span.before, path),
          after: snapshots.entry(span.after, path),
          git: false,
        });
        if (theirs) unknown.add(path);
      }
    }
    for (const [path, { before, after, git }] of changes) {
      const edit = { path, before, after, git, span: index, unknown: unknown.has(path) };
      edits.byPath.set(path, edits.byPath.get(path)?.concat(edit) ?? [edit]);
    }
  }
  return edits;
}

/** Spans name files only. A folder came or went with its files, so it is unknown if all of them are. */
function unknownPaths(span: Span, changes: Map<string, EntryChange>): Set<string> {
  const unknown = new Set(span.unknown);
  if (unknown.size === 0) return unknown;
  const allUnknown = new Map<string, boolean>();
  for (const { path, before, after } of changes.values()) {
    if ([before, after].every((entry) => !entry || entry.type === 'folder')) continue;
    for (let folder = parentPath(path); folder; folder = parentPath(folder))
      allUnknown.set(folder, unknown.has(path) && allUnknown.get(folder) !== false);
  }
  for (const [folder, all] of allUnknown) {
    const change = changes.get(folder);
    if (
      all &&
      change &&
      (change.before ?? change.after)?.type === 'folder' &&
      !(change.before && change.after)
    )
      unknown.add(folder);
  }
  return unknown;
}
