import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import type { Conflict, UndoResult } from '../contract/undo.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { folderMoves } from '../history/folder-changes.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { carryOut } from './journal.ts';
import type { Plan } from './plan.ts';
import { bytesOf, isAtOrBelow, type Version } from '../snapshots/version.ts';

const SPARED_MS = 30 * 24 * 60 * 60 * 1000;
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
});

/** Carries the plan out, unless a conflict or a dry run stops it, and says what came of it. */
export async function conclude(plan: Plan, dryRun = false): Promise<UndoResult> {
  const { snapshots, saved, planned, marks, turns, kept, failed } = plan;
  const aborts = plan.onConflict === 'abort' && plan.conflicts.size > 0;
  const steps = aborts ? [] : planned.steps();
  if (!aborts) for (const [path, { reason }] of plan.conflicts) kept.set(path, reason);

  if (!aborts && !dryRun) {
    if (marks.length > 0)
      for (const { turnId } of turns)
        snapshots.pin(turnId, [saved], { sparedUntilMs: Date.now() + SPARED_MS });
    const journal = { operation: randomBytes(6).toString('hex'), saved, steps, marks, turns };
    for (const [path, reason] of await carryOut(snapshots, journal)) failed.set(path, reason);
  }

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
    git: aborts ? [] : moved.map(({ change }) => change),
  };
}

const listed = (reasons: Map<string, string>) =>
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
