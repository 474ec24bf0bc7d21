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

/** What this process has added up already. A busy day leaves tens of thousands of lines. */
let summed = { start: '', length: 0, bytes: 0 };

export function readSizeEstimate(): { sinceMs: number; bytes: number } {
  if (!existsSync(estimateFile())) return { sinceMs: Date.now(), bytes: 0 };
  const content = readFileSync(estimateFile());
  const first = content.toString('latin1', 0, content.indexOf('\n'));
  const start = `${estimateFile()} ${first}`;
  if (summed.start !== start) summed = { start, length: 0, bytes: 0 };
  const length = content.lastIndexOf('\n') + 1;
  for (const line of content.toString('latin1', summed.length, length).split('\n'))
    summed.bytes += Number(line.split(' ')[1]) || 0;
  summed.length = length;
  return { sinceMs: parseInt(first) || 0, bytes: summed.bytes };
}
