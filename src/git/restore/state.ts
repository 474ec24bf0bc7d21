import { isDeepStrictEqual } from 'node:util';
import { foldersAbove } from '../../client/folders-above.ts';
import { itemKey } from '../items.ts';
import { type GitDelta, stashChanges } from '../delta.ts';
import { logCommit, STASH } from '../reader.ts';
import { changedRefs, isWorktreeRef } from '../refs/store.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Rewind } from './rewind.ts';

const CHECKED_OUT = 'It has been checked out since.';

/** HEAD, the index and the notes of a merge or rebase. They only make sense at the commit they were left at. */
export async function rewindWorktree(rewind: Rewind, gitFolder: string) {
  const { from, to, now, span } = rewind;
  if ([from, to].some(({ tree }) => tree.entry(gitFolder)?.type !== 'folder')) return;
  const [head, index] = [`${gitFolder}/HEAD`, `${gitFolder}/index`];
  const [left, wanted, found] = await rewind.stores(gitFolder);
  const ofStores = new Set([left, wanted].flatMap((store) => store.paths()));
  const notes = span.changes.filter(
    ({ folder, role, path }) => folder === gitFolder && role === 'scratch' && !ofStores.has(path),
  );
  const ownRefs =
    left.isReadable && wanted.isReadable ? (await changedRefs(left, wanted)).filter(isWorktreeRef) : [];
  const headOpen = rewind.isOpen(itemKey('head', gitFolder));
  const switched = ownRefs.includes('HEAD') && left.refs.get('HEAD') !== wanted.refs.get('HEAD');
  const staged = rewind.isOpen(itemKey('index', gitFolder)) && !(await from.stagesSameAs(to, gitFolder));

  const operation = await operationWorkedOn(rewind, gitFolder);
  if (operation || !(await headStands(rewind, gitFolder))) {
    const busy = operation && sentence`It belongs to a ${operation}, and work has gone on since.`;
    for (const branch of await now.branchesInUse(gitFolder))
      rewind.pinnedBranches.set(branch, busy ?? CHECKED_OUT);
    if (headOpen && (switched || (await from.operation(gitFolder)) !== (await to.operation(gitFolder))))
      rewind.keep(head, busy ?? 'HEAD, or the branch it would go back to, has moved since.');
    if (staged) rewind.keep(index, busy ?? 'HEAD has moved since, so the index stays with it.');
    return;
  }
  if (ownRefs.length + notes.length > 0 && rewind.takes(itemKey('head', gitFolder))) {
    for (const name of ownRefs) {
      if (found.refs.get(name) === left.refs.get(name))
        rewind.refEdits(gitFolder).refs.set(name, wanted.refs.get(name));
      await rewind.putLogIfUntouched(name, gitFolder);
    }
    for (const { path } of notes) rewind.putIfUntouched(path);
  }
  if (!staged) return;
  if (await now.stagesSameAs(from, gitFolder)) rewind.put(index, to.tree.entry(index));
  else if (!(await now.stagesSameAs(to, gitFolder)))
    return rewind.keep(index, 'Other changes were staged since.');
  rewind.takes(itemKey('index', gitFolder));
}

/** HEAD, its branch and the index are of a piece in a merge or rebase: one of them alone would commit a wrong tree. */
async function operationWorkedOn({ from, to, now }: Rewind, gitFolder: string) {
  const [left, wanted, found] = await Promise.all(
    [from, to, now].map((reader) => reader.operation(gitFolder)),
  );
  if (found !== left && found !== wanted) return found ?? left;
  const operation = left ?? wanted;
  if (!operation || (await now.stagesSameAs(from, gitFolder)) || (await now.stagesSameAs(to, gitFolder)))
    return undefined;
  return operation;
}

async function headStands({ from, to, now, span }: Rewind, gitFolder: string) {
  const [left, wanted, found] = [
    await from.position(gitFolder),
    await to.position(gitFolder),
    await now.position(gitFolder),
  ];
  if (isDeepStrictEqual(found, wanted)) return true;
  if (!isDeepStrictEqual(found, left)) return false;
  if (!wanted.branch || wanted.branch === left.branch) return true;
  const tip = (await now.refs()).get(wanted.branch) ?? null;
  const unmoved = tip === wanted.commit || tip === ((await from.refs()).get(wanted.branch) ?? null);
  return unmoved && !(await siblingBranches({ now, span })).has(wanted.branch);
}

async function siblingBranches({ now, span }: Pick<Rewind, 'now' | 'span'>) {
  const branches = new Set<string>();
  const bare = /^\s*bare\s*=\s*true/im.test(await now.text(now.shared('config')));
  for (const folder of now.worktreeFolders().slice(bare ? 1 : 0))
    if (!span.worktrees.some(({ gitFolder }) => gitFolder === folder))
      for (const branch of await now.branchesInUse(folder)) branches.add(branch);
  return branches;
}

