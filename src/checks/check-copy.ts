// The kept copies in which checks run, mounted at the workspace's own path.
import { join } from 'node:path';
import { takeMountedCopy } from '../checkouts/copies/mounted-copy.ts';
import type { Move } from '../checkouts/copies/move-copy.ts';
import { NO_STAMP, type FolderEntry } from '../snapshots/entry.ts';
import { nameOf } from '../snapshots/names.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import { installedPackage, isBuildOutput, isCache, isCode } from './tampering/paths.ts';
import type { VerifyInput } from './verify.ts';

const isBuilt = (path: string) => isCache(path) || (isBuildOutput(`${path}/`) && !installedPackage(path));

/**
 * For the checks of the turn's result. It keeps what earlier checks built, and the ignored files that they added.
 * `sources` are written anew, so that no build takes them for done.
 */
export function takeResultCopy(input: VerifyInput, sources: string[]) {
  const { snapshots, before, after } = input;
  const test = snapshots.ignoreTest(before, after);
  const isIgnored = (path: string, isFolder: boolean) => {
    const entry = { ...NO_STAMP, type: isFolder ? 'folder' : 'file' } as FolderEntry;
    return test({ path, before: null, after: entry });
  };
  let nowMs: number | undefined;
  return take(input, after, 'result', {
    rewrites: sources,
    spares: async (path, held, isFolder) =>
      held && held.type !== 'uncovered'
        ? isBuilt(path) && isIgnored(path, isFolder)
        : (isBuilt(path) && (isFolder || !isCode(path))) || isIgnored(path, isFolder),
    // An earlier check may have built after this file was saved, and a build would then take it for older.
    timeOf: async (path, { mtimeMs }) =>
      isBuilt(path) && (!isCode(path) || (await isIgnored(path, false))) ? mtimeMs : (nowMs ??= Date.now()),
  });
}

/** For the runs that compare, such as that of the old tests. It holds the snapshot and nothing else. */
export const takeExactCopy = (input: VerifyInput, snapshot: SnapshotId) => take(input, snapshot, 'exact', {});

async function take(
  { snapshots, policy, signal, notice }: VerifyInput,
  snapshot: SnapshotId,
  name: string,
  how: Pick<Move, 'spares' | 'timeOf'> & { rewrites?: string[] },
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
