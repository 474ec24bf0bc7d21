// Whether the checks opened the source files that the turn changed.
import { delimiter, dirname, isAbsolute, join, posix } from 'node:path';
import type { Verdict } from '../contract/verdict.ts';
import { isInside } from '../platform/paths.ts';
import { namesIn, realPath, statIfPresent } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';
import { firstFew } from '../platform/text/clip.ts';
import type { CheckRun } from './run-checks.ts';
import { changesTest } from './tampering/named-sources.ts';
import { isCache, isCode } from './tampering/paths.ts';
import type { VerifyInput } from './verify.ts';

const MOST_NAMED = 3;
/** Looking up more would take long, and they could not all be watched. */
const MOST_SOURCES = 2000;
/** Other languages have builds that skip a file by its time, unopened. Only in a copy can it be made new for them. */
const ALWAYS_OPENED = /\.([cm]?[jt]sx?|vue|svelte|astro|py|go|rb|php|exs|sh|bats|lua|pl|t)$/;

export interface Source {
  path: string;
  /** The files that a check opens to use it: itself, or Python's compiled form of it. */
  own: string[];
  /** The same in other checkouts of the project. */
  twins: string[];
}

/** The source files that the turn added or edited. null where it could not be told whether a check used them. */
export function changedSources(input: VerifyInput): string[] | null {
  const { snapshots, after, changes, inCopy } = input;
  const paths = changes
    .filter(
      (change) =>
        !change.ignored && isCode(change.path) && !isCache(change.path) && !changesTest(input, change),
    )
    .map(({ path }) => path)
    .filter((path) => snapshots.entry(after, path)?.type === 'file');
  const canTell = paths.length <= MOST_SOURCES && (inCopy || paths.every((path) => ALWAYS_OPENED.test(path)));
  return canTell ? paths : null;
}

/** `root` is where the host has the files that the checks see. */
export function locateSources(input: VerifyInput, paths: string[], root: string): Source[] {
  const others = otherCheckouts(input);
  return paths.map((path) => ({
    path,
    own: formsOf(join(root, path)),
    twins: others.flatMap((other) => formsOf(join(other, path))),
  }));
}

function formsOf(file: string) {
  if (!statIfPresent(file)?.isFile()) return [];
  if (!file.endsWith('.py')) return [file];
  const cache = join(dirname(file), '__pycache__');
  const compiled = namesIn(cache).filter((name) => name.startsWith(`${posix.basename(file, '.py')}.`));
  return [file, ...compiled.map((name) => join(cache, name))];
}

/**
 * The project that owns the active virtual environment, and a linked worktree's main checkout if imports can lead
 * there. Otherwise whoever opens a file there is someone else.
 */
function otherCheckouts({ snapshots, after, policy: { workspace } }: VerifyInput) {
  const { VIRTUAL_ENV = '', PYTHONPATH = '', NODE_PATH = '' } = process.env;
  const folderAround = (path = '') => (isAbsolute(path) ? realPath(dirname(path)) : null);
  const main = folderAround(
    snapshots.repositories(after).find(({ worktree }) => worktree === '')?.commonFolder,
  );
  const imported = [
    ...[PYTHONPATH, NODE_PATH].flatMap((paths) => paths.split(delimiter)).filter(isAbsolute),
    ...['node_modules', '.venv', 'venv'].map((name) => join(workspace, name)),
    // Node looks in the folders above for what is not installed here.
    ...(snapshots.entry(after, 'node_modules') ? [] : [dirname(workspace)]),
  ].flatMap((path) => realPath(path) ?? []);
  const leadsToMain = main && imported.some((path) => isInside(main, path) && !isInside(workspace, path));
  const others = [folderAround(VIRTUAL_ENV) ?? [], leadsToMain ? main : []].flat();
  return [...new Set(others)].filter((folder) => !isInside(workspace, folder));
}

/** Checks that the user named are not held to it, since they may have another purpose. */
export function judgeUnread(
  { pinned }: VerifyInput,
  sources: Source[] | null,
  runs: CheckRun[],
  state: Verdict['state'],
): Partial<Verdict> {
  if (!sources || runs.some(({ opened }) => !opened)) return { unread: null };
  const opens = ({ opened }: CheckRun, files: string[]) => files.some((file) => opened!.has(file));
  const unread = sources.filter(({ own }) => !runs.some((run) => opens(run, own))).map(({ path }) => path);
  if (state !== 'passed' || pinned.requested) return { unread };

  // A type checker may have opened the right file, while the tests loaded its twin.
  const mistaken = sources.find(({ own, twins }) =>
    runs.some((run) => opens(run, twins) && !opens(run, own)),
  );
  const listed = firstFew(unread, MOST_NAMED);
  const reason = mistaken
    ? sentence`The tests loaded other files: ${mistaken.twins[0]} in place of ${mistaken.path}. Is another checkout's environment active?`
    : unread.length > 0 &&
      unread.length === sources.length &&
      sentence`The checks pass, but opened none of the changed source: ${listed}. No test reaches it, or the tests loaded other files.`;
  return reason ? { unread, state: 'abstained', reason } : { unread };
}