export async function rewindRefs(rewind: Rewind, names: string[]) {
  const open = names.filter((name) => rewind.isOpen(itemKey('ref', name)));
  if (open.length === 0) return;
  const [{ refs: left }, source, { refs: found }] = await rewind.stores();
  const wanted = source.refs;
  const siblings = await siblingBranches(rewind);
  const values = new Map<string, string | undefined>();
  for (const name of open) {
    const [value, target] = [found.get(name), wanted.get(name)];
    const obstacle =
      (value !== left.get(name) && 'It has moved since.') ||
      (value && (rewind.pinnedBranches.get(name) ?? (siblings.has(name) && CHECKED_OUT)));
    if (value === target || !obstacle) values.set(name, target);
    else if (left.get(name) !== target)
      rewind.keep(
        rewind.now.shared(name),
        sentence`${obstacle} ${target ? sentence`It would have gone to ${target}.` : 'It would have been deleted.'}`,
      );
  }
  // Git cannot hold both `a` and `a/b`.
  const staying = new Set(found.keys().filter((name) => !values.has(name) || values.get(name)));
  const stayingBelow = new Map(
    staying.values().flatMap((name) => foldersAbove(name).map((prefix) => [prefix, name] as const)),
  );
  for (const [name, target] of values) {
    const rival =
      target &&
      !found.has(name) &&
      (stayingBelow.get(name) ?? foldersAbove(name).find((prefix) => staying.has(prefix)));
    if (!rival) continue;
    values.delete(name);
    rewind.keep(rewind.now.shared(name), sentence`${rival} is in its way. It would have gone to ${target}.`);
  }
  for (const [name, target] of values) {
    rewind.takes(itemKey('ref', name));
    rewind.refEdits().refs.set(name, target);
    if (target || source.logVersions.has(name)) await rewind.putLogIfUntouched(name);
    else rewind.refEdits().logs.set(name, undefined);
  }
}

const sameStashCommits = (a: string[], b: string[]) => a.map(logCommit).join() === b.map(logCommit).join();

/** `isUndone` says which entries an earlier undo has taken back. Each that is open goes the other way now. */
export async function rewindStash(rewind: Rewind, delta: GitDelta, isUndone: (item: string) => boolean) {
  const items = Object.values(stashChanges(delta)).flatMap((commits) =>
    commits.map((commit) => itemKey('stash', commit)),
  );
  if (!items.some(rewind.isOpen)) return;
  const { before, after } = delta.stash!;
  const [had, has] = [new Set(before.map(logCommit)), new Map(after.map((line) => [logCommit(line), line]))];
  function stashWith(isBack: (item: string) => boolean) {
    if (items.every(isBack)) return before;
    if (!items.some(isBack)) return after;
    const isLineBack = (line: string) => isBack(itemKey('stash', logCommit(line)));
    return [
      ...before.flatMap((line) => (isLineBack(line) ? line : (has.get(logCommit(line)) ?? []))),
      ...after.filter((line) => !had.has(logCommit(line)) && !isLineBack(line)),
    ];
  }
  const [left, wanted] = [stashWith(isUndone), stashWith((item) => isUndone(item) !== rewind.isOpen(item))];
  const found = await rewind.now.stash();
  if (!sameStashCommits(found, left) && !sameStashCommits(found, wanted)) {
    const lost = new Set(wanted.map(logCommit)).difference(new Set(found.map(logCommit)));
    const advice = [...lost].map(
      (commit) => sentence` \`git stash store ${commit}\` brings back a dropped entry.`,
    );
    return rewind.keep(rewind.now.shared(STASH), sentence`The stash has changed since.${advice.join('')}`);
  }
  for (const item of items) rewind.takes(item);
  const { refs, logs } = rewind.refEdits();
  if (wanted.length === 0) {
    // Git lists no stash without both its ref and its log. Either alone may be the last name of stashed work.
    const unlisted = (await rewind.to.stash()).length === 0 ? await rewind.to.store() : undefined;
    refs.set(STASH, unlisted?.refs.get(STASH));
    logs.set(STASH, await unlisted?.log(STASH));
    return;
  }
  // Git finds `stash@{1}` by the first field of the line after it.
  const chained = wanted.map((line, at) =>
    line.replace(/^\w+/, (old) => (at > 0 ? logCommit(wanted[at - 1]!) : '0'.repeat(old.length))),
  );
  refs.set(STASH, logCommit(wanted.at(-1)!));
  logs.set(STASH, `${chained.join('\n')}\n`);
}
