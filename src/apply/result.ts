import { isUtf8 } from 'node:buffer';
import type { Conflict, UndoResult } from '../contract/undo.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { folderMoves } from '../history/folder-changes.ts';
import { findRenames, oldFolderOf } from '../history/renames.ts';
import type { Entry } from '../snapshots/entry.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { conflictVersion } from './conflict-version.ts';
import { wholeRename } from './disk/renames.ts';
import type { Plan } from './plan.ts';
import { bytesOf, isAtOrBelow, type Step, type Version } from '../snapshots/version.ts';

const MAX_SHOWN_BYTES = 256 << 10;
const MAX_SHOWN_CONFLICTS = 100;

export const emptyResult = (): UndoResult => ({
  ok: true,
  restored: [],
  removed: [],
  merged: [],
  renamed: [],
  folders: [],
  inferred: [],
  kept: [],
  conflicts: [],
  failed: [],
  git: [],
  turns: [],
});

/** What came of a plan's `steps`, or in a dry run would. */
export async function describeResult(plan: Plan, steps: Step[], aborts: boolean): Promise<UndoResult> {
  const { kept, failed } = plan;
  const failedInGit = steps.filter(({ path, git }) => git && failed.has(path));
  const moved = plan.git.filter(({ needs }) => !failedInGit.some(({ path }) => isAtOrBelow(needs, path)));
  const taken = steps.filter(({ path, git }) => !git && !failed.has(path));
  const files = taken.filter(({ whole }) => !whole);
  const isFile = (version: Version) =>
    version !== null && (version.type === 'uncovered' ? version.was : version.type) !== 'folder';
  const written = files.filter(({ to }) => isFile(to)).map(({ path }) => path);
  const conflicts = aborts ? await describeConflicts(plan) : [];
  const result: UndoResult = {
    ok: !aborts && failed.size === 0,
    restored: written.filter((path) => !plan.merged.has(path)),
    removed: files.filter(({ from, to }) => isFile(from) && !isFile(to)).map(({ path }) => path),
    merged: written.filter((path) => plan.merged.has(path)),
    renamed: await renamedBy(taken),
    folders: folderMoves(taken.map(asChange))
      .filter(({ whole }) => !whole)
      .map(({ path }) => path || '.'),
    inferred: [],
    kept: listed(kept),
    conflicts,
    ...(aborts && { seen: conflicts.map(({ path }) => conflictVersion(plan.planned.disk, path)) }),
    failed: listed(failed),
    git: steps.length === 0 ? [] : moved.map(({ change }) => change),
    turns: [],
  };
  const whole = wholeRename(taken);
  if (!whole) return result;
  const inside = contentsOf(plan.snapshots, plan.planned.disk.entry(whole.from)!);
  const adding = (paths: string[], folder: string, more: string[]) => {
    const added = more.map((path) => folder + path);
    return paths.length > 0 ? paths.concat(added).sort() : added;
  };
  return {
    ...result,
    restored: adding(result.restored, whole.to, inside.files),
    removed: adding(result.removed, whole.from, inside.files),
    folders: [whole.from, whole.to]
      .reduce((paths, end) => adding(paths, end, inside.emptyFolders), result.folders)
      .sort(),
  };
}

const asChange = ({ path, from, to, whole }: Step) => ({ path, before: from, after: to, whole });

/** The files and the empty folders in a folder that moved as a whole, from the slash after its name. */
function contentsOf(snapshots: Snapshots, top: Entry) {
  const [files, emptyFolders] = [[] as string[], [] as string[]];
  function visit(path: string, entry: Entry) {
    if (entry.type !== 'folder') files.push(path);
    else if (entry.entries === 0) emptyFolders.push(path);
    else for (const child of snapshots.children(entry)) visit(`${path}/${child.name}`, child);
  }
  visit('', top);
  return { files: files.sort(), emptyFolders };
}

async function renamedBy(steps: Step[]): Promise<UndoResult['renamed']> {
  const renamed = new Map<string, string>();
  const whole = wholeRename(steps);
  if (whole) renamed.set(`${whole.from}/`, `${whole.to}/`);
  for (const file of await findRenames(steps.map(asChange))) {
    if (file.folder) renamed.set(`${oldFolderOf(file)}/`, `${file.folder}/`);
    else renamed.set(file.from, file.to);
  }
  return [...renamed.keys()].sort().map((from) => ({ from, to: renamed.get(from)! }));
}

export const listed = (reasons: Map<string, string>) =>
  [...reasons.keys()].sort().map((path) => ({ path: path || '.', reason: reasons.get(path)! }));

async function describeConflicts(plan: Plan): Promise<Conflict[]> {
  const { snapshots, planned } = plan;
  const conflicts = new Map([...plan.overwritten, ...plan.conflicts]);
  const described: Conflict[] = [];
  for (const path of [...conflicts.keys()].sort()) {
    const { reason, target } = conflicts.get(path)!;
    // A repository's config can hold a token in a remote's address.
    const hidden =
      isSecretFile(path) || /(^|\/)\.git\//.test(path) || described.length >= MAX_SHOWN_CONFLICTS;
    const sides = hidden
      ? []
      : [await shownText(snapshots, planned.disk.entry(path)), await shownText(snapshots, target)];
    const [current, wanted] = sides;
    described.push(
      current === undefined || wanted === undefined
        ? { path, reason }
        : { path, reason, current, target: wanted },
    );
  }
  return described;
}

/** null for nothing there; undefined for what cannot be shown as text. */
async function shownText(snapshots: Snapshots, version: Version) {
  if (!version) return null;
  if (version.type !== 'file' || version.size > MAX_SHOWN_BYTES) return undefined;
  const bytes = await bytesOf(snapshots, version).catch(() => undefined);
  return bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}
