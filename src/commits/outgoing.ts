import { usageError } from '../platform/errors.ts';
import { quoteArgument } from '../platform/argv.ts';
import { sentence } from '../platform/sentence.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import type { BlobChange, BlobTools } from './blobs.ts';
import { hasWords } from './carry-lines.ts';
import type { Destination } from './destination.ts';
import { once } from './once.ts';
import { type Repository, sameBlob } from './repository.ts';
import { mapFew } from './run-program.ts';
import { secretIn } from './secrets.ts';
import { indexIn, named, positionIn, type Work } from './work.ts';

interface Outgoing {
  id: string;
  message: string;
  files: (BlobChange & { path: string })[];
}

/** The commits up to `tip` that the remote lacks, oldest first. Throws if one of them must not be sent. */
export async function outgoingCommits(
  work: Work,
  repository: Repository,
  blobs: BlobTools,
  tip: string | null,
  { remote, branches }: Destination,
): Promise<Outgoing[]> {
  if (tip === null) return [];
  // A branch that has moved on since the last fetch is known only by its older commit.
  const fetched = await repository.line([
    'for-each-ref',
    '--format=%(objectname) %(refname:lstrip=3)',
    `refs/remotes/${remote}/`,
  ]);
  const older = fetched
    .split('\n')
    .map((line) => line.split(' '))
    .filter(([, name]) => branches.has(name!));
  const known = [...branches.values(), ...older.map(([id]) => id)];
  const input = [tip, ...known.map((id) => `^${id}`)].join('\n');
  const listed = await repository.line(
    ['rev-list', '--reverse', '--topo-order', '--parents', '--ignore-missing', '--stdin'],
    { input },
  );
  const commits = await mapFew(listed.split('\n').filter(Boolean), (line) => readCommit(repository, line));

  for (const { id, message, files } of commits) {
    const reasons = await mapFew(files, (file) => secretIn(repository, work.mask, file));
    const paths = files.filter((_, at) => reasons[at]).map(({ path }) => path);
    if (work.mask.text(message) !== message) paths.push('COMMIT_EDITMSG');
    if (paths.length > 0)
      throw usageError(
        'secret',
        sentence`Commit ${id.slice(0, 8)} holds a secret, in ${work.mask.text(named(paths))}. Nothing was pushed.`,
        'Take it out of that commit. If it is no secret, push with git yourself, then try again.',
      );
  }
  if (work.task && commits.length > 0) await refuseInherited(work, repository, blobs, commits);
  return commits;
}

/** Of a merge, only the files that differ from every parent. */
async function readCommit(repository: Repository, line: string): Promise<Outgoing> {
  const [id = '', first = null, ...others] = line.split(' ');
  let files = await repository.differences(first, id);
  for (const parent of others) {
    const differing = new Set((await repository.differences(parent, id)).map(({ path }) => path));
    files = files.filter(({ path }) => differing.has(path));
  }
  const raw = await repository.line(['cat-file', 'commit', id]);
  return { id, files, message: /\n\n([^]*)/.exec(raw)?.[1] ?? '' };
}

/** An agent's own `git commit -a` also takes the user's uncommitted work, which the task began with or took in later. */
async function refuseInherited(work: Work, repository: Repository, blobs: BlobTools, commits: Outgoing[]) {
  const { snapshots, now } = work;
  const { start, updates } = work.task!;
  const { commit: first } = await positionIn(snapshots, start.task);
  const userTips = [
    first,
    ...updates.flatMap(({ refs }) => Object.values(refs).flatMap(Object.values)),
  ].filter((id) => /^[0-9a-f]+$/.test(id ?? ''));
  const input = [...commits.map(({ id }) => id), ...userTips.map((id) => `^${id}`)].join('\n');
  const own = new Set(
    (await repository.line(['rev-list', '--ignore-missing', '--stdin'], { input })).split('\n'),
  );
  const committed = await repository.treeBlobs(first);
  const staged = await indexIn(work, repository, start.task);

  /** The user's uncommitted versions of a file, each with the lines that it added. */
  const inheritedIn = once(async (path: string) => {
    const inWorkspace = repository.inWorkspace(path);
    const inHead = committed.get(path) ?? null;
    const blobIn = (snapshot: SnapshotId) => blobs.of(path, snapshots.entry(snapshot, inWorkspace), inHead);
    // The index also has what was staged outside the workspace, or staged and changed again.
    const inherited: BlobChange[] = [{ before: inHead, after: staged.get(path) ?? null }];
    if (!inWorkspace.startsWith('../')) {
      inherited.push({ before: inHead, after: await blobIn(start.task) });
      for (const update of updates)
        inherited.push({ before: await blobIn(update.before.task), after: await blobIn(update.after.task) });
    }
    return Array.fromAsync(
      inherited.filter(({ before, after }) => before?.id !== after?.id),
      async ({ before, after }) => ({
        after,
        added: new Set(await blobs.lines(after)).difference(new Set(await blobs.lines(before))),
      }),
    );
  });

  // A new file may be one of these under another name.
  const gone = new Set<string>();
  for (const snapshot of [start.task, ...updates.map(({ after }) => after.task)]) {
    const isIgnored = snapshots.ignoreTest(snapshot, now);
    for (const change of await snapshots.diff(snapshot, now))
      if (change.before?.type === 'file' && !change.after && !change.git && !(await isIgnored(change)))
        gone.add(repository.fromTop(change.path));
  }

  async function holdsInherited({ path, before, after }: Outgoing['files'][number]) {
    const inherited = [...(await inheritedIn(path))];
    if (!before) for (const other of gone) inherited.push(...(await inheritedIn(other)));
    if (inherited.length === 0) return false;
    const lines = [
      ...new Set(await blobs.lines(after)).difference(new Set(await blobs.lines(before))),
    ].filter(hasWords);
    return inherited.some(
      (each) => sameBlob(after, each.after) || lines.some((line) => each.added.has(line)),
    );
  }

  for (const { id, files } of commits.filter((commit) => own.has(commit.id))) {
    const held = await mapFew(files, holdsInherited);
    const paths = files.filter((_, at) => held[at]).map(({ path }) => path);
    if (paths.length > 0)
      throw usageError(
        'inherited_work',
        sentence`Commit ${id.slice(0, 8)} holds uncommitted work of yours that the task began with, in ${named(paths)}. Nothing was pushed.`,
        sentence`Take the task's commits back with \`git -C ${quoteArgument(work.folder)} reset ${id.slice(0, 8)}~\`, which keeps its files. Then try again.`,
      );
  }
}
