// The hosts of a repository's remotes. A child can add a remote, so one that appears while a child runs never counts.
// Each child leaves a note of the hosts at its start, which also serves if Chimera dies before the child's end.
import { hash } from 'node:crypto';
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chimeraFolders } from '../../platform/paths.ts';
import { liveProcess } from '../../platform/processes/table.ts';
import { ifPresent, namesIn, smallFileText } from '../../platform/real-path.ts';
import { configValues, findRepository } from '../confinement/repository.ts';

const ADDED = 'added';
let notes = 0;

/** Of `https://host/path`, `ssh://user@host:22/path` or `user@host:path`. */
const hostOfRemote = (url: string) =>
  (url.includes('://') ? URL.parse(url)?.hostname : /^(?:[^@/]+@)?([\w.-]+):/.exec(url)?.[1])?.toLowerCase();

function placeOf(workspace: string) {
  const gitFolder = findRepository(workspace)?.gitFolder;
  const hosts = () =>
    configValues(gitFolder ? smallFileText(join(gitFolder, 'config')) : '', '(?:push)?url')
      .flatMap((url) => hostOfRemote(url) ?? [])
      .filter((host) => /^[\w.:[\]-]+$/.test(host));
  return {
    hosts,
    folder: join(chimeraFolders().state, 'remotes', hash('sha256', gitFolder ?? join(workspace, '.git'))),
  };
}

const lines = (file: string) => smallFileText(file).split('\n');

/** Files what has appeared since a note as added. */
function fileAdded(folder: string, note: string, hosts: string[]) {
  const known = [...lines(join(folder, note)), ...lines(join(folder, ADDED))];
  const added = hosts.filter((host) => !known.includes(host));
  if (added.length > 0) appendFileSync(join(folder, ADDED), `${added.join('\n')}\n`);
}

/** For the life of a child. Gives the function to call at its end. */
export function watchRemotes(workspace: string): () => void {
  const { hosts, folder } = placeOf(workspace);
  const note = `${process.pid}-${notes++}`;
  ifPresent(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, note), hosts().join('\n'));
  });
  return () =>
    ifPresent(() => {
      fileAdded(folder, note, placeOf(workspace).hosts());
      rmSync(join(folder, note));
    });
}

export function remoteHosts(workspace: string): string[] {
  const { hosts, folder } = placeOf(workspace);
  const now = hosts();
  const running = namesIn(folder).filter((name) => name !== ADDED);
  // With no note, as on a full disk, nothing says which of them are the user's.
  if (running.length === 0) return [];
  const counted = now.filter((host) => running.every((note) => lines(join(folder, note)).includes(host)));
  for (const note of running.filter((name) => !liveProcess(Number.parseInt(name))))
    ifPresent(() => {
      fileAdded(folder, note, now);
      rmSync(join(folder, note));
    });
  const added = lines(join(folder, ADDED));
  return counted.filter((host) => !added.includes(host));
}
