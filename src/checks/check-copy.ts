// The kept copies in which checks run, mounted at the workspace's own path.
import { join } from 'node:path';
import { takeMountedCopy, type Use } from '../checkouts/copies/mounted-copy.ts';
import { type Entry, NO_STAMP, type FolderEntry } from '../snapshots/entry.ts';
import { nameOf } from '../snapshots/names.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import { installedPackage, isBuildOutput, isCache, isCode } from './tampering/paths.ts';
import type { VerifyInput } from './verify.ts';

const isBuilt = (path: string) => isCache(path) || (isBuildOutput(`${path}/`) && !installedPackage(path));

/**
 * The copy for the checks of the turn's result. It keeps what earlier checks built, and the ignored files that they added, until
 * a file is removed. `sources` are written anew, so that no build takes them for done.
 */
export function takeResultCopy(input: VerifyInput, sources: string[]) {
  const { snapshots, before, after } = input;
  const test = snapshots.ignoreTest(before, after);
  const isIgnored = (path: string, isFolder: boolean) => {
    const entry = { ...NO_STAMP, type: isFolder ? 'folder' : 'file' } as FolderEntry;
    return test({ path, before: null, after: entry });
  };
  const isOutput = async (path: string, held: Entry | null, isFolder: boolean) =>
    held && held.type !== 'uncovered'
      ? isBuilt(path) && isIgnored(path, isFolder)
      : (isBuilt(path) && (isFolder || !isCode(path))) || isIgnored(path, isFolder);
  const isCargos = (path: string) => {
    const crate = /^(.*?\/)??target(\/|$)/.exec(path);
    return crate !== null && snapshots.entry(after, `${crate[1] ?? ''}Cargo.toml`) !== null;
  };
  const rewritten = new Set(sources);
  let nowMs: number | undefined;
  return take(input, after, 'result', {
    rewrites: sources,
    async sparing(from) {
      const changes = await snapshots.diff(from, after);
      // Few builds remove what they made of a file that is gone, and tests would go on loading it. Cargo does not use it.
      const hasLostFile = changes.some(({ path, after: entry, git }) => !entry && !git && !isCache(path));
      return (path, held, isFolder) => (!hasLostFile || isCargos(path)) && isOutput(path, held, isFolder);
    },
    // An earlier check may have built after a source was saved, so that counts as new. Old output must stay older.
    async timeOf(path, { mtimeMs }, isPutBack) {
      const mayBeOutput = isPutBack || (isBuilt(path) && !isCode(path)) || (await isIgnored(path, false));
      const isNew = rewritten.has(path) || !mayBeOutput || (!isPutBack && installedPackage(path));
      return isNew ? (nowMs ??= Date.now()) : mtimeMs;
    },
  });
}

/** The copy for the runs that compare, such as that of the old tests. It holds the snapshot and nothing else. */
export const takeExactCopy = (input: VerifyInput, snapshot: SnapshotId) => take(input, snapshot, 'exact', {});

async function take(
  { snapshots, policy, signal, notice }: VerifyInput,
  snapshot: SnapshotId,
  name: string,
  how: Pick<Use, 'sparing' | 'timeOf' | 'rewrites'>,
) {
  const onWait = () => notice({ code: 'checks_queued', message: 'Waiting for earlier checks to end' });
  const copy = await takeMountedCopy(snapshots, snapshot, { ...how, name, signal, onWait });
  // A build must be able to write its own output, and must not leave it to the workspace's next build.
  const bound = snapshots
    .uncovered(snapshot)
    .filter(([path]) => !path.startsWith('/') && !isCache(path) && nameOf(path) !== 'target')
    .map(([path]) => join(policy.workspace, path));
  return { ...copy, policy: { ...policy, copy: copy.folder, bound } };
}
