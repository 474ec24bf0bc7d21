import { posix } from 'node:path';
import type { DiskChange, SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { normalizeText } from '../manifest.ts';
import type { ChosenChecks } from '../pin.ts';

export interface TurnFiles {
  checks: ChosenChecks;
  snapshots: Snapshots;
  before: SnapshotId;
  after: SnapshotId;
  changes: DiskChange[];
  signal: AbortSignal;
}

export const LARGEST_READ = 4 * 2 ** 20;

/** null for a missing file, a link, or one too large to be judged by its text. */
export async function readText(
  turn: TurnFiles,
  side: 'before' | 'after',
  path: string,
): Promise<string | null> {
  const entry = turn.snapshots.entry(turn[side], path);
  if (entry?.type !== 'file' || entry.size > LARGEST_READ) return null;
  return normalizeText((await turn.snapshots.readFile(turn[side], path))!.toString());
}

/** The path of `name` in each folder where a check runs. */
export const inCheckedFolders = ({ checks }: TurnFiles, name: string) =>
  checks.folders.map((folder) => posix.join(folder, name));

export const readBoth = (turn: TurnFiles, path: string) =>
  Promise.all([readText(turn, 'before', path), readText(turn, 'after', path)]);
