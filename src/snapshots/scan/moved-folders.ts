import type { Entry, FolderEntry } from '../entry.ts';
import { childPath } from '../names.ts';
import type { Trees } from '../trees.ts';

/** The folder that had this inode in the previous snapshot. It may be another one, so each stamp in it is still compared. */
export type FormerFolder = (ino: number) => FolderEntry | undefined;

/** Looks only in folders that may have lost one, the outer ones first, and no further than each question needs. */
export function formerFolders(
  trees: Trees,
  root: Entry | null | undefined,
  mayHaveLost: (path: string, hash: string) => boolean,
): FormerFolder {
  const byInode = new Map<number, FolderEntry>();
  const queue: [path: string, folder: FolderEntry][] = root?.type === 'folder' ? [['', root]] : [];
  let next = 0;
  return (ino) => {
    while (!byInode.has(ino) && next < queue.length) {
      const [path, folder] = queue[next++]!;
      if (!mayHaveLost(path, folder.hash)) continue;
      for (const child of trees.children(folder)) {
        if (child.type !== 'folder') continue;
        byInode.set(child.ino, child);
        queue.push([childPath(path, child.name), child]);
      }
    }
    return byInode.get(ino);
  };
}
