import { randomBytes } from 'node:crypto';
import { mkdirSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { chimeraFolders } from '../../platform/paths.ts';
import { liveProcess } from '../../platform/processes/table.ts';
import { namesIn } from '../../platform/real-path.ts';

const folder = () => join(chimeraFolders().state, 'writes');

/** With its start time, since process ids are used again. */
const ownerName = (pid: number) => `${pid}-${liveProcess(pid)?.started}`;

export const journalPath = (name: string) => join(folder(), name);

/** A new, empty journal of this process, open for appending. It holds file contents, so only its owner may read it. */
export function createJournal(turnId: string) {
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  const name = [turnId, ownerName(process.pid), randomBytes(4).toString('hex')].join('.');
  return { name, file: openSync(journalPath(name), 'ax', 0o600) };
}

export const removeJournal = (name: string) => rmSync(journalPath(name), { force: true });

/** The journals whose process has died. */
export const abandonedJournals = () =>
  namesIn(folder()).flatMap((name) => {
    const [turnId = '', owner = ''] = name.split('.');
    return owner === ownerName(Number.parseInt(owner)) ? [] : [{ name, turnId }];
  });
