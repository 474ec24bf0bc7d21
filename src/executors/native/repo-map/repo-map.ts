import { join, relative, sep } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileRules } from '../../../sandbox/file-rules.ts';
import type { ChildPolicy } from '../../../sandbox/policy.ts';
import { openOutlineCache } from './cache.ts';
import { indexFiles } from './index-files.ts';
import type { Definition, Outline } from './outline.ts';
import { type RankedSymbol, rankSymbols } from './rank.ts';
import { chooseSources, listSources } from './sources.ts';
import { subjectOf } from './message-terms.ts';

const MAX_SYMBOLS_PER_FILE = 12;
const WAIT_MS = 1400;

export interface RepoMapRequest {
  policy: ChildPolicy;
  message: string;
  /** Characters. */
  maxLength: number;
  /** How long to wait for files that are not in the cache. */
  waitMs?: number;
  /** Ends the indexing, which otherwise goes on after the wait for the sake of the next turn. */
  signal: AbortSignal;
}

/** The best symbols that fit, as one block of text for each file. `indexed` settles when the indexing has ended. */
export async function repoMap({ policy, message, maxLength, waitMs = WAIT_MS, signal }: RepoMapRequest) {
  const waited = sleep(waitMs, undefined, { ref: false });
  const subject = subjectOf(message);
  const all = await listSources(policy.workspace, signal);
  const chosen = await chooseSources(policy.workspace, all, subject, signal);
  const outlines = new Map<string, Outline>();

  async function index() {
    using cache = openOutlineCache(policy.workspace);
    await indexFiles({ policy, cache, signal }, chosen, outlines);
    cache.keepOnly(all);
  }
  const indexed = index();
  await Promise.race([indexed, waited]);
  return { blocks: render(rankSymbols(outlines, subject), policy, maxLength), indexed };
}

function render(symbols: RankedSymbol[], policy: ChildPolicy, maxLength: number): string[] {
  const heading = (path: string) => relative(policy.cwd, join(policy.workspace, path)).replaceAll(sep, '/');
  const entry = ([, line, signature]: Definition) => `\n  ${line}: ${signature}`;
  const files = new Map<string, Definition[]>();
  const rules = fileRules(policy);
  let length = 0;
  for (const { file, definition } of symbols) {
    const chosen = files.get(file.path) ?? [];
    if (chosen.length === MAX_SYMBOLS_PER_FILE || chosen.some(([, line]) => line === definition[1])) continue;
    // The cache may know a file from a turn that was allowed to read it.
    if (chosen.length === 0 && !rules(join(policy.workspace, file.path), 'read').allowed) continue;
    length += entry(definition).length + (chosen.length === 0 ? heading(file.path).length + 1 : 0);
    if (length > maxLength) break;
    files.set(file.path, [...chosen, definition]);
  }
  return [...files].map(
    ([path, chosen]) =>
      heading(path) +
      chosen
        .sort((a, b) => a[1] - b[1])
        .map(entry)
        .join(''),
  );
}
