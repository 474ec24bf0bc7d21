import { isUtf8 } from 'node:buffer';
import type { PathReason } from '../contract/error.ts';
import type { FileDiff, FileVersion } from '../contract/undo.ts';
import { notFound } from '../platform/errors.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { contentOf, gitPatch, type PatchSide } from '../git/patch-format.ts';
import { type Entry } from '../snapshots/entry.ts';
import { nameToBytes } from '../snapshots/names.ts';
import { fileHeader, hunkText } from '../platform/text/unified-patch.ts';
import { sentence } from '../platform/sentence.ts';
import { bytesOf } from '../snapshots/version.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { describeFiles, type Diff } from './diff.ts';
import type { FileRename } from './renames.ts';
import { isUndone, type Undone } from './undo-state.ts';

const MAX_SHOWN_BYTES = 2 << 20;
/** A binary patch holds both sides, at 1.3 times their size, and `git apply` refuses a patch of 1 GiB. */
const MAX_PATCHED_BYTES = 256 << 20;
const CHUNK_BYTES = 64 << 10;

export interface PatchOptions {
  includeIgnored?: boolean;
  includeSecrets?: boolean;
  /** Also what others changed. */
  all?: boolean;
}

/** A diff as a patch that `git apply` accepts, and what it leaves out. */
export async function toPatch(
  diff: Diff,
  { includeIgnored, includeSecrets, all }: PatchOptions,
): Promise<{ patch: AsyncIterable<Uint8Array>; omitted: PathReason[] }> {
  const { snapshots } = diff;
  const entries = new Map(diff.entries.map((entry) => [entry.path, entry]));
  const reasons = new Map<string, string>();
  for (const { path, ignored } of await snapshots.compare(diff.before, diff.after, {
    countsLines: false,
    among: diff.others,
  }))
    reasons.set(path, ignored ? 'ignored' : 'others');

  const files = new Map<string, { before: PatchSide; after: PatchSide; rename?: FileRename }>();
  for (const { path, ignored, by, rename } of await describeFiles(diff, { countsLines: false })) {
    const { before, after } = entries.get(path)!;
    // Asking for secret files is enough, though most of them are ignored too.
    const secret = isSecretFile(path);
    if (secret && !includeSecrets) reasons.set(path, 'secret');
    else if (!secret && ignored && !includeIgnored) reasons.set(path, 'ignored');
    else if (by === 'unknown' && !all) reasons.set(path, 'others');
    else if (before?.type === 'uncovered' || after?.type === 'uncovered') reasons.set(path, 'uncovered');
    else if (isTooLarge(before, after)) reasons.set(path, 'large');
    else files.set(path, { before: asSide(before), after: asSide(after), rename });
  }
  const omitted = [...reasons.keys()].sort().map((path) => ({ path, reason: reasons.get(path)! }));
  async function* patch() {
    let [chunks, bytes] = [[] as Buffer[], 0];
    for (const [path, { before, after, rename }] of files) {
      // Where one end of a rename is left out, the other is an addition or a deletion.
      const renamed = rename && files.has(rename.from) && files.has(rename.to) ? rename : undefined;
      if (renamed?.from === path) continue;
      for await (const chunk of gitPatch(snapshots, path, renamed?.before ?? before, after, renamed?.from)) {
        chunks.push(chunk);
        if ((bytes += chunk.length) < CHUNK_BYTES) continue;
        yield chunks.length > 1 ? Buffer.concat(chunks) : chunk;
        [chunks, bytes] = [[], 0];
      }
    }
    if (bytes > 0) yield Buffer.concat(chunks);
  }
  return { patch: patch(), omitted };
}

function isTooLarge(before: Entry | null, after: Entry | null) {
  if (before?.type === 'file' && after?.type === 'file' && before.hash === after.hash) return false;
  return [before, after].some((entry) => entry?.type === 'file' && entry.size > MAX_PATCHED_BYTES);
}

