// A running estimate of the size of all stores, so that a turn can tell whether gc is due without
// measuring them. Each line is a time and a number of bytes; gc starts it afresh with the true size.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chimeraFolders } from '../../platform/paths.ts';

export const storesFolder = () => join(chimeraFolders().state, 'snapshots');

const estimateFile = () => join(storesFolder(), 'ledger');

export const noteGrowth = (bytes: number) =>
  appendFileSync(estimateFile(), `${Date.now()} ${bytes}\n`, { mode: 0o600 });

export const restartSizeEstimate = (bytes: number) =>
  writeFileSync(estimateFile(), `${Date.now()} ${bytes}\n`, { mode: 0o600 });

export function readSizeEstimate(): { sinceMs: number; bytes: number } {
  if (!existsSync(estimateFile())) return { sinceMs: Date.now(), bytes: 0 };
  const lines = readFileSync(estimateFile(), 'utf8')
    .split('\n')
    .map((line) => line.split(' ').map(Number));
  return { sinceMs: lines[0]![0] || 0, bytes: lines.reduce((sum, [, bytes]) => sum + (bytes || 0), 0) };
}
