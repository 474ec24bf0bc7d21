import { isUtf8 } from 'node:buffer';
import type { Conflict, UndoResult } from '../contract/undo.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { folderMoves } from '../history/folder-changes.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import type { Plan } from './plan.ts';
import { bytesOf, isAtOrBelow, type Step, type Version } from '../snapshots/version.ts';

const MAX_SHOWN_BYTES = 256 << 10;
const MAX_SHOWN_CONFLICTS = 100;

export const emptyResult = (): UndoResult => ({
  ok: true,
  restored: [],
  removed: [],
  merged: [],
  folders: [],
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
  const files = steps.filter(({ path, git }) => !git && !failed.has(path));
  const isFile = (version: Version) =>
    version !== null && (version.type === 'uncovered' ? version.was : version.type) !== 'folder';
  const written = files.filter(({ to }) => isFile(to)).map(({ path }) => path);
  return {
    ok: !aborts && failed.size === 0,
    restored: written.filter((path) => !plan.merged.has(path)),
    removed: files.filter(({ from, to }) => isFile(from) && !isFile(to)).map(({ path }) => path),
    merged: written.filter((path) => plan.merged.has(path)),
    folders: folderMoves(files.map(({ path, from, to }) => ({ path, before: from, after: to }))).map(
      ({ path }) => path || '.',
    ),
    kept: listed(kept),
    conflicts: aborts ? await describeConflicts(plan) : [],
    failed: listed(failed),
    git: steps.length === 0 ? [] : moved.map(({ change }) => change),
    turns: [],
  };
}

export const listed = (reasons: Map<string, string>) =>
  [...reasons.keys()].sort().map((path) => ({ path: path || '.', reason: reasons.get(path)! }));

async function describeConflicts({ snapshots, planned, conflicts }: Plan): Promise<Conflict[]> {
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
