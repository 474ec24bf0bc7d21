import { chmodSync, mkdirSync, utimesSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { makeLink } from '../../platform/links.ts';
import type { Entry, FolderEntry, SnapshotId } from '../entry.ts';
import { absolutePath, childPath, systemPath } from '../names.ts';
import { detachRepositories, ownGitEntries } from './own-git.ts';
import { runPausable, type Pausable } from '../pausable.ts';
import type { SnapshotStore } from '../store.ts';
import { allThreads, threadsFor, runOnThread, workOf } from '../threads.ts';
import { writeFiles, type FileToWrite } from './write-files.ts';

/** Writes a snapshot into an empty or missing folder. The copy shares no file and no git state with anything. */
export async function writeOut(store: SnapshotStore, snapshot: SnapshotId, target: string) {
  const { trees } = store;
  const { roots, repositories } = trees.manifest(snapshot);
  const borrowing = new Map(
    repositories
      .filter(({ worktree, commonFolder }) => !isAbsolute(worktree) && isAbsolute(commonFolder))
      .map((repository) => [childPath(repository.worktree, '.git'), repository]),
  );
  const files: FileToWrite[] = [];
  const links: [target: string, path: string][] = [];
  const folders: [string | Buffer, FolderEntry][] = [];

  function* lay(path: string, entry: Entry): Pausable {
    const destination = absolutePath(target, path);
    const repository = borrowing.get(path);
    if (repository || entry.type === 'folder') {
      mkdirSync(systemPath(destination), { recursive: path === '', mode: repository ? 0o755 : 0o700 });
      for (const child of repository ? ownGitEntries(trees, snapshot, repository) : trees.children(entry))
        yield* lay(childPath(path, child.name), child);
      if (entry.type === 'folder') folders.push([systemPath(destination), entry]);
      yield;
    } else if (entry.type === 'file') {
      const { hash, size, linked, mode, mtimeMs } = entry;
      files.push({ path: destination, hash, size, linked, mode, mtimeMs });
    } else if (entry.type === 'link') links.push([entry.target, destination]);
  }

  function* makeLinks(): Pausable {
    for (const [to, path] of links) {
      makeLink(systemPath(to), systemPath(path));
      yield;
    }
  }

  function* closeFolders(): Pausable {
    for (const [path, { mode, mtimeMs }] of folders) {
      utimesSync(path, mtimeMs / 1000, mtimeMs / 1000);
      chmodSync(path, mode);
      yield;
    }
  }

  if (roots['']) await runPausable(lay('', roots['']));
  const threads = inRuns(files).map((run, thread) =>
    thread === 0
      ? writeFiles(store.objects, { files: run })
      : runOnThread(thread, 'write', { files: run, store: store.folder }),
  );
  await allThreads(threads, () => {});
  await runPausable(makeLinks());
  detachRepositories(repositories, target);
  await runPausable(closeFolders());
}

/** Neighbours share blocks, so each thread gets one unbroken run. */
function inRuns(files: FileToWrite[]): FileToWrite[][] {
  const runs = Array.from({ length: threadsFor(files) }, (): FileToWrite[] => []);
  // Making a file costs several times what opening one does.
  const cost = (file: FileToWrite) => workOf(file) + 24_000;
  const total = files.reduce((sum, file) => sum + cost(file), 0);
  let done = 0;
  for (const file of files) {
    runs[Math.floor((done / total) * runs.length)]!.push(file);
    done += cost(file);
  }
  return runs;
}
