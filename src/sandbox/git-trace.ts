// The file in which a child's git notes its ref changes, where no write log does. It is in the system's temporary
// folder, since that is what an agent's own sandbox lets a command write.
import { hash } from 'node:crypto';
import { closeSync, constants, lstatSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { isInside } from '../platform/paths.ts';
import { ifPresent, realPath } from '../platform/real-path.ts';

/** One for a workspace, since an agent keeps its environment from turn to turn. */
export function gitTracePath(workspace: string): string | undefined {
  const folder = join(realPath(tmpdir()) ?? tmpdir(), `chimera-git-${process.getuid?.() ?? 'traces'}`);
  return isInside(workspace, folder) ? undefined : join(folder, hash('sha256', workspace).slice(0, 16));
}

/** Whether the file is there and this user's alone. Other users can make names in that folder's parent. */
export function isPrivateTrace(file: string) {
  const [folder, stat] = [dirname(file), file].map((path) => ifPresent(() => lstatSync(path)));
  return isPrivateFolder(folder) && !!stat?.isFile() && stat.nlink === 1;
}

const isPrivateFolder = (stat: ReturnType<typeof lstatSync>) =>
  !!stat?.isDirectory() &&
  (!process.getuid || (stat.uid === process.getuid() && (Number(stat.mode) & 0o077) === 0));

/** Says whether git can use the file. It keeps its inode, which a running sandbox has mounted. */
export function prepareGitTrace(file: string, { empty = false } = {}) {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    if (!isPrivateFolder(lstatSync(dirname(file)))) return false;
    if (!isPrivateTrace(file)) rmSync(file, { force: true, recursive: true });
    const { O_WRONLY, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_TRUNC } = constants;
    closeSync(openSync(file, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | (empty ? O_TRUNC : 0), 0o600));
    return true;
  } catch {
    return false;
  }
}

/** The trace holds commit messages, so none outlives its turn. */
export function discardGitTrace(file: string, { isMounted }: { isMounted: boolean }) {
  try {
    if (!isPrivateTrace(file)) return;
    if (isMounted) prepareGitTrace(file, { empty: true });
    else rmSync(file);
  } catch {}
}