/** One file's change, for reading. Undo numbers hunks in the order of this patch. */
export async function fileDiff(diff: Diff, path: string, undone: Undone | null): Promise<FileDiff> {
  const { snapshots } = diff;
  const { before, after } = changedFile(diff, path);
  const state = {
    path,
    before: describeVersion(before),
    after: describeVersion(after),
    undone: isUndone(undone),
    undone_hunks: undone?.hunks ?? [],
  };
  if (isSecretFile(path)) return { ...state, patch: null, withheld: 'secret' };
  if (Math.max(before?.size ?? 0, after?.size ?? 0) > MAX_SHOWN_BYTES)
    return { ...state, patch: null, withheld: 'large' };
  const sides = [await sideBytes(snapshots, before), await sideBytes(snapshots, after)];
  if (sides.some((bytes) => bytes?.includes(0))) return { ...state, patch: null, withheld: 'binary' };

  // Compared as bytes, as undo does, and only then decoded.
  const [was = '', is = ''] = sides.map((bytes) => bytes?.toString('latin1'));
  const hunks = Buffer.from(hunkText(was, is), 'latin1');
  const text = hunks.toString(isUtf8(hunks) ? 'utf8' : 'latin1');
  if (state.undone) state.undone_hunks = Array.from(text.match(/(^|\n)@@ /g) ?? [], (_, index) => index);
  return {
    ...state,
    before: describeVersion(before, was),
    after: describeVersion(after, is),
    patch: fileHeader(nameToBytes(path), before !== null, after !== null) + text,
    withheld: null,
  };
}

/** What a patch for reading does not show. */
function describeVersion(side: PatchSide, text = ''): FileVersion | null {
  if (side?.type !== 'file') return side && { type: 'link', target: side.target };
  const [crlf, lf] = [text.includes('\r\n'), /(?<!\r)\n/.test(text)];
  return { type: 'file', mode: side.mode, line_ends: crlf ? (lf ? 'mixed' : 'crlf') : lf ? 'lf' : null };
}

export const changesFile = ({ entries }: Diff, path: string) =>
  entries.some((entry) => entry.path === path && (asSide(entry.before) || asSide(entry.after)));

/** The diff of a folder that a receipt lists as one entry. The folder is undone when every file in it is. */
export function folderDiff({ entries }: Diff, path: string, undone: Map<string, Undone>): FileDiff {
  const files = entries.filter(
    (entry) => entry.path.startsWith(`${path}/`) && (asSide(entry.before) || asSide(entry.after)),
  );
  if (files.length === 0) throw notInTurn(path);
  const whole = files.every((file) => isUndone(undone.get(file.path)));
  return {
    path,
    patch: null,
    withheld: 'folder',
    before: null,
    after: null,
    undone: whole,
    undone_hunks: [],
  };
}

/** A changed file as it was or as the turn left it. null where there is none, and for a secret one. */
export function fileSide(diff: Diff, path: string, side: 'before' | 'after') {
  const file = changedFile(diff, path)[side];
  return file && !isSecretFile(path) ? contentOf(diff.snapshots, file) : null;
}

const asSide = (entry: Entry | null): PatchSide =>
  entry?.type === 'file' || entry?.type === 'link' ? entry : null;

const sideBytes = async (snapshots: Snapshots, side: PatchSide) =>
  side && (side.type === 'link' ? nameToBytes(side.target) : bytesOf(snapshots, side));

function changedFile({ entries }: Diff, path: string) {
  const ends = entries.find((entry) => entry.path === path);
  const [before, after] = [asSide(ends?.before ?? null), asSide(ends?.after ?? null)];
  if (before || after) return { before, after };
  throw notInTurn(path);
}

const notInTurn = (path: string) =>
  notFound('path_not_in_turn', sentence`The turn changed no file ${path}.`, 'Name a path from its receipt.');
