import { NOT_GIT, ripgrep } from '../ripgrep.ts';
import { mapGrammarOf } from './languages.ts';
import { isCompound } from './outline.ts';
import type { Subject } from './message-terms.ts';

const MAX_FILES = 4000;
const SEARCH_MS = 600;
const NOT_SOURCE = [NOT_GIT, '--glob=!node_modules', '--glob=!.venv', '--glob=!*.min.js'];

export async function listSources(workspace: string, signal: AbortSignal): Promise<string[]> {
  const batches = await Array.fromAsync(ripgrep(['--files', ...NOT_SOURCE], workspace, '\0', signal));
  return batches.flat().filter(mapGrammarOf);
}

/** The files that hold a name from the message, as far as a short search gets. */
async function filesMentioning(workspace: string, subject: Subject, signal: AbortSignal) {
  const names = [...subject.identifiers].filter(isCompound).slice(0, 20);
  const found = new Set<string>();
  if (names.length === 0) return found;
  const args = [
    '--files-with-matches',
    '--line-buffered',
    '--fixed-strings',
    '--word-regexp',
    ...names.map((name) => `--regexp=${name}`),
    ...NOT_SOURCE,
    '.',
  ];
  const limit = AbortSignal.timeout(SEARCH_MS);
  try {
    for await (const batch of ripgrep(args, workspace, '\0', AbortSignal.any([signal, limit])))
      for (const path of batch) found.add(path.slice('./'.length));
  } catch (error) {
    if (!limit.aborted) throw error;
  }
  return found;
}

/** The files worth mapping, the likeliest first: a large tree gets only so far before the first request. */
export async function chooseSources(
  workspace: string,
  paths: string[],
  subject: Subject,
  signal: AbortSignal,
) {
  const mentioning = paths.length > MAX_FILES ? await filesMentioning(workspace, subject, signal) : new Set();
  const promise = (path: string) =>
    (subject.names(path) ? 100 : 0) +
    (mentioning.has(path) ? 50 : 0) +
    10 * new Set(subject.stemsIn(path)).size -
    path.split('/').length;
  return paths
    .map((path) => ({ path, promise: promise(path) }))
    .sort((a, b) => b.promise - a.promise || (a.path < b.path ? -1 : 1))
    .slice(0, MAX_FILES)
    .map(({ path }) => path);
}
