import { isAbsolute } from 'node:path';
import type { Change } from '../contract/change.ts';
import { type GitSpan, splitGit } from '../git/folders.ts';
import { type EntryChange, sameEntry } from '../snapshots/entry.ts';
import { parentPath } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { NewOperation } from '../store/operations.ts';

export type Author = Change['by'];

/** What one operation did to one path. */
export interface Edit extends EntryChange {
  /** Its place in the range. */
  operation: number;
  by: Author;
}

export interface Changes {
  snapshots: Snapshots;
  operations: NewOperation[];
  /** What each file, link, folder and git setting went through, oldest first. */
  byPath: Map<string, Edit[]>;
  /** What happened to the state of repositories, by operation. */
  git: GitSpan[][];
}

export interface Filter {
  /** Only these exact paths, and no git state. */
  paths?: string[];
  /** Nothing at or below these. */
  except?: string[];
}

const AUTHORS: Record<NewOperation['kind'], Author> = {
  work: 'executor',
  apply: 'executor',
  checks: 'verifier',
  late: 'late',
  undo: 'unknown',
  redo: 'unknown',
  edit: 'unknown',
};

/** Who changed what in a range of operations. Receipts, diffs, blame, undo and apply all read history through this. */
export async function changes(
  snapshots: Snapshots,
  operations: NewOperation[],
  { paths, except }: Filter = {},
): Promise<Changes> {
  const found: Changes = { snapshots, operations, byPath: new Map(), git: [] };
  for (const [position, operation] of operations.entries()) {
    const { before, after } = operation;
    const { files, repositories } = paths
      ? { files: paths.map((path) => entryChange(snapshots, operation, path)), repositories: [] }
      : splitGit(snapshots, before, after, await snapshots.diff(before, after, except));
    const real = files.filter((change) => !sameEntry(change.before, change.after));
    const authorOf = authorsIn(operation, real);
    for (const { path, before, after, git } of real) {
      const edit = { path, before, after, git, operation: position, by: authorOf(path) };
      // By `concat`, since a list that is pushed to has room for 17.
      found.byPath.set(path, found.byPath.get(path)?.concat(edit) ?? [edit]);
    }
    found.git.push(repositories);
  }
  return found;
}

export const entryChange = (
  snapshots: Snapshots,
  { before, after }: Pick<NewOperation, 'before' | 'after'>,
  path: string,
): EntryChange => ({
  path,
  before: snapshots.entry(before, path),
  after: snapshots.entry(after, path),
  git: isAbsolute(path) || /(^|\/)\.git(\/|$)/.test(path),
});

function authorsIn({ kind, others = [], late = [] }: NewOperation, edits: EntryChange[]) {
  const [theirs, afterwards] = [withTheirFolders(others, edits), new Set(late)];
  return (path: string): Author =>
    afterwards.has(path) ? 'late' : theirs.has(path) ? 'unknown' : AUTHORS[kind];
}

/** An operation names files only. A folder came or went with its files, so it is someone else's if all of them are. */
function withTheirFolders(files: string[], edits: EntryChange[]): Set<string> {
  const theirs = new Set(files);
  if (theirs.size === 0) return theirs;
  const isOfFolder = ({ before, after }: EntryChange) =>
    [before, after].every((entry) => !entry || entry.type === 'folder');
  const allTheirs = new Map<string, boolean>();
  for (const { path } of edits.filter((edit) => !isOfFolder(edit)))
    for (let folder = parentPath(path); folder; folder = parentPath(folder))
      allTheirs.set(folder, theirs.has(path) && allTheirs.get(folder) !== false);
  for (const edit of edits)
    if (allTheirs.get(edit.path) && isOfFolder(edit) && !(edit.before && edit.after)) theirs.add(edit.path);
  return theirs;
}

/** Whether a path is ignored, by the rules at the first operation that changed it. */
export function ignoredIn({ snapshots, operations }: Pick<Changes, 'snapshots' | 'operations'>) {
  const tests: ReturnType<Snapshots['ignoreTest']>[] = [];
  return async (path: string) => {
    for (const [index, operation] of operations.entries()) {
      const change = entryChange(snapshots, operation, path);
      if (!sameEntry(change.before, change.after))
        return (tests[index] ??= snapshots.ignoreTest(operation.before, operation.after))(change);
    }
    return false;
  };
}

/** The last snapshot in which a turn's operations read `path`, or with no path, the whole tree. */
export const lastRead = (operations: NewOperation[], path?: string) =>
  operations.findLast(({ only }) => !only || (path !== undefined && only.includes(path)))?.after;
