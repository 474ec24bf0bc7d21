import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { StoreLimits } from '../../contract/config.ts';
import { isGone } from '../scan/read-files.ts';
import { storesFolder } from './size-estimate.ts';

export const DAY_MS = 86_400_000;

export const storeLimits = (given: Partial<StoreLimits>): StoreLimits => ({
  quota_bytes: 20e9,
  keep_days: 30,
  ...given,
});

export const storeFolders = () =>
  existsSync(storesFolder())
    ? readdirSync(storesFolder(), { withFileTypes: true })
        .filter((entry) => entry.isDirectory())
        .map(({ name }) => join(storesFolder(), name))
    : [];

/** What removing it would free. A git object that its repository still has takes no room of ours. */
export function ownBytes(path: string): number {
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return stats.nlink === 1 ? stats.size : 0;
    return readdirSync(path).reduce((sum, name) => sum + ownBytes(join(path, name)), 0);
  } catch (error) {
    if (isGone(error)) return 0;
    throw error;
  }
}
