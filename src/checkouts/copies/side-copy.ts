import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { repointFiles } from './repoint.ts';
import { claimScratch } from './scratch.ts';

/** Runs `use` on a plain copy of a snapshot. `mounted`: the sandbox will put it at the workspace's path. */
export async function withSideCopy<T>(
  snapshots: Snapshots,
  snapshot: SnapshotId,
  { mounted }: { mounted: boolean },
  use: (folder: string) => Promise<T>,
): Promise<T> {
  await using scratch = claimScratch();
  const folder = await writeOut(snapshots, snapshot, scratch.folder);
  if (!mounted) await repointFiles(snapshots, snapshot, folder);
  return await use(folder);
}

/** Under the workspace's own name, which some tools take for the project's. */
async function writeOut(snapshots: Snapshots, snapshot: SnapshotId, parent: string) {
  const folder = join(parent, basename(snapshots.root));
  mkdirSync(parent, { recursive: true });
  await snapshots.writeOut(snapshot, folder);
  return folder;
}
