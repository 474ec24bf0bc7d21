// Who changed each ref, stash entry, HEAD and index. Git's trace proves that a change is the executor's. Where a
// trace was kept and lacks a change that only git makes, that is someone else's. Times decide the rest.
import { type GitDelta, readDelta, stashChanges } from '../../git/delta.ts';
import type { GitSpan } from '../../git/folders.ts';
import { type GitItems, itemKey, STORE_ITEM } from '../../git/items.ts';
import { addedLines, logCommit, logMessage, logSeconds, STASH } from '../../git/reader.ts';
import { samePackedFiles } from '../../git/refs/store.ts';
import { REMOTES } from '../../git/remote-refs.ts';
import type { GitTrace } from '../../git/trace.ts';
import { parentPath } from '../../snapshots/names.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import { couldBeExecutor, type Evidence } from './file-authors.ts';

/** The executor's by its trace, the executor's by its time alone, or not the executor's. */
type Finding = 'traced' | 'inferred' | 'others';

const weakest = (findings: Finding[]): Finding =>
  findings.includes('others') ? 'others' : findings.includes('inferred') ? 'inferred' : 'traced';

const isCheckout = (line: string) => logMessage(line).startsWith('checkout: ');
const movesHead = (line: string) => isCheckout(line) || !line.startsWith(logCommit(line));

/** `trace` is null where the executor's git keeps none. */
export async function gitItemAuthors(
  snapshots: Snapshots,
  spans: GitSpan[],
  evidence: Evidence,
  trace: GitTrace | null,
) {
  const items: Record<Finding, GitItems> = { traced: {}, inferred: {}, others: {} };
  for (const span of spans) {
    const delta = await readDelta(snapshots, span);
    for (const [item, finding] of await new Inquiry(span, delta, evidence, trace).run())
      (items[finding][span.commonFolder] ??= []).push(item);
  }
  return items;
}

class Inquiry {
  readonly #findings = new Map<string, Finding>();
  readonly #span: GitSpan;
  readonly #delta: GitDelta;
  readonly #evidence: Evidence;
  readonly #trace: GitTrace | null;
  #packedAtMs = 0;

  constructor(span: GitSpan, delta: GitDelta, evidence: Evidence, trace: GitTrace | null) {
    this.#span = span;
    this.#delta = delta;
    this.#evidence = evidence;
    this.#trace = trace;
  }

