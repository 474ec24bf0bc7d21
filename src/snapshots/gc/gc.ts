import { existsSync } from 'node:fs';
import type { StoreLimits } from '../../contract/config.ts';
import type { Doctor, GcResult } from '../../contract/doctor.ts';
import { readSizeEstimate, storesFolder } from './size-estimate.ts';
import { indexFile, SnapshotStore } from '../store.ts';
import { DAY_MS, ownBytes, storeFolders, storeLimits } from './usage.ts';

const WAIT_MS = 5000;

async function collect(limits: Partial<StoreLimits>, waitMs: number) {
  const { Collection } = await import('./collect.ts');
  return new Collection(storeLimits(limits), waitMs).run();
}

/** Expires turns by age and then by quota, oldest first, and frees what only they needed. */
export const collectGarbage = (limits: Partial<StoreLimits>): Promise<GcResult> => collect(limits, WAIT_MS);

/** Collects once a day, and whenever the store may be past its quota. Otherwise it reads one small file. */
export async function collectIfDue(limits: Partial<StoreLimits>): Promise<GcResult | null> {
  const { sinceMs, bytes } = readSizeEstimate();
  const isDue = bytes > storeLimits(limits).quota_bytes || Math.abs(Date.now() - sinceMs) > DAY_MS;
  return isDue ? collect(limits, 0) : null;
}

export function storeSizes(limits: Partial<StoreLimits>): Doctor['store'] {
  const workspaces = storeFolders()
    .map((folder) => ({ bytes: ownBytes(folder), path: workspaceOf(folder) ?? folder }))
    .sort((a, b) => b.bytes - a.bytes);
  const bytes = workspaces.reduce((sum, workspace) => sum + workspace.bytes, 0);
  return { path: storesFolder(), bytes, quota_bytes: storeLimits(limits).quota_bytes, workspaces };
}

function workspaceOf(folder: string) {
  if (!existsSync(indexFile(folder))) return undefined;
  try {
    const store = new SnapshotStore(folder);
    using _ = store.db;
    return store.note<string>('root');
  } catch {
    // A damaged store still takes room, and is listed under its own folder.
    return undefined;
  }
}
