// The hosts of a repository's remotes. A child can add a remote, so one that appears while a child runs never counts.
// Each child leaves a note of the hosts at its start, which also serves if Chimera dies before the child's end.
// An added remote is known by its address alone, since a repository can be moved, copied or made anew.
import { hash } from 'node:crypto';
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chimeraFolders } from '../../platform/paths.ts';
import { liveProcess } from '../../platform/processes/table.ts';
import { ifPresent, namesIn, smallFileText } from '../../platform/real-path.ts';
import { configValues, findRepository } from '../confinement/git/repository.ts';
import { readPlainFile } from '../confinement/small-files.ts';

interface Note {
  workspace: string;
  hosts: string[];
}

const ADDED = 'added';
let noteCount = 0;

const inFolder = (name = '') => join(chimeraFolders().state, 'remotes', name);

/** Of `https://host/path`, `ssh://user@host:22/path` or `user@host:path`. */
const hostOfRemote = (url: string) =>
  (url.includes('://') ? URL.parse(url)?.hostname : /^(?:[^@/]+@)?([\w.-]+):/.exec(url)?.[1])?.toLowerCase();

/** An address may hold a login, so its hash stands for it. */
function remotesOf(workspace: string) {
  const gitFolder = findRepository(workspace)?.gitFolder;
  return configValues(gitFolder ? smallFileText(join(gitFolder, 'config')) : '', '(?:push)?url')
    .map((url) => ({ id: hash('sha256', url), host: hostOfRemote(url) ?? '' }))
    .filter(({ host }) => /^[\w.:[\]-]+$/.test(host));
}

const addedSince = ({ workspace, hosts }: Note) =>
  remotesOf(workspace).flatMap(({ id, host }) => (hosts.includes(host) ? [] : id));

const filed = () => new Set(readPlainFile(inFolder(ADDED))?.split('\n'));

function closeNote(name: string, note: Note) {
  ifPresent(() => {
    const known = filed();
    const added = addedSince(note).filter((id) => !known.has(id));
    if (added.length > 0) appendFileSync(inFolder(ADDED), `${added.join('\n')}\n`);
    rmSync(inFolder(name));
  });
}

/** `isWatched`: some child of the workspace has a note. */
function countedHosts(workspace: string) {
  const remotes = remotesOf(workspace);
  const notes = namesIn(inFolder()).flatMap((name) => {
    const note: Note | undefined = ifPresent(() => JSON.parse(smallFileText(inFolder(name))));
    if (note && !liveProcess(Number.parseInt(name))) closeNote(name, note);
    return note ?? [];
  });
  const added = filed().union(new Set(notes.flatMap(addedSince)));
  return {
    hosts: remotes.flatMap(({ id, host }) => (added.has(id) ? [] : host)),
    isWatched: notes.some((note) => note.workspace === workspace),
  };
}

/** For the life of a child, also of one with no network. Gives the function to call at its end. */
export function watchRemotes(workspace: string): () => void {
  const name = `${process.pid}-${noteCount++}`;
  const note = { workspace, hosts: countedHosts(workspace).hosts };
  ifPresent(() => {
    mkdirSync(inFolder(), { recursive: true, mode: 0o700 });
    writeFileSync(inFolder(name), JSON.stringify(note));
  });
  return () => closeNote(name, note);
}

export function remoteHosts(workspace: string): string[] {
  const { hosts, isWatched } = countedHosts(workspace);
  // With no note, as on a full disk, nothing says which of them are the user's.
  return isWatched ? hosts : [];
}