  async run() {
    const { before, after, refs, pushed } = this.#delta;
    const findings = this.#findings;
    const lasts = (folder: string) =>
      [before, after].every(({ tree }) => tree.entry(folder)?.type === 'folder');
    if (!lasts(this.#span.commonFolder)) return findings;
    const [was, is] = [await before.store(), await after.store()];
    if (!samePackedFiles(was, is)) {
      this.#packedAtMs = is.packedPaths().reduce((last, path) => Math.max(last, this.#changedAtMs(path)), 0);
      findings.set(STORE_ITEM, this.#byTime(this.#packedAtMs));
    }
    for (const name of [...refs, ...pushed]) findings.set(itemKey('ref', name), await this.#ref(name));
    const { added, dropped, edited } = stashChanges(this.#delta);
    const unlisted = new Set((await before.reflog(STASH)).map(logCommit));
    for (const commit of added) {
      // Undo deletes a new entry, and that may be the only copy of somebody's work.
      const untraced = unlisted.has(commit) ? this.#byTime(this.#refWrittenAtMs(STASH)) : 'others';
      findings.set(itemKey('stash', commit), this.#trace?.set(STASH, commit) ? 'traced' : untraced);
    }
    for (const commit of dropped) findings.set(itemKey('stash', commit), this.#removal(STASH));
    for (const commit of edited)
      findings.set(itemKey('stash', commit), this.#byTime(this.#refWrittenAtMs(STASH)));
    for (const { gitFolder } of this.#span.worktrees) if (lasts(gitFolder)) await this.#worktree(gitFolder);
    const objects = this.#span.changes.filter(({ role, before }) => role === 'object' && before);
    if (objects.length > 0 && objects.every(({ path }) => this.#byTime(this.#changedAtMs(path)) === 'others'))
      findings.set(itemKey('objects'), 'others');
    return findings;
  }

  /** A ref is the executor's only if each of its moves is. */
  async #ref(name: string): Promise<Finding> {
    const trace = this.#trace;
    const [was, is] = [await this.#delta.before.store(), await this.#delta.after.store()];
    const value = is.refs.get(name);
    if (!value) return this.#removal(name);
    if (trace?.renamed.has(name)) return 'traced';
    const lines = await addedLines(this.#delta, name);
    const byTime = this.#byTime(this.#refWrittenAtMs(name));
    if (!trace) return weakest([byTime, ...lines.map((line) => this.#byLogTime(line))]);
    const values = [...lines.map(logCommit), ...(value === was.refs.get(name) ? [] : [value])];
    if (values.length > 0 && values.every((each) => trace.set(name, each))) return 'traced';
    // Git prints nothing for a symbolic ref, nor for the refs of a renamed remote.
    const isTraceable =
      !value.startsWith('ref:') && !(name.startsWith(REMOTES) && !this.#delta.pushed.includes(name));
    const isNew = !was.refs.has(name) && !was.logVersions.has(name) && !was.damaged;
    // Git logs each new branch in a repository that has reflogs, but no tag.
    const wouldBeLogged = name.startsWith('refs/heads/') && is.logVersions.size > 0;
    return isTraceable && (lines.length > 0 || (isNew && !wouldBeLogged)) ? 'others' : byTime;
  }

  /** Without git, `rm` can do this too. Bringing a ref or stash entry back costs nobody any work. */
  #removal(name: string): Finding {
    const trace = this.#trace;
    if (trace?.set(name, null) || trace?.renamed.has(name) || (name === STASH && trace?.expired.has(name)))
      return 'traced';
    return this.#byTime(this.#refWrittenAtMs(name));
  }

  async #worktree(gitFolder: string) {
    const { before, after } = this.#delta;
    const findings = this.#findings;
    const moves = (await addedLines(this.#delta, 'HEAD', gitFolder)).map((line) => ({
      line,
      by: this.#headMove(line),
    }));
    const own = moves.flatMap(({ by }) => (by === 'others' ? [] : by));
    const times = this.#span.changes
      .filter(
        ({ folder, role, name }) =>
          folder === gitFolder && (role === 'head' || role === 'scratch' || name.startsWith('reftable/')),
      )
      .map(({ path }) => this.#changedAtMs(path));
    const [was, is] = [await before.position(gitFolder), await after.position(gitFolder)];
    const isStaged = !(await before.stagesSameAs(after, gitFolder));
    const isElsewhere =
      (was.branch ?? was.commit) !== (is.branch ?? is.commit) ||
      (await before.operation(gitFolder)) !== (await after.operation(gitFolder));
    let head: Finding | undefined;
    if (moves.length > 0) head = own.length > 0 ? weakest(own) : 'others';
    else if (isElsewhere) head = this.#byTime(times.reduce((a, b) => Math.max(a, b), 0));

    // The index is relative to HEAD, and HEAD to its branch. Where someone else moved one, all three stay.
    const branch = itemKey('ref', is.branch ?? '');
    const isTheirs =
      moves.some(({ line, by }) => by === 'others' && movesHead(line)) ||
      (head === 'others' && isElsewhere) ||
      findings.get(branch) === 'others';
    if (isTheirs) {
      for (const item of [itemKey('head', gitFolder), itemKey('index', gitFolder)])
        findings.set(item, 'others');
      if (findings.has(branch)) findings.set(branch, 'others');
      return;
    }
    if (head) findings.set(itemKey('head', gitFolder), head);
    if (!isStaged) return;
    // An editor's `git status` rewrites the index at any time, so its time counts only if the executor moved no HEAD.
    const index = own.length > 0 ? weakest(own) : this.#byTime(this.#changedAtMs(`${gitFolder}/index`));
    findings.set(itemKey('index', gitFolder), index);
  }

  #headMove(line: string): Finding {
    const trace = this.#trace;
    if (!trace) return this.#byLogTime(line);
    if (!isCheckout(line) && trace.set('HEAD', logCommit(line))) return 'traced';
    // A switch of branches, or the end of a rebase, or the rename of the current branch.
    const isSymbolic =
      isCheckout(line) || /^(Branch: renamed|(pull|rebase).*: returning to )/.test(logMessage(line));
    return isSymbolic && (trace.maySwitch || trace.renamed.size > 0) ? this.#byLogTime(line) : 'others';
  }

  #byTime(atMs: number): Finding {
    return couldBeExecutor(this.#evidence, atMs) ? 'inferred' : 'others';
  }

  /** A reflog counts in whole seconds, and GIT_COMMITTER_DATE can set its time to any. */
  #byLogTime(line: string): Finding {
    const { windows, sinceMs, diedAtMs = Infinity } = this.#evidence;
    const atMs = 1000 * logSeconds(line);
    const isUsable = atMs > sinceMs - 1000 && atMs <= Date.now();
    const beganThen = windows?.some(({ from }) => atMs < from && from < atMs + 1000 && from <= diedAtMs);
    return !isUsable || beganThen ? 'inferred' : this.#byTime(atMs);
  }

  #refWrittenAtMs(name: string) {
    const { before, after } = this.#delta;
    const changed = [name, `logs/${name}`]
      .map(after.shared)
      .filter((path) => after.tree.entry(path)?.ctimeMs !== before.tree.entry(path)?.ctimeMs);
    const loose = changed.find(after.tree.entry) ?? changed[0];
    return loose ? this.#changedAtMs(loose) : this.#packedAtMs;
  }

  /** For what is gone, that of the nearest folder. */
  #changedAtMs(path: string): number {
    return this.#delta.after.tree.entry(path)?.ctimeMs ?? (path ? this.#changedAtMs(parentPath(path)) : 0);
  }
}
